#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/hash.hpp"
#include "base/utf8.hpp"
#include "io/path.hpp"
#include "lmprep/merge.hpp"
#include "output/output_set.hpp"
#include "text/separators.hpp"
#include "vocab/dictionary_file.hpp"
#include "vocab/dictionary_text.hpp"

namespace lmprep {
namespace {

std::uint64_t publish(Job& job, const Vocabulary& vocabulary, const std::string& output,
                      OutputSet::Policy policy) {
  if (file_name_of(output).empty()) throw Error(ErrorKind::usage, "--output takes a file's name", output);
  OutputSet outputs(job, directory_of(output), policy);
  outputs.claim_file(file_name_of(output));
  outputs.add_dictionary(file_name_of(output), vocabulary, true);
  outputs.publish();
  return vocabulary.size();
}

void add_counts(const Vocabulary& part, const std::string& path, WordTable& sums, WordTable::Supply& supply) {
  for (auto id = static_cast<TokenId>(part.specials()); id < part.size(); ++id) {
    const std::string_view word = part.word(id);
    if (part.count(id) == 0 && word.starts_with(kPaddingWord)) continue;
    std::atomic<std::int64_t>& sum = sums.count(sums.add(word, hash_word(word), supply));
    if (part.count(id) < 0 || part.count(id) > INT64_MAX - sum) {
      throw Error(ErrorKind::data,
                  fmt::format("the count of {} is negative, or its sum passes 64 bits", excerpt(word)), path);
    }
    sum += part.count(id);
  }
}

/// A row's word: all of it in a word list, or what precedes the score in a `.vocab`.
std::string_view word_of_row(std::string_view row, bool scored, const std::string& path, std::uint64_t line) {
  const auto refuse = [&](std::string_view cause) {
    return Error(ErrorKind::data, fmt::format("{} {}", excerpt(row), cause), path, line);
  };
  if (!is_utf8(row)) throw refuse("is invalid UTF-8; save the file as UTF-8");
  if (scored) {
    if (row.find('\t') == std::string_view::npos)
      throw refuse("is not PIECE, a tab and a score, as the first row is");
    return row.substr(0, row.rfind('\t'));
  }
  std::string_view rest = row;
  const std::string_view word = take_word(rest);
  if (!take_word(rest).empty())
    throw refuse("is more than one word; a file of 'WORD COUNT' rows needs no conversion");
  return word;
}

/// Adds the words of a word list or the pieces of a `.vocab`.
///
/// SentencePiece writes the CR of a piece as it is. No dictionary can hold one, and no token does, but the
/// row must stay for the sake of the later ids. So it gets a visible sign in the CR's place.
void add_listed_words(Job& job, DictionaryRows rows, Vocabulary& vocabulary) {
  const std::string_view start = trim_start(rows.head());
  if (start.starts_with('{') && trim_start(start.substr(1)).starts_with('"')) {
    throw Error(ErrorKind::data,
                "this is JSON; a tokenizer's files go to --subword or 'lmprep tokenize' as they are",
                rows.path());
  }
  const bool rows_end_at_lf = rows.head().find('\n') != std::string_view::npos;
  std::optional<bool> scored;
  std::string piece_so_far;
  bool warned = false;
  while (const auto row = rows.next()) {
    const bool lacks_score = scored.value_or(false) && row->text.find('\t') == std::string_view::npos;
    if (lacks_score && row->ending == "\r" && rows_end_at_lf && piece_so_far.size() < kKiB) {
      piece_so_far.append(row->text).append("\u240D");
      if (std::exchange(warned, true)) continue;
      job.warn(
          {"a piece holds a carriage return (CR), which no dictionary can; U+240D stands in for each, so "
           "that all rows keep their ids",
           rows.path(), rows.line()});
      continue;
    }
    const std::string whole_row = std::exchange(piece_so_far, {}).append(row->text);
    const std::string_view text = trim_end(whole_row);
    if (text.empty()) continue;
    if (!scored) scored = trim_start(text).find('\t') != std::string_view::npos;
    const std::string_view word = word_of_row(text, *scored, rows.path(), rows.line());
    const auto id = vocabulary.find(word);
    if (id && *id >= vocabulary.specials())
      throw Error(ErrorKind::data, excerpt(word) + " is a duplicate; remove it", rows.path(), rows.line());
    if (!id) vocabulary.add_row(word, 1);
  }
  if (!piece_so_far.empty())
    throw Error(ErrorKind::data, "the last piece has no score", rows.path(), rows.line());
  if (!scored) job.warn({"the input is empty", rows.path()});
}

/// Sums need no order, and an archive is read most quickly in its own.
std::vector<InputFile> in_stored_order(std::vector<InputFile> files) {
  std::ranges::stable_sort(
      files, {}, [](const InputFile& file) { return file.member != nullptr ? file.member->position : 0; });
  return files;
}

}  // namespace

std::uint64_t merge_dictionaries(const MergeDictionariesOptions& options, const Monitor& monitor) {
  const VocabularyLimits limits{options.thresholdsrc, options.nwordssrc, options.padding_factor};
  limits.check();
  if (options.inputs.empty()) throw Error(ErrorKind::usage, "there are no dictionaries to merge");
  return run_job(options.resources, monitor, [&](Job& job) {
    Staging::recover(directory_of(options.output), job.stop());  // the output may be one of the inputs
    InputFinder finder(job.stop(), job.warner());
    Vocabulary merged;
    WordTable::Supply& supply = merged.table().new_supply();
    for (const std::string& input : options.inputs) {
      for (const InputFile& file : in_stored_order(finder.find(input).files)) {
        Vocabulary part;
        read_dictionary(file, false, part, job.warner(), job.stop(), job.workers().loop());
        add_counts(part, file.name, merged.table(), supply);
      }
    }
    merged.rank(limits, job.workers().loop());
    return publish(job, merged, options.output, {options.overwrite, options.sync});
  });
}

std::uint64_t convert_dictionary(const ConvertDictionaryOptions& options, const Monitor& monitor) {
  return run_job(options.resources, monitor, [&](Job& job) {
    Staging::recover(directory_of(options.output), job.stop());  // the output may be the input
    const InputFile file = InputFinder(job.stop(), job.warner()).find_one(options.input);
    Vocabulary vocabulary;
    add_listed_words(job, DictionaryRows({file, false, job.stop()}), vocabulary);
    return publish(job, vocabulary, options.output, {options.overwrite, options.sync});
  });
}

}  // namespace lmprep
