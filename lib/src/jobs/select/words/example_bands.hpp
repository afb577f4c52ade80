// Near copies among rows that have a prompt.
//
// MinHash over the whole row would link all chats that have one long system prompt, and all questions on one
// passage, since what they share outweighs what sets them apart. So the mask cuts the row into prompts and
// answers, and two rows share a band only if each of these parts does.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "jobs/select/words/minhash.hpp"

namespace lmprep {

/// One for each worker.
class ExampleBands {
 public:
  explicit ExampleBands(MinHasher& minhasher) : minhasher_(minhasher) {}

  /// A key for each band, valid until the next call. `mask` has a byte for each id.
  std::span<const std::uint64_t> of(IdRun ids, std::string_view mask, const TokenWords& table);

 private:
  /// A stretch of `words_` that is all trained on, or not at all.
  struct Part {
    std::size_t begin = 0;
    std::size_t size = 0;
    bool is_trained = false;
    IdRun ids = {};
  };

  void cut_into_parts(IdRun ids, std::string_view mask, const TokenWords& table);
  void require_equal(std::span<const std::uint64_t> words);
  void require_equal_operators(IdRun ids, const TokenWords& table);
  void require_nearly_equal(std::span<const std::uint64_t> words);
  void require_similar(std::span<const std::uint64_t> words);

  MinHasher& minhasher_;
  WordHasher hasher_;
  WordHashes words_;
  std::vector<Part> parts_;
  std::string text_;
  std::vector<std::uint64_t> operators_;
  std::vector<std::uint64_t> keys_;
};

}  // namespace lmprep
