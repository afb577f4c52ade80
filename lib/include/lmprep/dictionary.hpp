// fairseq's dictionary, for turning single lines into ids and back.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "lmprep/error.hpp"

namespace lmprep {

class Vocabulary;

/// It never changes, so any number of threads may use it. Copies are cheap and share the words.
class Dictionary {
 public:
  static constexpr std::int64_t kBos = 0;
  static constexpr std::int64_t kPad = 1;
  static constexpr std::int64_t kEos = 2;
  static constexpr std::int64_t kUnk = 3;

  /// `task` matters for the few of fairseq's tasks that add special symbols which no file lists.
  static Dictionary load(const std::string& path, const std::string& task = {},
                         const std::stop_token& stop = {});
  /// From a file's content.
  static Dictionary parse(std::string_view text, const std::string& task = {});

  /// What parse() makes this dictionary from.
  std::string text() const;
  const std::string& task() const { return task_; }

  /// The special symbols included.
  std::size_t size() const;
  std::optional<std::int64_t> find(std::string_view word) const;
  /// Valid while this or a copy lives. Throws for an id out of range, as do count() and decode().
  std::string_view word(std::int64_t id) const;
  std::int64_t count(std::int64_t id) const;

  /// The ids that preprocess() gives this line, which must be UTF-8. Line ends in it count as spaces.
  std::vector<std::int64_t> encode(std::string_view line, bool append_eos = true) const;
  /// The words with spaces between them, without a final `</s>`.
  std::string decode(std::span<const std::int64_t> ids) const;

  /// Whether the two have the same symbols with the same ids. Counts may differ.
  bool operator==(const Dictionary& other) const;

 private:
  friend class Writer;

  Dictionary(std::string_view text, const std::string& path, std::string task, const std::stop_token& stop);

  std::uint32_t checked(std::int64_t id) const;

  std::string task_;
  std::shared_ptr<const Vocabulary> vocabulary_;
};

}  // namespace lmprep
