#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>

#include "lmprep/error.hpp"

namespace lmprep::testing {

inline std::string read_file(const std::string& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

/// A temporary folder that goes with its content.
class Scratch {
 public:
  Scratch() : root_((std::filesystem::temp_directory_path() / "lmprep-test-XXXXXX").string()) {
    if (::mkdtemp(root_.data()) == nullptr) throw std::runtime_error("cannot make a temporary folder");
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(root_, ignored);
  }

  std::string path(const std::string& name) const { return root_ + "/" + name; }

  /// Returns the file's path.
  std::string write(const std::string& name, std::string_view content) const {
    std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
    std::ofstream(path(name), std::ios::binary) << content;
    return path(name);
  }

  /// The visible files of a folder, by name.
  std::map<std::string, std::string> files(const std::string& folder) const {
    std::map<std::string, std::string> found;
    for (const auto& entry : std::filesystem::directory_iterator(path(folder))) {
      if (entry.is_regular_file()) found[entry.path().filename().string()] = read_file(entry.path().string());
    }
    return found;
  }

 private:
  std::string root_;
};

/// The Error that `action` throws, if it does.
template <class Action>
std::optional<Error> error_of(Action action) {
  try {
    action();
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  }
}

}  // namespace lmprep::testing
