#include "commands/storage_probe.hpp"

#include <glob.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <random>
#include <thread>
#include <vector>

#include "lmprep/error.hpp"

namespace lmprep::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kProbeBlock = 1 << 20;
constexpr std::uint64_t kProbeStretch = 8 * kProbeBlock;

/// What one thread reads at a time.
struct FileStretch {
  fs::path path;
  std::uint64_t offset = 0;
};

std::vector<fs::path> paths_named_by(const std::string& input) {
  if (fs::exists(input)) return {input};
  glob_t matches{};
  ::glob(input.c_str(), 0, nullptr, &matches);
  std::vector<fs::path> paths(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  ::globfree(&matches);
  const fs::path above = fs::path(input).parent_path();
  if (!paths.empty() || above.empty()) return paths;
  return paths_named_by(above);
}

std::vector<fs::path> files_under(const fs::path& path) {
  if (!fs::is_directory(path)) return {path};
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path)) {
    if (entry.is_regular_file()) files.push_back(entry.path());
  }
  return files;
}

void read_stretch(const FileStretch& stretch, std::vector<char>& block) {
  std::ifstream file(stretch.path, std::ios::binary);
  file.seekg(static_cast<std::streamoff>(stretch.offset));
  for (std::uint64_t done = 0; file && done < kProbeStretch; done += kProbeBlock)
    file.read(block.data(), std::ssize(block));
}

template <class Work>
double seconds_for(const Work& work, const std::stop_token& stop) {
  const auto start = std::chrono::steady_clock::now();
  work();
  if (stop.stop_requested()) throw Error(ErrorKind::stopped, "stopped on request");
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

double seconds_to_read(const std::string& input, int threads, const std::stop_token& stop) {
  std::vector<FileStretch> stretches;
  for (const fs::path& path : paths_named_by(input)) {
    for (const fs::path& file : files_under(path)) {
      const std::uint64_t size = fs::file_size(file);
      for (std::uint64_t offset = 0; offset < size; offset += kProbeStretch)
        stretches.push_back({file, offset});
    }
  }

  std::atomic<std::size_t> next = 0;
  const auto read_some = [&] {
    std::vector<char> block(kProbeBlock);
    for (std::size_t i = next++; i < stretches.size() && !stop.stop_requested(); i = next++)
      read_stretch(stretches[i], block);
  };
  const auto read_all = [&] {
    std::vector<std::jthread> readers(threads);
    for (std::jthread& reader : readers) reader = std::jthread(read_some);
    for (std::jthread& reader : readers) reader.join();
  };
  return seconds_for(read_all, stop);
}

double seconds_to_rewrite(const std::string& folder, const std::stop_token& stop) {
  std::uint64_t size = 0;
  for (const fs::path& file : files_under(folder)) {
    size += fs::file_size(file);
    fs::remove(file);
  }
  // Some file systems would compress zeros.
  std::vector<char> block(kProbeBlock);
  std::minstd_rand random;
  for (char& byte : block) byte = static_cast<char>(random());

  const auto write_all = [&] {
    std::ofstream file(folder + "/probe", std::ios::binary);
    for (std::uint64_t done = 0; done < size && !stop.stop_requested(); done += kProbeBlock)
      file.write(block.data(), static_cast<std::streamsize>(std::min(kProbeBlock, size - done)));
    file.close();
    if (!file) throw Error(ErrorKind::io, "cannot write; choose another --destdir", folder);
  };
  return seconds_for(write_all, stop);
}

}  // namespace lmprep::cli
