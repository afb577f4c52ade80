// The keys of the rows' metadata as columns of a table.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "io/arrow/c_data.hpp"
#include "text/metadata/members.hpp"

namespace lmprep {

/// For each key that occurs, a bit for each type that its values have. All files of an output need the same
/// columns, so these are found before any is written.
using KeptTypes = std::map<std::string, std::uint32_t>;

void add_kept_types(const KeptTypes& more, KeptTypes& types);

class KeptTypeFinder {
 public:
  void add(std::string_view metadata);
  const KeptTypes& types() const { return types_; }

 private:
  KeptTypes types_;
  std::vector<JsonMember> members_;
  std::string key_;
};

/// A key whose values are all booleans, integers, numbers or strings gets that type. A mixture of those, such
/// as a CSV's column of codes, holds strings. Any other holds JSON's text. An absent key is null.
class KeptColumns {
 public:
  KeptColumns(const std::vector<std::string>& keys, const KeptTypes& types);

  void append_types(std::vector<ArrowType>& types) const;
  void add_row(std::string_view metadata);
  /// Of the metadata since clear().
  std::size_t bytes() const { return bytes_; }
  /// They are valid until the next row is added.
  void append_values(std::vector<ArrowValues>& values) const;
  void clear();

 private:
  enum class Type { boolean, integer, real, string, json };

  struct Values {
    std::string key;
    Type type = Type::json;
    std::string validity = {};
    std::string data = {};
    std::vector<std::int32_t> offsets = {0};
    std::size_t nulls = 0;
  };

  static Type type_for(std::uint32_t types);
  void add_value(std::string_view value, Values& column) const;

  std::vector<Values> columns_;
  std::vector<JsonMember> members_;
  std::size_t rows_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace lmprep
