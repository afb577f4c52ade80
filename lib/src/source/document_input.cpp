#include "source/document_input.hpp"

#include <set>

#include "base/strings.hpp"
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
  if (records.where && !format.has_keys) throw where_without_keys();
  check_encoding_name(records.text.encoding);
}

std::shared_ptr<const Condition> parse_where(const std::string& text) {
  return text.empty() ? nullptr : std::make_shared<const Condition>(text);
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
