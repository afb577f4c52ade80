#include "console/console.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <set>
#include <system_error>
#include <utility>

#include "lmprep/learn.hpp"

namespace lmprep::cli {
namespace {

void write_to_stderr(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

std::string format_duration(double seconds) {
  const auto whole = static_cast<std::uint64_t>(std::min(seconds + 0.5, 1e9));
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

bool stderr_is_terminal() {
  const char* kind = std::getenv("TERM");
  return ::isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

}  // namespace

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) return;
  throw Error(ErrorKind::io, "cannot write: " + std::generic_category().message(errno), "<stdout>");
}

bool stdout_is_terminal() { return ::isatty(STDOUT_FILENO) != 0; }

void complain(const Message& message, std::string_view severity) noexcept {
  try {
    write_to_stderr(
        to_string({message.text, message.path.empty() ? "lmprep" : message.path, message.line}, severity) +
        "\n");
  } catch (const std::bad_alloc&) {
    write_to_stderr("lmprep: error: out of memory\n");
  }
}

void warn_once(const Message& message) {
  static std::mutex mutex;
  static std::set<std::string> given;
  const std::scoped_lock lock(mutex);
  if (given.insert(to_string(message)).second) complain(message, "warning");
}

std::string joined(const std::vector<std::string>& words, std::string_view separator) {
  std::string text;
  for (const std::string& word : words) {
    if (&word != words.data()) text += separator;
    text += word;
  }
  return text;
}

std::string describe_mask(const std::string& readers) {
  return readers.empty() ? "" : "Loss mask: " + readers + "\n";
}

std::string describe_where(const std::optional<WhereCounts>& counts) {
  if (!counts) return "";
  return fmt::format("--where kept {} of {}\n", format_count(counts->kept),
                     counted(counts->kept + counts->dropped, "record"));
}

std::string describe_skipped(std::uint64_t records) {
  return records == 0 ? "" : "Skipped " + counted(records, "invalid record") + "\n";
}

std::string describe_size(std::optional<std::uint64_t> documents, std::uint64_t sentences,
                          std::uint64_t tokens) {
  std::string text = documents ? counted(*documents, "document") + ", " : "";
  // llm.c's files are cut by tokens, and have no count of sentences.
  const bool shows_sentences = documents ? sentences > *documents : sentences != 0 || tokens == 0;
  if (shows_sentences) text += counted(sentences, "sentence") + ", ";
  return text + counted(tokens, "token");
}

std::string describe_prefixes(const std::vector<std::string>& prefixes) {
  const std::string first = printable(prefixes.at(0));
  return prefixes.size() == 1 ? first
                              : fmt::format("{} and {} more", first, format_count(prefixes.size() - 1));
}

std::string format_bytes(double bytes) {
  if (bytes < 1000) return fmt::format("{:.0f} B", bytes);
  std::string_view units = "kMGTP";
  for (; (bytes /= 1000) >= 1000 && units.size() > 1;) units.remove_prefix(1);
  return fmt::format("{:.1f} {}B", bytes, units[0]);
}

std::string format_throughput(std::uint64_t text_bytes, std::uint64_t tokens, const Timings& timings) {
  const auto bytes = static_cast<double>(text_bytes);
  return fmt::format("{} in {:.2f} s: {}/s, {:.1f} million tokens/s ({}, {})\n", format_bytes(bytes),
                     timings.wall_seconds, format_bytes(bytes / timings.wall_seconds),
                     static_cast<double>(tokens) / timings.wall_seconds / 1e6,
                     counted(timings.workers, "worker"), timings.kernel);
}

std::string format_timings(const Timings& timings) {
  std::string text = fmt::format("{:<12}{:>10}{:>10}\n", "phase", "wall s", "CPU s");
  double cpu = 0;
  for (const PhaseTime& phase : timings.phases) {
    text += fmt::format("{:<12}{:>10.3f}{:>10.3f}\n", phase.name, phase.wall_seconds, phase.cpu_seconds);
    cpu += phase.cpu_seconds;
  }
  text += fmt::format("{:<12}{:>10.3f}{:>10.3f}\n", "total", timings.wall_seconds, cpu);
  return text + fmt::format("{:<12}{:>10.3f}  ({:.2f}% of the wall time)\n", "serial", timings.serial_seconds,
                            100 * timings.serial_seconds / timings.wall_seconds);
}

ProgressDisplay::ProgressDisplay() : terminal_(stderr_is_terminal()) {}

ProgressDisplay::~ProgressDisplay() { erase(); }

void ProgressDisplay::update(const Progress& progress) {
  const std::scoped_lock lock(mutex_);
  if (progress.phase != phase_ || progress.path != path_) {
    phase_ = progress.phase;
    path_ = progress.path;
    began_ = Clock::now();
  }
  done_ = progress.done_bytes;
  total_ = progress.total_bytes;
}

std::string ProgressDisplay::describe(Clock::time_point now) const {
  const auto done = static_cast<double>(done_);
  const double rate = done / std::max(std::chrono::duration<double>(now - began_).count(), 1e-3);
  std::string text = phase_;
  if (done_ != 0 && total_ != 0) {
    constexpr std::size_t kBarWidth = 20;
    const double share = std::min(done / static_cast<double>(total_), 1.0);
    if (terminal_)
      text +=
          fmt::format(" [{:<{}}]", std::string(static_cast<std::size_t>(share * kBarWidth), '#'), kBarWidth);
    // The first merges take far longer than the last, so their rate tells nothing.
    const std::string detail = phase_ == kLearningPhase
                                   ? fmt::format("{} of {} merges", format_count(done_), format_count(total_))
                                   : fmt::format("{}/s, {} left", format_bytes(rate),
                                                 format_duration(done / rate * (1 - share) / share));
    text += fmt::format(" {:3.0f}%, {}", 100 * share, detail);
  } else if (done_ != 0) {
    text += fmt::format(" {}, {}/s", format_bytes(done), format_bytes(rate));
  }
  return path_.empty() ? text : text + "  " + printable(path_);
}

void ProgressDisplay::tick() {
  using namespace std::chrono_literals;
  const std::scoped_lock lock(mutex_);
  const auto now = Clock::now();
  if (phase_.empty() || now - drawn_ < (terminal_ ? 100ms : 10s)) return;
  drawn_ = now;
  visible_ = terminal_;
  // Wrapping is off while the bar is drawn, so that a long path cannot spill into a second row.
  write_to_stderr(terminal_ ? "\r\x1B[K\x1B[?7l" + describe(now) + "\x1B[?7h"
                            : "lmprep: " + describe(now) + "\n");
}

void ProgressDisplay::warn(const Message& message) {
  const std::scoped_lock lock(mutex_);
  erase();
  warn_once(message);
}

void ProgressDisplay::erase() {
  if (std::exchange(visible_, false)) write_to_stderr("\r\x1B[K");
}

}  // namespace lmprep::cli
