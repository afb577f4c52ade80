// Chats for tokenize(). The library has no template engine, so the caller turns each record into text. The
// Python package does that with Jinja2.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace lmprep {

/// What a renderer is told of the job's tokenizer.
struct ChatTokenizer {
  std::string path;  ///< Of its file or folder. Empty for a vocabulary and merges.
  std::vector<std::string> special_tokens = {};
  std::string bos = {};  ///< Empty if there is none.
  std::string eos = {};
  std::vector<std::uint32_t> special_ids = {};  ///< Of `special_tokens`.
};

struct RenderedChat {
  /// The bytes [begin, end) of the text.
  struct Span {
    std::size_t begin = 0;
    std::size_t end = 0;
  };

  /// UTF-8, with every special token spelled out.
  std::string text = {};
  /// In order, and not overlapping. Each token that overlaps one is trained on.
  std::vector<Span> trained = {};
  /// If set, the tokens from the first that differs from this text's are trained on instead.
  std::optional<std::string> prompt = {};
  /// The invalid sequences that became U+FFFD.
  std::size_t replaced = 0;
  /// Unless empty, why the record is invalid. The job adds its file and line, or skips it.
  std::string fault = {};
  /// Strings of tokens that come from the record and not from the template, in order and not overlapping.
  /// They are encoded as ordinary text, unless `special_strings` is `ids`. They also hold for the part of
  /// `prompt` that equals the text.
  std::vector<Span> literal = {};
};

/// It serves one job. An exception from any function ends that job, and nothing is published.
class ChatRenderer {
 public:
  virtual ~ChatRenderer() = default;

  /// The keys or columns that it reads. The first names the dataset. A record may lack any of them.
  virtual std::vector<std::string> keys() const = 0;
  /// Before the first record. Returns what tells its templates from others, for the manifest.
  virtual std::string begin(const ChatTokenizer& tokenizer) = 0;
  /// Gives one result for each record, which is unchecked JSON. Several threads may call it at once.
  /// A table's value that JSON has no form for, such as a date, comes as `{"lmprep:opaque":null}`.
  virtual std::vector<RenderedChat> render(std::span<const std::string_view> records) = 0;
  /// After the last record.
  virtual std::vector<std::string> warnings() = 0;
};

}  // namespace lmprep
