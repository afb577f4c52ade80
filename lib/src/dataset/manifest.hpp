// What a dataset's own files do not record. docs/formats.md describes the JSON.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "io/digest.hpp"

namespace lmprep {

struct Manifest {
  using Value = std::variant<bool, std::int64_t, std::string>;
  struct InputRecord {
    std::string name;
    std::uint64_t bytes = 0;  ///< As stored; 0 for a pipe.

    bool operator==(const InputRecord&) const = default;
  };
  struct DictionaryRecord {
    Digest digest;
    std::uint64_t symbols = 0;
    std::vector<std::string> extra_specials;
  };
  struct TokenizerRecord {
    std::string path;  ///< Empty for a vocabulary and merges that were named apart.
    std::uint64_t digest = 0;
    std::uint64_t symbols = 0;
    std::optional<std::uint32_t> delimiter;  ///< If the documents have one.
  };

  std::string command;
  std::map<std::string, Value> options;
  /// Only the first are stored, to keep the file small.
  std::vector<InputRecord> inputs;
  std::uint64_t sentences = 0;
  std::uint64_t tokens = 0;
  std::uint64_t replaced = 0;
  /// By suffix: ".bin" and ".idx", only ".bin" for a flat file, or "" for a raw text.
  std::map<std::string, Digest> files;
  std::optional<DictionaryRecord> dictionary;
  std::optional<TokenizerRecord> tokenizer;
  /// By --valid-fraction.
  bool held_out = false;

  bool is_flat() const { return files.contains(".bin") && !files.contains(".idx"); }
};

/// Relative to the dataset's directory.
std::string manifest_name(const std::string& stem);

std::string to_json(const Manifest& manifest);
Manifest parse_manifest(std::string_view json, const std::string& path);
/// The manifest of the dataset at `prefix`, if it has one.
std::optional<Manifest> read_manifest(const std::string& prefix);

}  // namespace lmprep
