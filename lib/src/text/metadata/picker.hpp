#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "text/json_record.hpp"
#include "text/metadata/members.hpp"

namespace lmprep {

/// One worker's --keep. It copies values as they are spelled, so that no number loses a digit.
class MetadataPicker {
 public:
  /// Keys are found as JsonRecordReader finds them. The result may have `longest` bytes.
  MetadataPicker(const std::vector<std::string>& keys, std::size_t longest);

  /// An object in strict JSON, on one line, with those of the keys that the record has. It is valid until the
  /// next call. `record` is as JsonRecordReader needs it. Errors carry no path or line.
  std::string_view pick(std::string_view record);

 private:
  const std::vector<std::string>& keys_;
  std::vector<std::string> heads_;  ///< `"KEY": `
  std::size_t longest_;
  std::vector<JsonMember> members_;
  std::string picked_;
  JsonRecordReader json_{{}};
};

}  // namespace lmprep
