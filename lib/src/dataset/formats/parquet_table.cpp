// Parquet decodes only whole row groups, and its footer does not tell at which token one begins, nor at which
// document if its rows are packed. So groups are first decoded in order, as far as a request needs, and their
// starts are noted. The latest ones are kept, because readers move through the file from its start to its
// end, each worker a little apart from the others.
#include "dataset/formats/parquet_table.hpp"

#include <algorithm>
#include <deque>
#include <mutex>
#include <numeric>

#include "base/bytes.hpp"
#include "dataset/formats/parquet_rows.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kMostIdsKept = std::size_t{1} << 24;
constexpr std::size_t kMostGroupsKept = 4096;

class ParquetTable : public IdTable {
 public:
  explicit ParquetTable(const std::string& path)
      : path_(path),
        rows_(path),
        stored_rows_(std::reduce(rows_.group_rows().begin(), rows_.group_rows().end())) {}

  bool has_mask() const override { return rows_.has_mask(); }
  std::size_t groups() const override { return rows_.group_rows().size(); }
  Group read_group(std::size_t number) const override { return rows_.read_group(number); }

  std::uint64_t documents_in(std::size_t group) const override {
    return rows_.may_be_packed() ? read_group(group).ends.size() : rows_.group_rows()[group];
  }

  std::uint64_t count_documents() override {
    if (!rows_.may_be_packed()) return stored_rows_;
    const std::scoped_lock lock(mutex_);
    see_all_groups();
    return first_documents_.back();
  }

  std::uint64_t count_tokens() override {
    const std::scoped_lock lock(mutex_);
    see_all_groups();
    return first_tokens_.back();
  }

  std::vector<std::uint64_t> read_ends(std::uint64_t first_document) override {
    const std::scoped_lock lock(mutex_);
    const std::size_t number = group_holding(first_documents_, first_document);
    const std::span<const std::uint64_t> all = decoded(number).ends;
    std::vector<std::uint64_t> ends;
    for (const std::uint64_t end : all.subspan(first_document - first_documents_[number]))
      ends.push_back(first_tokens_[number] + end);
    return ends;
  }

  void read_ids(std::uint64_t first, std::span<std::uint32_t> out) override {
    read_tokens(&Group::ids, first, out);
  }

  void read_mask(std::uint64_t first, std::span<std::uint8_t> out) override {
    read_tokens(&Group::mask, first, out);
  }

 private:
  struct KeptGroup {
    std::size_t number = 0;
    Group group;

    std::size_t weight() const { return group.ids.size() + group.ends.size(); }
  };

  template <class Values, class Value>
  void read_tokens(Values Group::*member, std::uint64_t first, std::span<Value> out) {
    const std::scoped_lock lock(mutex_);
    while (!out.empty()) {
      const std::size_t number = group_holding(first_tokens_, first);
      const std::span<const Value> all = decoded(number).*member;
      const std::span<const Value> rest = all.subspan(first - first_tokens_[number]);
      const std::size_t count = std::min(rest.size(), out.size());
      std::ranges::copy(rest.first(count), out.begin());
      first += count;
      out = out.subspan(count);
    }
  }

  std::size_t groups_seen() const { return first_tokens_.size() - 1; }

  void see_all_groups() {
    while (groups_seen() < groups()) decoded(groups_seen());
  }

  /// `starts` is one of the two lists below, and grows until it reaches past `position`.
  std::size_t group_holding(const std::vector<std::uint64_t>& starts, std::uint64_t position) {
    while (starts.back() <= position) {
      if (groups_seen() == groups())
        throw Error(ErrorKind::data, "the file has fewer tokens than its manifest says", path_);
      decoded(groups_seen());
    }
    return part_holding(starts, position);
  }

  /// The groups before it must have been seen. Valid until the next call.
  const Group& decoded(std::size_t number) {
    const auto found = std::ranges::find(kept_, number, &KeptGroup::number);
    if (found != kept_.end()) return found->group;
    while (kept_.size() > 1 && (ids_kept_ > kMostIdsKept || kept_.size() > kMostGroupsKept)) {
      ids_kept_ -= kept_.front().weight();
      kept_.pop_front();
    }
    kept_.push_back({number, rows_.read_group(number)});
    ids_kept_ += kept_.back().weight();

    const Group& group = kept_.back().group;
    if (number == groups_seen()) {
      first_tokens_.push_back(first_tokens_.back() + group.ids.size());
      first_documents_.push_back(first_documents_.back() + group.ends.size());
    }
    return group;
  }

  std::string path_;
  ParquetRows rows_;
  std::uint64_t stored_rows_;

  std::mutex mutex_;
  /// Where each group that has been seen begins, and then where the last of them ends.
  std::vector<std::uint64_t> first_documents_ = {0};
  std::vector<std::uint64_t> first_tokens_ = {0};
  std::deque<KeptGroup> kept_;
  std::size_t ids_kept_ = 0;
};

}  // namespace

std::shared_ptr<IdTable> open_parquet_table(const std::string& path) {
  return std::make_shared<ParquetTable>(path);
}

}  // namespace lmprep
