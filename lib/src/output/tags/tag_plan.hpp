// The tags of any run of rows, from those of the parts that hold them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "dataset/tags/tag_ranges.hpp"
#include "output/output_plan.hpp"

namespace lmprep {

/// The tags of all parts, end to end. The parts and the spec must outlive it.
class JoinedTags {
 public:
  JoinedTags(std::span<const EncodedPart> parts, const OutputSpec& spec);

  std::vector<TagRange> ranges(std::uint64_t first_row, std::uint64_t rows) const;
  /// The file for a dataset of the output. Nothing if it is to have none.
  std::optional<FilePlan> plan(const DatasetPlan& dataset, std::uint64_t first_token) const;

 private:
  /// In a flat format's parts, whose documents all have tokens.
  std::uint64_t row_holding(std::uint64_t token) const;
  Generator generator_of(std::uint64_t first_row, std::uint64_t rows) const;
  Generator dividing_generator_of(std::uint64_t first_row, std::uint64_t rows, std::uint64_t first_token,
                                  std::uint64_t tokens) const;

  std::span<const EncodedPart> parts_;
  const OutputSpec& spec_;
  std::vector<TagRange> wholes_;
  /// Where each part begins, and then where the last one ends.
  std::vector<std::uint64_t> first_rows_ = {0};
  std::vector<std::uint64_t> first_tokens_ = {0};
  bool has_inner_delimiters_ = false;
};

}  // namespace lmprep
