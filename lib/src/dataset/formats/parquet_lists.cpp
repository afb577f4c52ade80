#include "dataset/formats/parquet_lists.hpp"

#include <map>
#include <optional>
#include <span>
#include <string_view>

#include "base/bytes.hpp"
#include "dataset/storage.hpp"

namespace lmprep {
namespace {

/// Before the size, in the type of lists that all have the same.
constexpr std::string_view kFixedSizeList = "+w:";

/// The type of a list's items, or "" for any other column.
std::string_view item_format_of(const ArrowSchema& column) {
  if (!is_list_column(column) || column.children[0]->dictionary != nullptr) return "";
  return column.children[0]->format;
}

std::optional<IdType> integer_type_of(std::string_view format) {
  const std::map<std::string_view, IdType> integers = {
      {"c", IdType::int8},  {"C", IdType::uint8},  {"s", IdType::int16}, {"S", IdType::uint16},
      {"i", IdType::int32}, {"I", IdType::uint32}, {"l", IdType::int64}, {"L", IdType::uint64}};
  const auto found = integers.find(format);
  return found != integers.end() ? std::optional(found->second) : std::nullopt;
}

/// Items of an array of integers, from `first` on.
void copy_integers(const ArrowArray& array, IdType type, std::uint64_t first, std::span<std::uint32_t> out) {
  if (out.empty()) return;
  const std::uint64_t skipped = static_cast<std::uint64_t>(array.offset) + first;
  widen_ids(type, 0, static_cast<const char*>(array.buffers[1]) + skipped * size_of(type), out);
}

/// Arrow packs eight booleans into a byte, the first into its lowest bit.
void copy_booleans(const ArrowArray& array, std::uint64_t first, std::span<std::uint32_t> out) {
  const auto* bytes = static_cast<const std::uint8_t*>(array.buffers[1]);
  for (std::size_t i = 0; i < out.size(); ++i) {
    const std::uint64_t bit = static_cast<std::uint64_t>(array.offset) + first + i;
    out[i] = (bytes[bit / 8] >> (bit % 8)) & 1U;
  }
}

/// Where each list begins among the items, and then where the last one ends.
std::vector<std::uint32_t> list_offsets_of(std::string_view format, const ArrowArray& lists) {
  std::vector<std::uint32_t> offsets(static_cast<std::size_t>(lists.length) + 1);
  if (!format.starts_with(kFixedSizeList)) {
    copy_integers(lists, format == "+l" ? IdType::int32 : IdType::int64, 0, offsets);
    return offsets;
  }
  const std::uint64_t size = parse_decimal<std::uint32_t>(format.substr(kFixedSizeList.size())).value();
  for (std::size_t i = 0; i < offsets.size(); ++i)
    offsets[i] = static_cast<std::uint32_t>((static_cast<std::uint64_t>(lists.offset) + i) * size);
  return offsets;
}

}  // namespace

bool is_list_column(const ArrowSchema& column) {
  const std::string_view format = column.format;
  return format == "+l" || format == "+L" || format.starts_with(kFixedSizeList);
}

bool holds_integer_lists(const ArrowSchema& column) {
  return integer_type_of(item_format_of(column)).has_value();
}

bool holds_boolean_lists(const ArrowSchema& column) { return item_format_of(column) == "b"; }

bool has_nulls(const ArrowArray& lists) { return lists.null_count > 0 || lists.children[0]->null_count > 0; }

void IntegerLists::append(const ArrowSchema& column, const ArrowArray& lists) {
  if (lists.length == 0) return;
  const std::vector<std::uint32_t> offsets = list_offsets_of(column.format, lists);
  const std::uint32_t first = offsets.front();
  for (const std::uint32_t end : std::span(offsets).subspan(1)) ends.push_back(values.size() + end - first);

  const std::span<std::uint32_t> added = values.extend(offsets.back() - first);
  if (const std::optional<IdType> type = integer_type_of(item_format_of(column))) {
    copy_integers(*lists.children[0], *type, first, added);
  } else {
    copy_booleans(*lists.children[0], first, added);
  }
}

void IntegerLists::keep(const std::vector<bool>& is_kept) {
  std::size_t next = 0;
  std::size_t kept = 0;
  for (std::uint64_t& end : ends) {
    for (; next < end; ++next) {
      if (is_kept[next]) values[kept++] = values[next];
    }
    end = kept;
  }
  values.resize(kept);
}

}  // namespace lmprep
