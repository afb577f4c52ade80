#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <random>

#include "cli/job_command.hpp"
#include "commands/storage_probe.hpp"
#include "commands/synthetic_corpus.hpp"

namespace lmprep::cli {
namespace {

namespace fs = std::filesystem;

/// A folder of its own, so that cleaning up can touch nothing else.
class ScratchFolder {
 public:
  explicit ScratchFolder(const std::string& parent)
      : path_(fmt::format("{}/lmprep-bench-{:08x}", parent, std::random_device()())) {
    std::error_code error;
    if (!fs::create_directories(path_, error))
      throw Error(ErrorKind::io, "cannot create a folder here; choose another --destdir", parent);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

/// What one run of the job did.
struct BenchRun {
  std::uint64_t text_bytes = 0;
  std::uint64_t tokens = 0;
  Timings timings;
};

struct BenchRow {
  int workers = 0;
  double best_seconds = 0;
  double median_seconds = 0;
};

/// The best run with all workers, in three parts. Computing is what the other two leave.
struct TimeShares {
  double reading = 0;
  double cores = 0;
  double writing = 0;

  std::string_view largest() const {
    if (cores >= std::max(reading, writing)) return "cores";
    return reading > writing ? "reading" : "writing";
  }
};

struct BenchResult {
  std::string job;
  std::string corpus;
  std::uint16_t runs = 0;
  BenchRun warm_up;
  std::vector<BenchRow> rows;
  TimeShares shares;
};

std::string bench_as_text(const BenchResult& result) {
  const auto bytes = static_cast<double>(result.warm_up.text_bytes);
  const auto tokens = static_cast<double>(result.warm_up.tokens);
  std::string text =
      fmt::format("{} of {}: {}, {} tokens; kernel {}; best and median of {} after a warm-up\n", result.job,
                  printable(result.corpus), format_bytes(bytes), format_count(result.warm_up.tokens),
                  result.warm_up.timings.kernel, counted(result.runs, "run"));
  text += fmt::format(
      "This node is limited by {}: with {} the job takes {:.3f} s, reading alone {:.3f} s, and writing alone "
      "{:.3f} s\n\n",
      result.shares.largest(), counted(result.rows.back().workers, "worker"), result.rows.back().best_seconds,
      result.shares.reading, result.shares.writing);
  text += "workers    best s  median s      MB/s  Mtokens/s  speed-up\n";
  for (const BenchRow& row : result.rows) {
    text += fmt::format("{:>7}{:>10.3f}{:>10.3f}{:>10.0f}{:>11.1f}{:>9.2f}x\n", row.workers, row.best_seconds,
                        row.median_seconds, bytes / row.best_seconds / 1e6, tokens / row.best_seconds / 1e6,
                        result.rows[0].best_seconds / row.best_seconds);
  }
  return text;
}

nlohmann::ordered_json bench_as_json(const BenchResult& result) {
  nlohmann::ordered_json json = {{"job", result.job},
                                 {"corpus", result.corpus},
                                 {"text_bytes", result.warm_up.text_bytes},
                                 {"tokens", result.warm_up.tokens},
                                 {"kernel", result.warm_up.timings.kernel},
                                 {"runs", result.runs},
                                 {"limited_by", result.shares.largest()},
                                 {"reading_seconds", result.shares.reading},
                                 {"writing_seconds", result.shares.writing}};
  for (const BenchRow& row : result.rows) {
    json["results"].push_back({{"workers", row.workers},
                               {"best_seconds", row.best_seconds},
                               {"median_seconds", row.median_seconds}});
  }
  return json;
}

/// 1, 2, 4, ... and `most`.
std::vector<int> worker_counts(int most) {
  std::vector<int> counts;
  for (int workers = 1; workers < most; workers *= 2) counts.push_back(workers);
  counts.push_back(most);
  return counts;
}

class BenchCommand : public Command {
  void declare(OptionList& flags) override {
    flags.path("file", file_, "FILE", "The corpus (default: a seeded synthetic one)").positional();
    flags.path("tokenizer-model", tokenizer_model_, "FILE|DIR",
               "Time tokenize instead; FILE has a document a line, as JSON if its name has .json");
    flags.path("destdir", destdir_, "DIR", "Write, and then remove, the outputs under here");
    flags.number("runs", runs_, "Timed runs for each worker count");
    declare_json_flag(flags, wants_json_);
    flags.group("The synthetic corpus");
    flags.choice("kind", kind_, corpus_kinds(), "Its kind");
    flags.number("megabytes", megabytes_, "Its size");
    flags.number("seed", seed_, "Its seed");
    flags.path("write-corpus", corpus_path_, "FILE", "Only write it, to a new file");
    describe(flags, resources_);
    declare_task_flags(flags, task_flags_);
  }

  void run() override {
    if (runs_ == 0) throw Error(ErrorKind::usage, "--runs must be at least 1");
    if (file_ == "-" || fs::is_fifo(file_))
      throw Error(ErrorKind::usage, "a benchmark reads its corpus many times, which a pipe cannot give",
                  file_);
    if (!corpus_path_.empty())
      return write_corpus(corpus_path_, Supervisor(task_flags_, resources_).monitor());
    const BenchResult result = measure(Supervisor(task_flags_, resources_).monitor());
    if (wants_json_) return print_json(bench_as_json(result));
    print(bench_as_text(result));
  }

  BenchResult measure(const Monitor& monitor) {
    const ScratchFolder scratch(destdir_);
    input_ = file_.empty() ? scratch.path() + "/corpus.txt" : file_;
    output_ = scratch.path() + "/out";
    if (file_.empty()) write_corpus(input_, monitor);

    BenchResult result{.job = tokenizer_model_.empty() ? "preprocess" : "tokenize",
                       .corpus = file_.empty() ? "synthetic " + corpus_kinds()[kind_] : file_,
                       .runs = runs_,
                       .warm_up = run_once(resources_.workers, monitor)};
    const int most = result.warm_up.timings.workers;
    for (const int workers : worker_counts(most)) result.rows.push_back(time_runs(workers, monitor));

    TimeShares& shares = result.shares;
    shares.reading = seconds_to_read(input_, most, monitor.stop);
    shares.writing = seconds_to_rewrite(output_, monitor.stop);
    shares.cores = result.rows.back().best_seconds - shares.reading - shares.writing;
    return result;
  }

  BenchRun run_once(int workers, const Monitor& monitor) const {
    fs::remove_all(output_);
    Resources resources = resources_;
    resources.workers = workers;
    return tokenizer_model_.empty() ? run_preprocess(resources, monitor) : run_tokenize(resources, monitor);
  }

  /// A file that is not named as records is plain text for both jobs.
  InputFormat input_format() const {
    const std::string name = fs::path(input_).filename().string();
    const auto is_in_name = [&](const char* suffix) { return name.find(suffix) != std::string::npos; };
    const bool has_records = is_in_name(".json") || is_in_name(".csv") || is_in_name(".tsv");
    return has_records ? InputFormat::automatic : InputFormat::lines;
  }

  BenchRun run_preprocess(const Resources& resources, const Monitor& monitor) const {
    PreprocessOptions options;
    options.trainpref = input_;
    options.input_format = input_format();
    options.destdir = output_;
    options.only_source = true;
    options.resources = resources;
    const PreprocessReport report = preprocess(options, monitor);
    return {report.text_bytes, report.text_tokens, report.timings};
  }

  BenchRun run_tokenize(const Resources& resources, const Monitor& monitor) const {
    TokenizeOptions options;
    options.input = {input_};
    options.input_format = input_format();
    options.tokenizer_model = tokenizer_model_;
    options.output_prefix = output_ + "/bench";
    options.resources = resources;
    const TokenizeReport report = tokenize(options, monitor);
    return {report.text_bytes, report.datasets[0].tokens, report.timings};
  }

  BenchRow time_runs(int workers, const Monitor& monitor) const {
    std::vector<double> times(runs_);
    for (double& time : times) time = run_once(workers, monitor).timings.wall_seconds;
    std::ranges::sort(times);
    return {workers, times[0], (times[(runs_ - 1) / 2] + times[runs_ / 2]) / 2};
  }

  void write_corpus(const std::string& path, const Monitor& monitor) const {
    if (fs::exists(path)) throw Error(ErrorKind::exists, "the file exists; choose another name", path);
    std::ofstream file(path, std::ios::binary);
    try {
      generate_corpus(corpus_kinds()[kind_], megabytes_ * std::uint64_t{1'000'000}, seed_,
                      [&](std::string_view text) {
                        if (monitor.stop.stop_requested())
                          throw Error(ErrorKind::stopped, "stopped on request");
                        if (!(file << text).flush())
                          throw Error(ErrorKind::io, "cannot write the corpus", path);
                      });
    } catch (const Error&) {
      ::unlink(path.c_str());
      throw;
    }
  }

  std::string file_;
  std::string tokenizer_model_;
  std::string destdir_ = ".";
  std::uint16_t runs_ = 3;
  bool wants_json_ = false;
  std::size_t kind_ = 0;
  std::uint32_t megabytes_ = 256;
  std::uint64_t seed_ = 1;
  std::string corpus_path_;
  Resources resources_;
  TaskFlags task_flags_;

  // Where the timed job reads and writes.
  std::string input_;
  std::string output_;
};

const Registration<BenchCommand> kBenchCommand({
    .name = "bench",
    .purpose = Purpose::use_machines,
    .summary = "Time a job for 1, 2, 4, ... threads, and say what limits this node",
    .example = "srun -c 48 lmprep bench corpus.txt --destdir /scratch/me",
});

}  // namespace
}  // namespace lmprep::cli
