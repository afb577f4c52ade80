// The text of a dictionary or a word list as UTF-8, whatever it was saved as.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/bytes.hpp"
#include "io/chunk_reader.hpp"
#include "io/input.hpp"

namespace lmprep {

/// The longest word, with room for its count.
inline constexpr std::size_t kLongestRow = 16 * kMiB + kKiB;
inline constexpr std::string_view kRowTooLong = "the row is longer than the limit of 16 MiB";

/// Chunks of whole rows. A chunk that is overlong ends in a row past kLongestRow.
class DictionaryText : public ChunkReader {
 public:
  /// `as_fairseq` keeps a UTF-8 mark. Throws if the file's start shows that it is not text.
  DictionaryText(const InputFile& file, bool as_fairseq, std::stop_token stop);
  /// `text` must outlive this. Messages call it `path`.
  DictionaryText(std::string_view text, std::string path, std::stop_token stop);

  bool claim(TextChunk& chunk) override;
  void load(TextChunk& chunk) const override;

  const std::string& path() const { return path_; }
  /// The first few KiB, which tell what kind of file this is.
  std::string_view head() const { return head_; }

 private:
  std::string path_;
  std::stop_token stop_;
  std::string encoding_;
  std::string head_;
  std::unique_ptr<ChunkReader> chunks_;
  std::uint64_t streamed_bytes_ = 0;
};

/// The same text, a row at a time.
class DictionaryRows {
 public:
  struct Row {
    std::string_view text;
    std::string_view ending;  ///< LF, CRLF, CR, or empty at the end of the file.
  };

  explicit DictionaryRows(DictionaryText text) : text_(std::move(text)) {}

  /// Valid until the next call. Nothing at the end.
  std::optional<Row> next();

  const std::string& path() const { return text_.path(); }
  std::string_view head() const { return text_.head(); }
  /// Of the latest row, from 1.
  std::uint64_t line() const { return line_; }

 private:
  DictionaryText text_;
  TextChunk chunk_;
  std::string_view rest_;
  std::uint64_t line_ = 0;
};

}  // namespace lmprep
