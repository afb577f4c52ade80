#include "scan/scan.hpp"

#include <fmt/core.h>

#include <exception>

#include "dataset/format.hpp"
#include "run/machine.hpp"
#include "scan/document_encoder.hpp"
#include "scan/subword_rewriter.hpp"
#include "scan/word_encoder.hpp"
#include "text/cleaner.hpp"
#include "text/splitter.hpp"

namespace lmprep {
namespace {

/// A chunk on its way through the stages.
struct alignas(64) Item {
  TextChunk text;
  std::size_t bytes_read = 0;
  std::size_t text_bytes = 0;
  IdChunk ids;
  Repairs repairs;
  /// Kept for the ordered stage, which knows the line and meets the first error first.
  std::optional<Error> failure;
  ChunkPlace place;
  std::vector<Amount> dataset_starts;
};

struct Tools {
  Tools(const TextOptions& text, std::unique_ptr<SubwordRewriter> rewriter,
        std::unique_ptr<ChunkEncoder> encoder)
      : cleaner(text), rewriter(std::move(rewriter)), encoder(std::move(encoder)) {}

  Cleaner cleaner;
  std::unique_ptr<SubwordRewriter> rewriter;
  std::unique_ptr<ChunkEncoder> encoder;
};

/// An amount of the text, and of each dataset that its records go to.
struct Amounts {
  Amount text;
  std::vector<Amount> datasets;

  Amounts& operator+=(const Amounts& other) {
    text += other.text;
    for (std::size_t i = 0; i < datasets.size(); ++i) datasets[i] += other.datasets[i];
    return *this;
  }
};

Amount amount_of(const IdChunk& chunk, std::size_t text_bytes) {
  return {text_bytes, chunk.ids.size(), chunk.line_ends.size(), chunk.document_ends.size()};
}

/// What the ordered stage knows of a file. Lines count from 1, and 0 is none.
struct FileSummary {
  Amounts size;
  std::uint64_t bytes_read = 0;
  std::uint64_t first_lone_cr = 0;
  std::uint64_t repairs = 0;
  std::uint64_t first_repair = 0;
};

/// The pipeline over one file's chunks.
class FileScan {
 public:
  FileScan(Job& job, const ScanRequest& request, PerWorker<Tools>& tools, std::size_t file,
           const Amounts& origin)
      : job_(job), request_(request), tools_(tools), file_(file), origin_(origin) {
    summary_.size.datasets.resize(request.datasets);
  }

  FileSummary run(std::size_t seats) {
    // A failure must also wake a worker that is waiting on a pipe.
    const std::stop_callback forward(job_.stop(), [&] { abandon_.request_stop(); });
    source_ = open_text(request_.input.files[file_], request_.options, job_.budget().chunk_bytes,
                        abandon_.get_token());
    std::vector<Item> items(seats);
    job_.workers().run({
        .seats = seats,
        .claim = [&](std::size_t seat) { return claim(items[seat]); },
        .work = [&](std::size_t seat) { encode(items[seat]); },
        .order = [&](std::size_t seat) { abandon_on_failure([&] { place(items[seat]); }); },
        .finish = [&](std::size_t seat) { abandon_on_failure([&] { deliver(items[seat]); }); },
    });
    return summary_;
  }

 private:
  template <class Step>
  void abandon_on_failure(Step step) {
    try {
      step();
    } catch (...) {
      abandon_.request_stop();
      throw;
    }
  }

  bool claim(Item& item) {
    try {
      return source_.chunks->claim(item.text);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::stopped && !job_.stop().stop_requested()) return false;  // abandoned
      throw;
    }
  }

  void encode(Item& item) {
    Tools& tools = tools_.local();
    TextChunk& chunk = item.text;
    source_.chunks->load(chunk);
    item.ids.clear();
    item.ids.datasets.resize(request_.datasets);
    item.repairs = {};
    item.failure.reset();
    try {
      if (chunk.overlong) throw overlong_error(chunk);
      tools.cleaner.clean(chunk.buffer, chunk.begin, source_.encoding, item.repairs);
      end_last_line(item);
      const auto lone_cr = tools.rewriter ? tools.rewriter->rewrite(chunk.buffer, chunk.begin) : std::nullopt;
      if (tools.rewriter) item.text_bytes = chunk.text().size();
      pad_with_spaces(chunk.buffer);
      tools.encoder->encode(chunk.text(), item.ids);
      if (lone_cr) item.ids.first_lone_cr = lone_cr;
      item.repairs.add_skipped(item.ids.skipped_lines);
    } catch (const Error& error) {
      item.failure = error;
    }
  }

  /// Each file ends a line. The LF after the last file is no part of the text.
  void end_last_line(Item& item) const {
    const std::string_view text = item.text.text();
    const bool open = item.text.ends_file && !text.empty() && !text.ends_with('\n');
    if (open) item.text.buffer.push_back('\n');
    item.bytes_read = item.text_bytes =
        text.size() + (open && file_ + 1 < request_.input.files.size() ? 1 : 0);
  }

