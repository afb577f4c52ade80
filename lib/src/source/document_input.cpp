#include "source/document_input.hpp"

#include <set>

#include "base/strings.hpp"
#include "base/utf8.hpp"
#include "io/find/finder.hpp"
#include "source/tables/texts.hpp"
#include "text/encoding.hpp"
#include "text/where/condition.hpp"

namespace lmprep {

void check_record_options(const DocumentFormat& format, const RecordOptions& records) {
  const std::vector<std::string>& keys = records.keys;
  require(!keys.empty(), "--json-keys needs a key");
  require(std::set(keys.begin(), keys.end()).size() == keys.size(), "--json-keys lists a key twice");
  require(format.has_keys || keys == TokenizeOptions().json_keys,
          "--json-keys has no meaning with this --input-format, whose records have no keys");
  if (!format.has_keys) refuse_options_for_keys(records);
  check_encoding_name(records.text.encoding);
}

std::shared_ptr<const Condition> parse_where(const std::string& text) {
  return text.empty() ? nullptr : std::make_shared<const Condition>(text);
}

std::vector<std::string> checked_kept_keys(const std::vector<std::string>& keys) {
  require(std::set(keys.begin(), keys.end()).size() == keys.size(), "--keep lists a key twice");
  for (const std::string& key : keys)
    require(!key.empty() && is_utf8(key), "--keep has a key that is empty, or not UTF-8");
  return keys;
}

Input find_all(Job& job, const std::vector<std::string>& names) {
  InputFinder finder(job.stop(), job.warner());
  Input all{list_some(names, 1)};
  for (const std::string& name : names)
    std::ranges::move(finder.find(name).files, std::back_inserter(all.files));
  return all;
}

Input find_documents(Job& job, const std::vector<std::string>& names, const Texts& texts) {
  require(!texts || names.empty(), "give either --input or texts");
  if (texts) return input_of(texts, "<texts>");
  require(!names.empty(), "--input needs a file");
  return find_all(job, names);
}

}  // namespace lmprep
