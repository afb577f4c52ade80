#include "source/forms.hpp"

#include <string>

#include "io/find/file_kinds.hpp"

namespace lmprep {

InputFormat format_by_name(std::string_view path) {
  std::string kind = kind_of_file(path);
  kind = kind.substr(0, kind.find('-'));  // as in train.jsonl-00001-of-00100
  if (kind == ".jsonl" || kind == ".ndjson" || kind == ".jsonlines") return InputFormat::jsonl;
  if (kind == ".json") return InputFormat::json;
  if (kind == ".csv") return InputFormat::csv;
  if (kind == ".tsv") return InputFormat::tsv;
  return InputFormat::automatic;
}

InputFormat FormatChoice::of(std::string_view path) const {
  if (given != InputFormat::automatic) return given;
  const InputFormat named = format_by_name(path);
  return named != InputFormat::automatic ? named : fallback;
}

}  // namespace lmprep