  Error overlong_error(const TextChunk& chunk) const {
    Buffer<char> converted;
    std::string_view text =
        chunk.text().substr(0, 2 * job_.budget().chunk_bytes + 8);  // the run starts in here
    if (!source_.encoding.name.empty())
      Transcoder(source_.encoding.name).convert(text, true, converted), text = bytes_of(converted);
    const std::uint64_t line = line_at(text, text.size());
    const ReadOptions& options = request_.options;
    if (!options.needs_whole_lines()) return word_too_long_error(line);
    if (options.longest_record) return record_too_long_error(*options.longest_record, line);
    if (options.subword != nullptr)
      return {ErrorKind::data, "the line is longer than the 256 MiB that --subword can hold", "", line};
    return {ErrorKind::data,
            "the line is longer than the 256 MiB that --errors skip can hold; use --errors replace", "",
            line};
  }

  [[noreturn]] void fail(ErrorKind kind, std::string cause, std::uint64_t line) const {
    const Message at =
        locate(request_.input.files[file_], request_.options, line, std::move(cause), job_.stop());
    throw Error(kind, at.text, at.path, at.line);
  }

  void place(Item& item) {
    const auto line_in_file = [&](std::uint64_t line) {
      return lines_read_ + item.repairs.original_line(line);
    };
    if (item.failure)
      fail(item.failure->kind(), item.failure->message().text, line_in_file(item.failure->message().line));

    if (!item.repairs.dropped_lines.empty() && request_.options.lines_are_paired) {
      fail(
          ErrorKind::data,
          "invalid text, and --errors skip would shift the pairs by dropping this line; use --errors replace",
          lines_read_ + item.repairs.first_line);
    }

    const Buffer<std::uint32_t>& line_ends = item.ids.line_ends;
    // Only a line that spans chunks can be this long. One more token is its </s>.
    if (open_ids_ + (line_ends.empty() ? item.ids.ids.size() : line_ends[0]) >= kLongestSentence) {
      fail(
          ErrorKind::data,
          "the sentence has more than the 2,147,483,647 tokens that an index can record; break it into lines",
          lines_read_ + 1);
    }
    item.place = {file_, origin_.text, static_cast<std::uint32_t>(open_ids_)};
    item.place.start += summary_.size.text;
    open_ids_ = line_ends.empty() ? open_ids_ + item.ids.ids.size() : item.ids.ids.size() - line_ends.back();

    if (item.ids.first_lone_cr && summary_.first_lone_cr == 0)
      summary_.first_lone_cr = line_in_file(*item.ids.first_lone_cr + 1);
    if (item.repairs.count != 0 && summary_.repairs == 0)
      summary_.first_repair = lines_read_ + item.repairs.first_line;
    summary_.repairs += item.repairs.count;
    summary_.size.text += amount_of(item.ids, item.text_bytes);
    summary_.bytes_read += item.bytes_read;
    item.dataset_starts = origin_.datasets;
    for (std::size_t i = 0; i < request_.datasets; ++i) {
      item.dataset_starts[i] += summary_.size.datasets[i];
      summary_.size.datasets[i] += amount_of(item.ids.datasets[i], item.text_bytes);
    }
    lines_read_ += line_ends.size() + item.repairs.dropped_lines.size();
    job_.advance(item.text.stored_bytes);
  }

  void deliver(const Item& item) const {
    if (item.text.text().empty()) return;
    if (request_.sink) request_.sink(item.place, item.text.text().substr(0, item.text_bytes), item.ids);
    for (std::size_t i = 0; i < request_.datasets; ++i)
      request_.dataset_sink(i, {file_, item.dataset_starts[i]}, item.ids.datasets[i]);
  }

