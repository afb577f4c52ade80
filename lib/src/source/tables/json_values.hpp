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
/// records that it was made from did not have.
class JsonValues {
 public:
  enum class Use {
    /// A value that JSON has no type for, such as a date, becomes a placeholder, since it matters only if
    /// somebody reads it.
    read,
    /// It is spelled as json_scalars.hpp says. If nothing there fits, the constructor throws.
    kept,
    /// The same for a CSV's strings.
    kept_cells,
  };

  explicit JsonValues(const ArrowSchema& field, Use use = Use::read);

  void append(const ArrowArray& array, std::int64_t index, std::string& out) const;
  /// About what that appends.
  std::size_t bytes_in(const ArrowArray& array, std::int64_t index) const;

 private:
  bool is_null(const ArrowArray& array, std::int64_t index) const;
  SlotExtent items_of(const ArrowArray& array, std::int64_t slot) const;
  void append_string(std::string_view text, std::string& out) const;
  void append_object(const ArrowArray& array, std::int64_t slot, std::string& out) const;
  void append_items(const ArrowArray& array, std::int64_t slot, std::string& out) const;
  void append_map_key(const ArrowArray& keys, std::int64_t index, std::string& out) const;
  bool has_kept_form() const;
  /// Returns false for a value that is spelled alike for every use.
  bool append_kept_scalar(const ArrowArray& array, std::int64_t slot, std::string& out) const;
  void append_scalar(const ArrowArray& array, std::int64_t slot, std::string& out) const;

  Use use_;
  std::string format_;
  std::string name_;
  bool is_coded_;
  bool is_json_;
  /// The children, or a dictionary's values.
  std::vector<JsonValues> inner_;
};

}  // namespace lmprep
