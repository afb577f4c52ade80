#include "jobs/select/steps/where.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/utf8.hpp"
#include "source/forms.hpp"

namespace lmprep {

RowCondition::RowCondition(const Condition& condition)
    : condition_(condition), reader_(condition.keys()), keys_met_(condition.comparisons().size(), 0) {}

bool RowCondition::holds(const Row& row) {
  const RowTag& tag = *row.tracks[0].tag;
  if (tag.file != file_) {
    file_ = tag.file;
    file_has_cells_ = has_cells(format_by_name(file_));
  }
  padded_.clear();
  padded_.append(tag.metadata);
  try {
    const std::vector<KeyValue>& values =
        file_has_cells_ ? read_cells(tag.metadata) : reader_.read_values(bytes_of(padded_));
    for (std::size_t key = 0; key < values.size(); ++key) {
      if (values[key].kind != KeyValue::Kind::absent) keys_met_[key] = 1;
    }
    return condition_.holds(values);
  } catch (const Error& error) {
    throw Error(error.kind(), error.message().text, std::string(tag.file), tag.line);
  }
}

const std::vector<KeyValue>& RowCondition::read_cells(std::string_view metadata) {
  split_json_object(metadata, members_);
  const auto& comparisons = condition_.comparisons();
  texts_.assign(comparisons.size(), "");
  cells_.assign(comparisons.size(), {});
  for (std::size_t i = 0; i < comparisons.size(); ++i) {
    const auto is_wanted = [&](const JsonMember& member) { return member.is_named(comparisons[i].key()); };
    const auto member = std::ranges::find_if(members_, is_wanted);
    if (member == members_.end()) continue;
    if (member->value != "null") append_as_text(member->value, texts_[i]);
    cells_[i] = {.kind = KeyValue::Kind::cell, .text = texts_[i]};
  }
  return cells_;
}

std::string RowCondition::take_keys_met() {
  return std::exchange(keys_met_, std::string(keys_met_.size(), 0));
}

void refuse_unknown_keys(const Condition& condition, std::string_view keys_met, const std::string& input) {
  const std::size_t lacked = keys_met.find('\0');
  if (lacked == std::string_view::npos) return;
  throw Error(ErrorKind::data,
              fmt::format("--where names the key {}, which no row has in its metadata; check its spelling, "
                          "or tokenize with --keep",
                          excerpt(condition.comparisons()[lacked].key())),
              input);
}

void require_kept_keys(const Condition& condition, const DatasetView& input) {
  const std::vector<std::string> keys = condition.keys();
  std::string keys_met(keys.size(), 0);
  bool has_rows = false;
  for (const DatasetInfo& shard : input.sides.front().shards) {
    has_rows |= shard.tokens != 0;
    if (shard.tags() == nullptr) continue;
    for (const std::string& kept : shard.tags()->keys) {
      for (std::size_t i = 0; i < keys.size(); ++i) {
        if (keys[i] == kept || keys[i].starts_with(kept + ".")) keys_met[i] = 1;
      }
    }
  }
  if (has_rows) refuse_unknown_keys(condition, keys_met, input.name);
}

}  // namespace lmprep
