#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/buffer.hpp"
#include "io/input.hpp"
#include "text/encoding.hpp"

namespace lmprep {

/// The lines of a dictionary or a word list as UTF-8, whatever it was saved as. It reads a block at a time,
/// so that a corpus which is given by mistake is refused at its first bad row.
class DictionaryRows {
 public:
  struct Row {
    std::string_view text;
    std::string_view ending;  ///< LF, CRLF, CR, or empty at the end of the file.
  };

  /// `as_fairseq` keeps a UTF-8 mark. Throws if the file's start shows that it is not text.
  DictionaryRows(const InputFile& file, bool as_fairseq, std::stop_token stop);
  /// `text` must outlive this. Messages call it `path`.
  DictionaryRows(std::string_view text, std::string path, std::stop_token stop);

  /// Valid until the next call. Nothing at the end.
  std::optional<Row> next();

  const std::string& path() const { return path_; }
  /// Of the latest row, from 1.
  std::uint64_t line() const { return line_; }
  /// The first few KiB, which tell what kind of file this is.
  std::string_view head() const { return head_; }

 private:
  void read_more();

  std::string path_;
  std::stop_token stop_;
  std::optional<BufferedStream> stream_;  ///< Nothing once it has ended.
  std::optional<Transcoder> transcoder_;
  std::uint64_t bytes_read_ = 0;
  Buffer<char> buffer_;
  std::string_view rest_;
  std::string head_;
  std::uint64_t line_ = 0;
};

}  // namespace lmprep
