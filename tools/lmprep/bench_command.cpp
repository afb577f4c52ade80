#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <random>

#include "command.hpp"
#include "common_flags.hpp"
#include "lmprep/preprocess.hpp"
#include "supervisor.hpp"
#include "synthetic_corpus.hpp"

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

class BenchCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.text("file", "FILE", file_, "The corpus (default: a seeded synthetic one)");
    flags.text("--destdir", "DIR", destdir_, "Write, and then remove, the outputs under here (default: .)");
    flags.number("--runs", runs_, "Timed runs for each worker count (default: 3)");
    flags.group("The synthetic corpus");
    flags.choice("--kind", kind_, corpus_kinds(), "Its kind (default: english)");
    flags.number("--megabytes", megabytes_, "Its size (default: 256)");
    flags.number("--seed", seed_, "Its seed (default: 1)");
    flags.text("--write-corpus", "FILE", corpus_path_, "Only write it, to a new file");
    job_.declare(flags, resources_);
  }

  void run() override {
    if (runs_ == 0) throw Error(ErrorKind::usage, "--runs must be at least 1");
    if (file_ == "-" || fs::is_fifo(file_))
      throw Error(ErrorKind::usage, "a benchmark reads its corpus many times, which a pipe cannot give",
                  file_);
    const Supervisor supervisor(job_, resources_);
    if (!corpus_path_.empty()) return write_corpus(corpus_path_, supervisor.monitor());
    const ScratchFolder scratch(destdir_);
    PreprocessOptions options;
    options.trainpref = file_;
    options.destdir = scratch.path() + "/out";
    options.only_source = true;
    options.resources = resources_;
    if (file_.empty()) write_corpus(options.trainpref = scratch.path() + "/corpus.txt", supervisor.monitor());

    const PreprocessReport warm_up = preprocess(options, supervisor.monitor());
    const Monitor silent{.stop = supervisor.monitor().stop};
    const int most = warm_up.timings.workers;
    print(fmt::format(
        "{}: {}, {} tokens, {} symbols; kernel {}; best and median of {} run(s) after a warm-up\n\n",
        file_.empty() ? "synthetic " + corpus_kinds()[kind_] : printable(file_),
        format_bytes(static_cast<double>(warm_up.text_bytes)), format_count(warm_up.text_tokens),
        format_count(warm_up.dictionaries[0].symbols), warm_up.timings.kernel, runs_));
    print("workers    best s  median s      MB/s  Mtokens/s  speed-up\n");
    double alone = 0;
    for (int workers = 1; workers <= most;
         workers = workers == most ? most + 1 : std::min(2 * workers, most)) {
      options.resources.workers = workers;
      const std::vector<double> times = time_runs(options, silent);
      if (workers == 1) alone = times[0];
      print(fmt::format("{:>7}{:>10.3f}{:>10.3f}{:>10.0f}{:>11.1f}{:>9.2f}x\n", workers, times[0],
                        (times[(runs_ - 1) / 2] + times[runs_ / 2]) / 2,
                        static_cast<double>(warm_up.text_bytes) / times[0] / 1e6,
                        static_cast<double>(warm_up.text_tokens) / times[0] / 1e6, alone / times[0]));
    }
  }

 private:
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

  /// Fastest first.
  std::vector<double> time_runs(const PreprocessOptions& options, const Monitor& monitor) const {
    std::vector<double> times(runs_);
    for (double& time : times) {
      fs::remove_all(options.destdir);
      time = preprocess(options, monitor).timings.wall_seconds;
    }
    std::ranges::sort(times);
    return times;
  }

  std::string file_;
  std::string destdir_ = ".";
  std::string corpus_path_;
  std::uint16_t runs_ = 3;
  std::size_t kind_ = 0;
  std::uint32_t megabytes_ = 256;
  std::uint64_t seed_ = 1;
  Resources resources_;
  JobFlags job_;
};

}  // namespace

CommandInfo bench_command() {
  return {"bench", "Time the main job for 1, 2, 4, ... up to --workers threads",
          "srun -c 48 lmprep bench corpus.txt --destdir /scratch/me", make_command<BenchCommand>};
}

}  // namespace lmprep::cli
