#include "jobs/preprocess/records.hpp"

#include <algorithm>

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
  require(o.input_format != InputFormat::text,
          "preprocess works on lines; pass --input-format lines for plain text");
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
      .cleaning = text};
  lines.records.where = parse_where(options.where);
  lines.records.kept_keys = checked_kept_keys(options.keep);
  lines.cleaning.errors = InvalidText::strict;
  lines.records.may_skip = !reading.lines_are_paired;

  const std::vector<std::string> both_keys = {key_of_language(options, options.source_lang),
                                              key_of_language(options, options.target_lang)};
  // Each side reads both keys, so that both leave out the same records.
  reading.sides_skip_alike = names_two_languages(options) && both_keys[0] != both_keys[1];
  if (reading.sides_skip_alike) lines.records.may_skip = true;
  if (reading.sides_skip_alike && text.errors == InvalidText::skip) {
    lines.records.keys = both_keys;
    lines.field = language == options.source_lang ? 0 : 1;
  }

  const bool reads_as_fairseq = options.exact_fairseq && !has_records(options.input_format);
  reading.exact_fairseq = reads_as_fairseq;
  reading.format.given = reads_as_fairseq ? InputFormat::lines : options.input_format;
  reading.longest_record = options.max_record_bytes;
  reading.where = lines.records.where;
  reading.kept_keys = lines.records.kept_keys;
  reading.columns = lines.records.keys;
  reading.needs_columns = !options.json_keys.empty();
  return lines;
}

Input find_side(InputFinder& finder, const std::string& prefix, const std::string& language,
                const FormatChoice& format, const std::stop_token& stop) {
  if (has_records(format.given)) {
    const bool has_own_files = !language.empty() && finder.exists(prefix, language);
    return finder.find(prefix, has_own_files ? language : "");
  }
  const auto holds_both_sides = [&](const InputFile& file) { return has_records(file, format, stop); };
  try {
    return finder.find(prefix, language);
  } catch (const Error& absence) {
    if (language.empty() || absence.kind() != ErrorKind::not_found) throw;
    const std::optional<InputFile> first = finder.first_match(prefix);
    if (!first) throw;
    if (!holds_both_sides(*first)) {
      if (first->name != prefix || format.given != InputFormat::automatic) throw;
      throw Error(absence.kind(),
                  "no such file; if the prefix itself has both sides, pass --input-format tsv, csv or jsonl",
                  absence.message().path);
    }
  }
  Input records = finder.find(prefix);
  // Any other file would be read as both sides.
  const auto other = std::ranges::find_if_not(records.files, holds_both_sides);
  if (other == records.files.end()) return records;
  throw Error(ErrorKind::data, "this is no table, as the files before it are; narrow the glob", other->name);
}

}  // namespace lmprep
