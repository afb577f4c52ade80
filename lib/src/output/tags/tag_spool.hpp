#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dataset/tags/kept_columns.hpp"
#include "output/output_plan.hpp"
#include "output/spill.hpp"
#include "run/job.hpp"

namespace lmprep {

/// Holds the tags that workers make, a list at a time and in any order, until they can be written in order.
class TagSpool {
 public:
  /// Where a list belongs. Lists are ordered by the first two members, and the others are the caller's.
  struct Place {
    std::uint64_t section = 0;
    std::uint64_t first_row = 0;
    std::uint64_t file = 0;
    std::uint64_t line = 0;
  };

  /// For a part of that output. Finding the types of the kept keys costs a look at each row's metadata.
  TagSpool(Job& job, Staging& staging, const OutputSpec& spec, bool finds_types);

  /// `runs` are a TagList's bytes. It is called in parallel.
  void add(const Place& place, std::string_view runs);
  /// Takes all of the part's ids, likewise.
  template <class Id>
  void count_delimiters(std::span<const Id> ids) {
    if (delimiter_) delimiters_ += static_cast<std::uint64_t>(std::ranges::count(ids, *delimiter_));
  }

  /// After the last add(): writes all runs in order, each as `complete` leaves it, and gives them to the
  /// part. `name_of` is as for a TagWriter.
  void finish(EncodedPart& part, std::function<std::string(std::uint64_t)> name_of,
              const std::function<void(const Place&, TagRun&)>& complete = {});

 private:
  struct Waiting {
    Place place;
    std::size_t bytes;
    const Spill* spill;
    Spill::Place stored;
  };
  struct alignas(64) Worker {
    Worker(Staging& staging, SpillRoom& room) : spill(staging, room) {}
    Spill spill;
    std::vector<Waiting> waiting;
    KeptTypeFinder finder;
  };

  Job& job_;
  Staging& staging_;
  std::string stem_;
  bool finds_types_;
  std::optional<std::uint32_t> delimiter_;
  std::atomic<std::uint64_t> delimiters_ = 0;
  PerWorker<Worker> workers_;
};

}  // namespace lmprep
