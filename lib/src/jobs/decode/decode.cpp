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

void warn_of_changed_text(Job& job, const TextReader& reader, const std::string& prefix) {
  for (std::size_t side = 0; side < reader.sides(); ++side) {
    const std::optional<RoundTrip>& round_trip = reader.round_trip(side);
    const std::string changes = round_trip ? round_trip->changes().list() : "";
    if (changes.empty()) continue;
    job.warn_once({"the text may not come back exactly, since the encoding changed " + changes, prefix});
  }
}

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
                       .marks_trained = !options.no_marks,
                       .tags = options.origins ? RowReader::Tags::read : RowReader::Tags::unread,
                       .tries_round_trips = options.origins});
    warn_of_changed_text(job, reader, options.prefix);
    body(job, view, reader);
  });
}

LineStyle line_style_for(const DatasetView& view, const DecodeOptions& options) {
  if (options.origins) return LineStyle::json;
  if (view.sides.size() > 1) return LineStyle::pairs;
  return view.first_shard().format().has_documents() && !options.ids ? LineStyle::json : LineStyle::plain;
}

void print_rows(TextReader& reader, LineStyle style, const DecodeOptions& options, const WriteText& write) {
  const LineFormatter formatter(style, options, reader.marks_trained());
  bool is_at_start = true;
  const auto format = [&](const TextBatch& batch, std::string& lines) {
    lines.clear();
    formatter.append_lines(batch, lines);
  };
  const auto print = [&](const TextBatch& /*batch*/, std::string_view lines) {
    if (lines.empty()) return;
    // A first word that begins with U+FEFF would be read back as a byte-order mark.
    if (std::exchange(is_at_start, false) && lines.starts_with("\uFEFF")) write(" ");
    write(lines);
  };
  reader.read<std::string>({options.begin, options.end}, {format, print});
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
    if (options.ids && !options.origins && reader.is_undivided())
      return print_undivided_ids(job, view, options, write);
    print_rows(reader, line_style_for(view, options), options, write);
  });
}

void decode_rows(const DecodeOptions& options, const std::function<void(std::vector<std::string>)>& visit,
                 const Monitor& monitor) {
  require(!options.origins, "decode_rows() gives only texts; call decode() for their origins");
  using Rows = std::vector<std::vector<std::string>>;
  const LineFormatter formatter(LineStyle::plain, options, false);
  const auto split = [&](const TextBatch& batch, Rows& rows) {
    rows.clear();
    for (std::size_t row = 0; row < batch.rows(); ++row) {
      std::vector<std::string>& texts = rows.emplace_back(std::max<std::size_t>(batch.texts_in(row), 1));
      for (std::size_t number = 0; number < batch.texts_in(row); ++number)
        formatter.append_text(batch.text(row, number), texts[number]);
    }
  };
  const auto pass_on = [&](const TextBatch& /*batch*/, Rows& rows) {
    for (std::vector<std::string>& texts : rows) visit(std::move(texts));
  };
  with_text_of(options, monitor, [&](Job& /*job*/, const DatasetView& /*view*/, TextReader& reader) {
    reader.read<Rows>({options.begin, options.end}, {split, pass_on});
  });
}

}  // namespace lmprep
