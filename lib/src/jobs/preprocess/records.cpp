#include "jobs/preprocess/records.hpp"

#include <algorithm>

#include "io/find/file_kinds.hpp"
#include "source/document_input.hpp"
#include "source/text_file.hpp"

namespace lmprep {
namespace {

bool names_two_languages(const PreprocessOptions& o) {
  return !o.target_lang.empty() && o.source_lang != o.target_lang;
}

std::string key_of_language(const PreprocessOptions& o, const std::string& language) {
  if (o.json_keys.empty()) return language.empty() ? "text" : "translation." + language;
  return language == o.source_lang ? o.json_keys.front() : o.json_keys.back();
}

}  // namespace

void check_record_options(const PreprocessOptions& o) {
  require(o.input_format != InputFormat::text, "--input-format takes jsonl or lines");
  const std::size_t keys = o.json_keys.size();
  const bool reads_both_sides = names_two_languages(o) && (!o.only_source || o.joined_dictionary);
  require(keys <= (names_two_languages(o) ? 2 : 1),
          "--json-keys takes one key, or with --source-lang and --target-lang one for each");
  require(o.where.empty() || (o.align_suffix.empty() && o.alignfile.empty()),
          "--where would shift the sentences against their alignments; filter the text before it is aligned");
  require(keys != 1 || !reads_both_sides, "--json-keys takes the source's key and then the target's");
}

RecordLines plan_records(const PreprocessOptions& options, const std::string& language,
                         ReadOptions& reading) {
  const TextOptions& text = reading.text;
  const TextOptions decoding{text.encoding, text.errors, text.line_ends};
  RecordLines lines{
      .records = {{key_of_language(options, language)}, options.max_record_bytes, decoding},
      .one_line = names_two_languages(options) || (!language.empty() && options.json_keys.empty()),
      .may_skip = !reading.lines_are_paired,
      .cleaning = text};
  lines.records.where = parse_where(options.where);
  lines.cleaning.errors = InvalidText::strict;

  const std::vector<std::string> both_keys = {key_of_language(options, options.source_lang),
                                              key_of_language(options, options.target_lang)};
  if (text.errors == InvalidText::skip && names_two_languages(options) && both_keys[0] != both_keys[1]) {
    lines.records.keys = both_keys;
    lines.field = language == options.source_lang ? 0 : 1;
    lines.may_skip = true;
  }

  if (options.input_format == InputFormat::jsonl) {
    lines.format = json_lines_format();
    reading = lines.format->reading(lines.records);
    reading.lines_are_paired = !lines.may_skip;
  }
  reading.doubts_json = !lines.format && !options.exact_fairseq;
  reading.plain_text_flag = "--exact-fairseq";
  reading.where = lines.records.where;
  reading.columns = lines.records.keys;
  return lines;
}

Input find_side(InputFinder& finder, const std::string& prefix, const std::string& language,
                const RecordLines& lines, const std::stop_token& stop) {
  if (lines.format) {
    const bool has_own_files = !language.empty() && finder.exists(prefix, language);
    return finder.find(prefix, has_own_files ? language : "");
  }
  try {
    return finder.find(prefix, language);
  } catch (const Error& absence) {
    if (language.empty() || absence.kind() != ErrorKind::not_found) throw;
    const std::optional<InputFile> first = finder.first_match(prefix);
    if (!first) throw;
    if (!is_table(*first, stop)) {
      if (!kind_of_file(first->name).starts_with(".json")) throw;
      throw Error(absence.kind(), "no such file; if the prefix is JSON Lines, pass --input-format jsonl",
                  absence.message().path);
    }
  }
  Input tables = finder.find(prefix);
  // Any other file would be read as both sides.
  const auto other =
      std::ranges::find_if_not(tables.files, [&](const InputFile& file) { return is_table(file, stop); });
  if (other == tables.files.end()) return tables;
  throw Error(ErrorKind::data, "this is no table, as the files before it are; narrow the glob", other->name);
}

}  // namespace lmprep
