#include "jobs/select/words/test_texts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "base/strings.hpp"
#include "io/arrow/table_file.hpp"
#include "io/find/file_kinds.hpp"
#include "scan/scan.hpp"
#include "text/json_record.hpp"
#include "text/separators.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kLongestTestRecord = 256 * kMiB;

/// A chunk's "ids" are the number of its lines, and then for each text one of these and its words' hashes.
struct TestTextHead {
  std::uint32_t line = 0;  ///< In the chunk.
  std::uint32_t words = 0;
};

template <class Range>
void append_as_ids(const Range& values, Buffer<std::uint32_t>& ids) {
  const std::string_view bytes = bytes_of(values);
  bytes.copy(reinterpret_cast<char*>(ids.extend(bytes.size() / 4).data()), bytes.size());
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
    hasher_.hash_text(text, Numbers::kept, words_);
    append_as_ids(std::array{TestTextHead{line, static_cast<std::uint32_t>(words_.size())}}, ids);
    append_as_ids(words_, ids);
  }

  RecordReader reader_;
  /// Finds the strings of a table's row, which comes as JSON.
  std::optional<JsonRecordReader> row_reader_;
  DocumentBatch batch_;
  WordHasher hasher_;
  WordHashes words_;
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

InputFormat format_of_tests(const InputFile& file, const SelectOptions& options) {
  if (options.input_format == TestFormat::jsonl) return InputFormat::jsonl;
  if (options.input_format == TestFormat::lines) return InputFormat::lines;
  if (options.input_format == TestFormat::text) return InputFormat::text;
  const std::string kind = kind_of_file(file.name);
  const bool is_json = kind == ".jsonl" || kind == ".json" || kind == ".ndjson";
  const bool could_be_json = !options.json_keys.empty() && kind != ".txt";
  return is_json || could_be_json ? InputFormat::jsonl : InputFormat::lines;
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

/// Fills an index, and counts the test items that it cannot protect. An item is a text that --json-keys
/// names, and else a record, since that may well have short strings such as an id.
class TestItems {
 public:
  TestItems(TestIndex& index, bool each_text_is_one) : index_(index), each_text_is_one_(each_text_is_one) {}

  void add_file(std::size_t file, const TestChunks& chunks) {
    std::uint64_t lines_before = 0;
    for (const auto& chunk : chunks.by_place) {
      std::string_view rest = chunk.second;
      const auto lines = load<std::uint32_t>(rest.data());
      for (rest.remove_prefix(sizeof lines); !rest.empty();) {
        const auto head = load<TestTextHead>(rest.data());
        words_.resize(head.words);
        const std::span<char> bytes = writable_bytes_of(words_);
        rest.copy(bytes.data(), bytes.size(), sizeof head);
        rest.remove_prefix(sizeof head + bytes.size());
        add_text({file, lines_before + head.line});
      }
      lines_before += lines;
    }
  }

  void warn(Job& job, const Input& input) {
    end_item();
    if (items_ == 0)
      throw Error(ErrorKind::data, "there are no test texts in what --exclude names", input.name);
    if (unprotected_ == 0) return;
    job.warn(
        {fmt::format("{} of {} test item(s) are too short to protect, with fewer than {} words; this is the "
                     "first",
                     unprotected_, items_, index_.shortest()),
         input.files[first_unprotected_.file].name, first_unprotected_.line});
  }

 private:
  void add_text(TestLine line) {
    if (each_text_is_one_ || item_ != line) end_item();
    item_ = line;
    if (words_.size() < index_.shortest()) return;
    index_.add(words_, line);
    is_protected_ = true;
  }

  void end_item() {
    if (!item_) return;
    ++items_;
    if (!is_protected_ && unprotected_++ == 0) first_unprotected_ = *item_;
    item_.reset();
    is_protected_ = false;
  }

  TestIndex& index_;
  bool each_text_is_one_;
  WordHashes words_;
  std::optional<TestLine> item_;
  bool is_protected_ = false;
  std::uint64_t items_ = 0;
  std::uint64_t unprotected_ = 0;
  TestLine first_unprotected_;
};

}  // namespace

// Each file has a scan of its own, since each may have another format or other columns.
TestIndex index_test_texts(Job& job, const SelectOptions& options, const Input& input, Staging& staging) {
  TestIndex index(options.ngram);
  TestItems items(index, !options.json_keys.empty());
  for (std::size_t number = 0; number < input.files.size(); ++number) {
    const InputFile& file = input.files[number];
    const DocumentFormat format = document_format(format_of_tests(file, options));
    RecordOptions records{
        options.json_keys, kLongestTestRecord, {options.encoding, options.errors, options.line_ends}};
    if (options.json_keys.empty()) {
      records.keys = text_columns_of(file, job.stop());
      records.whole_records = !records.keys.empty();
    }
    ReadOptions reading = format.reading(records);
    reading.doubts_json = options.input_format == TestFormat::automatic && !format.has_keys;
    const Source source(job, {file.name, {file}}, reading);
    const auto make_encoder = [&](const std::stop_token& /*stop*/) {
      return std::make_unique<TestTextEncoder>(format, records);
    };
    TestChunks chunks;
    scan(job, {source, staging, make_encoder, {{&chunks}}});
    items.add_file(number, chunks);
  }
  items.warn(job, input);
  index.finish();
  return index;
}

}  // namespace lmprep
