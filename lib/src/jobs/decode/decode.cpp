#include <algorithm>
#include <utility>

#include "base/stop.hpp"
#include "dataset/reader.hpp"
#include "dataset/view.hpp"
#include "jobs/decode/lines.hpp"
#include "rows/text/text_reader.hpp"

namespace lmprep {
namespace {

using WriteText = std::function<void(std::string_view)>;

/// Runs `body` with the dataset and a reader of its text.
void with_text_of(const DecodeOptions& options, const Monitor& monitor,
                  const std::function<void(Job&, const DatasetView&, TextReader&)>& body) {
  if (options.begin > options.end)
    throw Error(ErrorKind::usage, "the range begins after its end", options.prefix);
  require(!options.ids || !options.remove_bpe, "--remove-bpe joins words, so it does not go with --ids");
  run_job(options.resources, monitor, [&](Job& job) {
    const DatasetView view = open_dataset(options.prefix);
    TextReader reader(job, view,
                      {.dictionary = options.dictionary,
                       .as_ids = options.ids,
                       .joins_subwords = options.remove_bpe,
                       .marks_trained = !options.no_marks});
    body(job, view, reader);
  });
}

LineStyle line_style_for(const DatasetView& view, const DecodeOptions& options) {
  if (view.sides.size() > 1) return LineStyle::pairs;
  return view.first_shard().format().has_documents() && !options.ids ? LineStyle::json : LineStyle::plain;
}

void print_rows(TextReader& reader, LineStyle style, const DecodeOptions& options, const WriteText& write) {
  const LineFormatter formatter(style, options, reader.marks_trained());
  bool is_at_start = true;
  const auto format = [&](const TextBatch& batch, std::string& lines) {
    formatter.append_lines(batch, lines);
  };
  const auto print = [&](const TextBatch& /*batch*/, std::string_view lines) {
    if (lines.empty()) return;
    // A first word that begins with U+FEFF would be read back as a byte-order mark.
    if (std::exchange(is_at_start, false) && lines.starts_with("\uFEFF")) write(" ");
    write(lines);
  };
  reader.read({options.begin, options.end}, {format, print});
}

/// Each file is one line. It may be larger than memory, and so is not read as a row.
void print_undivided_ids(Job& job, const DatasetView& view, const DecodeOptions& options,
                         const WriteText& write) {
  const std::vector<DatasetInfo>& shards = view.shards();
  require_range_begins_within({options.begin, options.end}, shards.size(), view.name);
  const std::unique_ptr<Detokenizer> numbers = make_number_detokenizer(NumberStyle::spaced);
  Buffer<std::uint32_t> ids;
  for (std::uint64_t shard = options.begin; shard < options.end && shard < shards.size(); ++shard) {
    const DatasetReader reader(DatasetFiles::reopen(shards[shard]));
    const Slices slices{reader.tokens(), 32 * kKiB};
    for (std::size_t slice = 0; slice < slices.count(); ++slice) {
      throw_if_stopped(job.stop());
      reader.read_ids(slices.begin(slice), slices.size(slice), ids);
      std::string text;
      numbers->append(ids, text);
      text += slice + 1 == slices.count() ? '\n' : ' ';
      write(text);
    }
  }
}

}  // namespace

void decode(const DecodeOptions& options, const WriteText& write, const Monitor& monitor) {
  with_text_of(options, monitor, [&](Job& job, const DatasetView& view, TextReader& reader) {
    if (options.ids && reader.is_undivided()) return print_undivided_ids(job, view, options, write);
    print_rows(reader, line_style_for(view, options), options, write);
  });
}

void decode_rows(const DecodeOptions& options, const std::function<void(std::vector<std::string>)>& visit,
                 const Monitor& monitor) {
  const LineFormatter formatter(LineStyle::plain, options, false);
  const auto pass_on = [&](const TextBatch& batch, std::string_view /*result*/) {
    for (std::size_t row = 0; row < batch.rows(); ++row) {
      std::vector<std::string> texts(std::max<std::size_t>(batch.texts_in(row), 1));
      for (std::size_t number = 0; number < batch.texts_in(row); ++number)
        formatter.append_text(batch.text(row, number), texts[number]);
      visit(std::move(texts));
    }
  };
  with_text_of(options, monitor, [&](Job& /*job*/, const DatasetView& /*view*/, TextReader& reader) {
    reader.read({options.begin, options.end}, {.in_order = pass_on});
  });
}

}  // namespace lmprep
