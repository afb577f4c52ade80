#include "jobs/select/words/test_texts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <mutex>

#include "base/require.hpp"
#include "base/stop.hpp"
#include "base/strings.hpp"
#include "io/arrow/table_file.hpp"
#include "io/find/file_kinds.hpp"
#include "jobs/select/steps/row_text.hpp"
#include "jobs/select/words/test_runs.hpp"
#include "lmprep/wording.hpp"
#include "rows/row_reader.hpp"
#include "scan/scan.hpp"
#include "text/json_record.hpp"
#include "text/separators.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kLongestTestRecord = 256 * kMiB;

/// A chunk's "ids" are the number of its lines, and then for each text one of these, its words' hashes, and
/// their traits.
struct TestTextHead {
  std::uint32_t line = 0;  ///< In the chunk.
  std::uint32_t words = 0;
  TestSet::Role role = TestSet::Role::text;
};

/// The first address in `text`, or nothing at its end.
std::string_view first_url(std::string_view text) {
  const std::size_t mark = std::min(text.find("://"), text.find("www."));
  if (mark == std::string_view::npos) return text.substr(text.size());
  const auto may_be_in_url = [](char c) { return c > ' ' && c < 0x7F && c != '"' && c != '<' && c != '>'; };
  const auto is_in_scheme = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto* const begin =
      std::find_if_not(std::reverse_iterator(&text[mark]), text.rend(), is_in_scheme).base();
  return {begin, std::find_if_not(&text[mark], text.end(), may_be_in_url)};
}

TestSet::Role role_of_text(std::string_view text) {
  constexpr std::size_t kLongestCanary = 250;
  const auto may_be_in_id = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("_-./:#").find(c) != std::string_view::npos;
  };
  if (std::ranges::all_of(text, may_be_in_id) && text.find_first_of("0123456789_/") != std::string_view::npos)
    return TestSet::Role::id;
  // BIG-bench's words, which other benchmarks have taken over.
  if (text.size() <= kLongestCanary && text.find("canary GUID") != std::string_view::npos)
    return TestSet::Role::canary;
  const std::string_view trimmed = trim_end(text);
  return trimmed.ends_with('?') || trimmed.ends_with("？") ? TestSet::Role::question : TestSet::Role::text;
}

template <class Range>
void append_as_ids(const Range& values, Buffer<std::uint32_t>& ids) {
  const std::string_view bytes = bytes_of(values);
  bytes.copy(reinterpret_cast<char*>(ids.extend(bytes.size() / 4).data()), bytes.size());
}

/// Appends to `words` and `traits`. An address is matched like other words, but adds nothing to the size of a
/// run.
void hash_test_text(WordHasher& hasher, std::string_view text, WordHashes& words,
                    Buffer<WordTraits>& traits) {
  while (!text.empty()) {
    const std::string_view url = first_url(text);
    hasher.hash_text({text.begin(), url.begin()}, words, traits);
    const std::size_t words_before = traits.size();
    hasher.hash_text(url, words, traits);
    for (WordTraits& word : std::span(traits).subspan(words_before)) word.size = 0;
    text = {url.end(), text.end()};
  }
}

class TestTextEncoder : public ChunkEncoder {
 public:
  TestTextEncoder(const DocumentFormat& format, const RecordOptions& records) : reader_(format, records) {
    if (records.whole_records) row_reader_.emplace(std::vector<std::string>());
  }

  void encode(TextChunk& chunk, EncodedChunk& out) override {
    reader_.read(chunk, batch_);
    out.lines = batch_.lines;
    Buffer<std::uint32_t>& ids = out.outputs[0].ids;
    ids.push_back(static_cast<std::uint32_t>(batch_.lines.count));
    for (std::size_t field = 0; field < batch_.fields.size(); ++field) {
      const std::uint32_t line = batch_.records[batch_.record_of(field)].line;
      std::string_view texts = batch_.texts_of(field);
      while (!texts.empty()) {
        const std::string_view text = take_marked_text(texts);
        if (!row_reader_) {
          add_text(text, line, ids);
          continue;
        }
        for (const std::string_view string : row_reader_->read(text)[0]) add_text(string, line, ids);
      }
    }
    out.outputs[0].line_ends.push_back(static_cast<std::uint32_t>(ids.size()));
  }