  Job& job_;
  const ScanRequest& request_;
  PerWorker<Tools>& tools_;
  std::size_t file_;
  const Amounts& origin_;
  std::stop_source abandon_;
  TextSource source_;
  FileSummary summary_;
  std::uint64_t lines_read_ = 0;
  std::uint64_t open_ids_ = 0;
};

/// Decoding a stream is serial, so only reading several files at once keeps all workers busy.
std::size_t files_at_once(Job& job, const ScanRequest& request, std::uint64_t window_bytes) {
  if (request.files_in_turn) return 1;
  const std::uint64_t by_memory = job.budget().decoder_bytes / std::max<std::uint64_t>(window_bytes, 1);
  const std::uint64_t limit =
      std::min({by_memory, open_file_limit() / 4, std::uint64_t{request.input.files.size()}});
  return std::clamp<std::size_t>(limit, 1, job.workers().size());
}

std::vector<FileSummary> scan_files(Job& job, const ScanRequest& request, std::uint64_t window_bytes) {
  const std::size_t lanes = files_at_once(job, request, window_bytes);
  const std::size_t cache_bytes = cache_bytes_for(request.input, window_bytes, job.budget().cache_bytes);
  PerWorker<Tools> tools(job.workers(), [&] {
    const LoadedTokenizer* subword = request.options.subword;
    auto rewriter =
        subword == nullptr ? nullptr : std::make_unique<SubwordRewriter>(*subword, job.kernel(), cache_bytes);
    return std::make_unique<Tools>(request.options.text, std::move(rewriter), request.make_encoder());
  });
  const std::size_t files = request.input.files.size();
  const std::size_t seats = divide_up(3 * job.workers().size(), lanes);
  std::vector<FileSummary> summaries(files);
  std::vector<std::exception_ptr> failures(files);
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> failed = false;
  // After a failure, the files before it are still finished: one of them may hold an earlier error.
  job.workers().for_each(lanes, [&](std::size_t /*lane*/) {
    Amounts origin{{}, std::vector<Amount>(request.datasets)};
    for (std::size_t file = 0; !failed && (file = next++) < files;) {
      try {
        summaries[file] = FileScan(job, request, tools, file, origin).run(seats);
        if (request.files_in_turn) origin += summaries[file].size;
      } catch (...) {
        failures[file] = std::current_exception();
        failed = true;
      }
    }
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
  tools.drain(job.workers(), [](Tools& worker) { worker.encoder->finish(); });
  return summaries;
}

void warn_of_repairs(Job& job, const ScanRequest& request, const std::vector<FileSummary>& summaries,
                     std::uint64_t count) {
  if (count == 0) return;
  const auto first = std::ranges::find_if(summaries, &FileSummary::repairs);
  job.warn(
      locate(request.input.files[static_cast<std::size_t>(first - summaries.begin())], request.options,
             first->first_repair,
             request.options.text.errors == InvalidText::skip
                 ? fmt::format("skipped {} {}, the first of them here", count,
                               request.datasets != 0 ? "invalid record(s)" : "line(s) with invalid text")
                 : fmt::format("replaced {} invalid sequence(s) by U+FFFD, the first of them here", count),
             job.stop()));
}

}  // namespace

Message ScanResult::at_line(const Input& input, std::uint64_t index, std::string text) const {
  const auto file =
      static_cast<std::size_t>(std::ranges::upper_bound(first_lines, index) - first_lines.begin() - 1);
  return {std::move(text), input.files[file].name, index - first_lines[file] + 1};
}

std::uint64_t probe(Job& job, const Input& input, const ReadOptions& options) {
  std::vector<std::uint64_t> windows(input.files.size());
  job.workers().for_each(input.files.size(), [&](std::size_t i) {
    InputFile file = input.files[i];
    file.portion = {};  // finding its bounds would only be done again
    if (file.member != nullptr && !file.member->offset) {
      windows[i] = file.archive->window_bytes();  // reaching a member can take as long as reading it
    } else if (file.can_reopen()) {
      windows[i] = open_text(file, options, job.budget().chunk_bytes, job.stop()).window_bytes;
    }
  });
  return windows.empty() ? 0 : std::ranges::max(windows);
}

std::size_t cache_bytes_for(const Input& input, std::uint64_t window_bytes, std::size_t most) {
  const std::uint64_t size = input.stored_size();
  return size == 0 ? most : std::min<std::uint64_t>(most, window_bytes != 0 ? 8 * size : size);
}

ScanResult scan(Job& job, const ScanRequest& request, std::uint64_t window_bytes) {
  job.begin_progress(request.input.name, request.input.stored_size());
  const std::vector<FileSummary> summaries = scan_files(job, request, window_bytes);
  ScanResult result;
  result.datasets.resize(request.datasets);
  const auto add_file = [&](Placement& placement, const Amount& size) {
    placement.origins.push_back(request.files_in_turn ? Amount{} : placement.total);
    placement.total += size;
  };
  for (std::size_t file = 0; file < summaries.size(); ++file) {
    result.first_lines.push_back(result.total.lines);
    add_file(result, summaries[file].size.text);
    for (std::size_t i = 0; i < request.datasets; ++i)
      add_file(result.datasets[i], summaries[file].size.datasets[i]);
    result.repairs += summaries[file].repairs;
    result.bytes_read += summaries[file].bytes_read;
    if (summaries[file].first_lone_cr == 0 || result.first_lone_cr) continue;
    result.first_lone_cr = locate(
        request.input.files[file], request.options, summaries[file].first_lone_cr,
        "a lone CR ends a line here, as in fairseq; if it is a stray one, pass --line-ends lf", job.stop());
  }
  warn_of_repairs(job, request, summaries, result.repairs);
  if (result.first_lone_cr) job.warn(*result.first_lone_cr);
  if (result.total.lines == 0 && !request.input.partial) job.warn({"the input is empty", request.input.name});
  return result;
}

}  // namespace lmprep
