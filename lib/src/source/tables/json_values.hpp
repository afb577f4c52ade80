#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/arrow/c_data.hpp"
#include "source/tables/arrow_slots.hpp"

namespace lmprep {

/// Whether the field has Arrow's extension type for strings that hold JSON.
bool is_json_type(const ArrowSchema& field);

/// Writes a field's values as JSON. It is made from a schema, and then reads any array of it. Thread-safe.
///
/// A struct's null members are left out: a table gives each object the keys of all the others, which the
/// records that it was made from did not have. A value that JSON has no form for, such as a date, becomes a
/// placeholder, since it matters only if somebody reads it.
class JsonValues {
 public:
  explicit JsonValues(const ArrowSchema& field);

  void append(const ArrowArray& array, std::int64_t index, std::string& out) const;
  /// About what that appends.
  std::size_t bytes_in(const ArrowArray& array, std::int64_t index) const;

 private:
  bool is_null(const ArrowArray& array, std::int64_t index) const;
  SlotExtent items_of(const ArrowArray& array, std::int64_t slot) const;
  void append_string(std::string_view text, std::string& out) const;
  void append_object(const ArrowArray& array, std::int64_t slot, std::string& out) const;
  void append_items(const ArrowArray& array, std::int64_t slot, std::string& out) const;
  void append_scalar(const ArrowArray& array, std::int64_t slot, std::string& out) const;

  std::string format_;
  std::string name_;
  bool is_coded_;
  bool is_json_;
  /// The children, or a dictionary's values.
  std::vector<JsonValues> inner_;
};

}  // namespace lmprep
