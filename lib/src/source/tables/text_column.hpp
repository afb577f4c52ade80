#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/arrow/c_data.hpp"
#include "io/arrow/module.hpp"
#include "source/read_options.hpp"
#include "source/tables/json_values.hpp"

namespace lmprep {

/// The way from a table's rows to the texts of one key, as JsonRecordReader finds them in a record: a string,
/// or the strings of a list. It is made from a schema, and then reads any batch of that schema. Thread-safe.
class TextColumn {
 public:
  /// A key with dots that the table lacks is a path through structs and JSON values. If there is no such
  /// column, the error lists those that there are. Errors carry no path or line.
  TextColumn(const ArrowSchema& table, std::string key, const ReadOptions& options = {});
  /// For a key of --keep, whose values are read as JSON whatever they are.
  static TextColumn kept(const ArrowSchema& table, const std::string& key, const ReadOptions& options);
  static bool exists(const ArrowSchema& table, const std::string& key);

  const std::string& key() const { return key_; }
  const arrow_module::ColumnPath& path() const { return path_; }

  /// Whether its values are to be taken as JSON: for whole records, and where Arrow's JSON type holds them.
  bool is_read_as_json() const { return json_.has_value(); }

  /// For a column that is not. Appends the row's texts, which may be invalid UTF-8. Throws for a null, or for
  /// a value of another type.
  void append_texts(const ArrowArray& batch, std::int64_t row, std::vector<std::string_view>& texts) const;
  /// For one that is. Appends `"NAME":VALUE`, so that an object with this member has the key.
  void append_json_member(const ArrowArray& batch, std::int64_t row, std::string& out) const;
  /// About what they take.
  std::size_t bytes_in(const ArrowArray& batch, std::int64_t row) const;
  /// The column's own array, and in `row` the index there. Null if a struct on the way is null.
  const ArrowArray* descend(const ArrowArray& batch, std::int64_t& row) const;

 private:
  enum class Kind {
    string,
    large_string,
    string_view,
    list,
    large_list,
    list_view,
    large_list_view,
    fixed_list,
    coded,
    null,
    other
  };

  /// What a format string says, so that no row has to parse one.
  struct Type {
    Kind kind = Kind::other;
    std::string format = {};
    std::int64_t fixed_length = 0;
    std::vector<Type> inner = {};  ///< A list's items, or a dictionary's values.
  };

  static Type type_of(const ArrowSchema& field, bool is_in_list);
  /// Both return the type of what is no text, or null if all went well.
  template <class Visit>
  const Type* visit_row(const ArrowArray& batch, std::int64_t row, Visit visit) const;
  template <class Visit>
  static const Type* visit_value(const Type& type, const ArrowArray& array, std::int64_t index, Visit& visit);

  static const Type kNull;

  std::string key_;
  arrow_module::ColumnPath path_;
  Type type_;
  std::string json_name_;
  std::optional<JsonValues> json_;
};

}  // namespace lmprep