 private:
  void add_text(std::string_view text, std::uint32_t line, Buffer<std::uint32_t>& ids) {
    if (trim_start(text).empty()) return;
    words_.clear();
    traits_.clear();
    hash_test_text(hasher_, text, words_, traits_);
    append_as_ids(
        std::array{TestTextHead{line, static_cast<std::uint32_t>(words_.size()), role_of_text(text)}}, ids);
    append_as_ids(words_, ids);
    append_as_ids(traits_, ids);
  }

  RecordReader reader_;
  /// Finds the strings of a table's row, which comes as JSON.
  std::optional<JsonRecordReader> row_reader_;
  DocumentBatch batch_;
  WordHasher hasher_;
  WordHashes words_;
  Buffer<WordTraits> traits_;
};

struct TestChunks : Sink {
  bool needs_order() const override { return true; }
  void add(const ChunkPlace& place, std::string_view /*text*/, const IdChunk& chunk) override {
    const std::scoped_lock lock(mutex);
    by_place[place.start.ids] = bytes_of(chunk.ids);
  }

  std::mutex mutex;
  std::map<std::uint64_t, std::string> by_place;
};

/// Keys say that there are records, but a text file may stand beside those.
FormatChoice choice_for_tests(const InputFile& file, const SelectOptions& options) {
  const bool expects_records = !options.json_keys.empty() && kind_of_file(file.name) != ".txt";
  return {options.input_format, expects_records ? InputFormat::json : InputFormat::lines};
}

std::span<ArrowSchema* const> fields_within(const ArrowSchema& field) {
  return {field.children, static_cast<std::size_t>(field.n_children)};
}

bool holds_strings(const ArrowSchema* field) {
  if (field->dictionary != nullptr) return holds_strings(field->dictionary);
  const std::string_view format = field->format;
  return format == "u" || format == "U" || format == "vu" ||
         std::ranges::any_of(fields_within(*field), holds_strings);
}

/// Empty unless the file is a table.
std::vector<std::string> text_columns_of(const InputFile& file, const std::stop_token& stop) {
  if (!file.can_reopen() || file.path == "-") return {};
  OpenInput input = open_input(file, stop);
  const std::optional<TableContainer> container = table_container(input.stream.peek(kKiB).substr(0, kKiB));
  if (!container) return {};
  std::vector<std::string> names;
  const TableFile table(*container, std::move(input), file.name);
  for (const ArrowSchema* column : fields_within(table.schema())) {
    if (holds_strings(column)) names.emplace_back(column->name);
  }
  if (names.empty()) throw Error(ErrorKind::data, "the table has no column of text", file.name);
  return names;
}

template <class T>
void take_values(std::string_view& bytes, std::size_t count, std::vector<T>& values) {
  values.resize(values.size() + count);
  const std::span<T> added = std::span(values).last(count);
  bytes.remove_prefix(bytes.copy(writable_bytes_of(added).data(), added.size_bytes()));
}

/// `words` and `traits` are the bytes of as many values as `head` says, and perhaps more, which are left.
void add_test_text(TestLine line, const TestTextHead& head, std::string_view& words, std::string_view& traits,
                   TestSet& tests) {
  if (tests.items.empty() || tests.items.back().line != line) tests.items.push_back({line});
  tests.items.back().texts.push_back({{tests.words.size(), tests.words.size() + head.words}, head.role});
  take_values(words, head.words, tests.words);
  take_values(traits, head.words, tests.traits);
  require(tests.words.size() <= INT32_MAX, "--exclude takes at most 2,147,483,647 words");
}

void add_test_file(std::size_t file, const TestChunks& chunks, TestSet& tests) {
  std::uint64_t lines_before = 0;
  for (const auto& chunk : chunks.by_place) {
    std::string_view rest = chunk.second;
    const auto lines = load<std::uint32_t>(rest.data());
    rest.remove_prefix(sizeof lines);
    while (!rest.empty()) {
      const auto head = load<TestTextHead>(rest.data());
      rest.remove_prefix(sizeof head);
      add_test_text({file, lines_before + head.line}, head, rest, rest, tests);
    }
    lines_before += lines;
  }
}

/// Each row is an item. It has a text for each side of a pair, or for each prompt and answer under a loss
/// mask.
void add_test_dataset(Job& job, std::size_t file, const SelectInputs& dataset, TestSet& tests) {
  std::vector<Spellings> spellings;
  for (std::size_t side = 0; side < dataset.sides(); ++side)
    spellings.push_back(dataset.tracks[side].detokenizer->spellings(job.workers().loop()));
  TestLine line{file, 0};
  RowText speller(dataset);
  WordHasher hasher;
  WordHashes words;
  Buffer<WordTraits> traits;
  const auto add_text = [&](const Row& row, std::size_t side) {
    const std::string_view text = trim_start(speller.spell(row, side, spellings[side]));
    if (text.empty()) return;
    words.clear();
    traits.clear();
    hash_test_text(hasher, text, words, traits);
    std::string_view word_bytes = bytes_of(words);
    std::string_view trait_bytes = bytes_of(traits);
    const TestTextHead head{.words = static_cast<std::uint32_t>(words.size()), .role = role_of_text(text)};
    add_test_text(line, head, word_bytes, trait_bytes, tests);
  };
  const auto add_row = [&](const Row& row) {
    ++line.line;
    const Row::Track& first = row.tracks[0];
    const char* mask = first.columns[Column::mask];
    for (std::size_t side = 0; side < dataset.sides() && mask == nullptr; ++side) add_text(row, side);
    for (std::size_t begin = 0, end = 0; mask != nullptr && begin < first.ids.size; begin = end) {
      while (end < first.ids.size && mask[end] == mask[begin]) ++end;
      add_text({.tracks = {first.part(begin, end - begin)}}, 0);
    }
  };
  const RowSet& set = dataset.set;
  RowReader reader(set, RowReader::Ids::unchecked);
  for (std::size_t unit = 0; unit < set.units.size(); ++unit) {
    throw_if_stopped(job.stop());
    if (!dataset.is_reference(set.shards[set.units[unit].shard])) reader.read(unit, add_row);
  }
}

/// Nobody could tell a leak of these from chance, so the job goes on.
void warn_of_short_items(Job& job, const ChosenRuns& chosen, std::size_t items, const TestSources& sources) {
  if (chosen.short_items.empty()) return;
  const TestLine first = chosen.short_items.front();
  job.warn({fmt::format("{} of {} {} too short to protect, with too few distinctive words to "
                        "tell a copy from chance; this is the first",
                        format_count(chosen.short_items.size()), counted(items, "test item"),
                        chosen.short_items.size() == 1 ? "is" : "are"),
            sources.names()[first.file], first.line});
}

}  // namespace

// Each file has a scan of its own, since each may have another format or other columns.
TestIndex index_test_texts(Job& job, const SelectOptions& options, const TestSources& sources,
                           Staging& staging) {
  const Input& input = sources.texts;
  const auto has_keys = [&](const InputFile& file) {
    return has_records(file, choice_for_tests(file, options), job.stop());
  };
  const bool needs_columns = !options.json_keys.empty() && std::ranges::none_of(input.files, has_keys);
  TestSet tests;
  for (std::size_t number = 0; number < input.files.size(); ++number) {
    const InputFile& file = input.files[number];
    const FormatChoice choice = choice_for_tests(file, options);
    const DocumentFormat format = document_format(choice.of(file.name));
    RecordOptions records{
        options.json_keys, kLongestTestRecord, {options.encoding, options.errors, options.line_ends}};
    if (options.json_keys.empty()) {
      records.keys = text_columns_of(file, job.stop());
      records.whole_records = !records.keys.empty();
    }
    ReadOptions reading = format.reading(records);
    reading.format = choice;
    reading.needs_columns = needs_columns;
    const Source source(job, {file.name, {file}}, reading);
    const auto make_encoder = [&](const std::stop_token& /*stop*/) {
      return std::make_unique<TestTextEncoder>(format, records);
    };
    TestChunks chunks;
    scan(job, {source, staging, make_encoder, {{&chunks}}});
    add_test_file(number, chunks, tests);
  }
  for (std::size_t number = 0; number < sources.datasets.size(); ++number)
    add_test_dataset(job, input.files.size() + number, sources.datasets[number], tests);
  const std::size_t items = tests.items.size();
  if (items == 0)
    throw Error(ErrorKind::data, "there are no test texts in what --exclude names",
                list_some(options.exclude, 1));
  ChosenRuns chosen = choose_test_runs(std::move(tests), options.ngram);
  warn_of_short_items(job, chosen, items, sources);
  return TestIndex(std::move(chosen.runs));
}

}  // namespace lmprep
