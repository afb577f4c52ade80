#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dataset/tags/row_tag.hpp"

namespace lmprep {

/// Some consecutive rows of a dataset as text. A row has a text for each side of a pair, or for each sequence
/// of a document, and so may have none.
class TextBatch {
 public:
  /// Bytes of one text, counted from its start.
  struct Span {
    std::size_t begin = 0;
    std::size_t end = 0;
  };

  struct Text {
    /// A tokenizer's ids may end within a character, so this need not be UTF-8.
    std::string_view bytes;
    /// What is trained on, in order, if that was asked for.
    std::span<const Span> trained;

    /// Calls `visit(bytes, is_trained)` for each part in turn. A part may be empty.
    template <class Visit>
    void for_each_part(Visit visit) const {
      std::size_t done = 0;
      for (const Span& span : trained) {
        visit(bytes.substr(done, span.begin - done), false);
        visit(bytes.substr(span.begin, span.end - span.begin), true);
        done = span.end;
      }
      visit(bytes.substr(done), false);
    }
  };

  std::size_t rows() const { return first_texts_.size() - 1; }
  std::size_t texts_in(std::size_t row) const { return first_texts_[row + 1] - first_texts_[row]; }
  Text text(std::size_t row, std::size_t number) const {
    const Start& start = starts_[first_texts_[row] + number];
    const Start& next = starts_[first_texts_[row] + number + 1];
    return {std::string_view(bytes_).substr(start.byte, next.byte - start.byte),
            std::span(spans_).subspan(start.span, next.span - start.span)};
  }

  /// If tags were asked for. A pair has that of its first side.
  RowTag tag(std::size_t row) const {
    const KeptTag& kept = tags_[row];
    return {files_[kept.file], kept.line,
            std::string_view(metadata_).substr(kept.metadata.begin, kept.metadata.end - kept.metadata.begin)};
  }

  /// The open text is whatever has been appended to this since end_text().
  std::string& bytes() { return bytes_; }
  void begin_trained() { spans_.push_back({open_size(), open_size()}); }
  void end_trained() { spans_.back().end = open_size(); }
  void end_text() { starts_.push_back({bytes_.size(), spans_.size()}); }
  void end_row() { first_texts_.push_back(starts_.size() - 1); }
  void add_tag(const RowTag& tag) {
    if (files_.empty() || files_.back() != tag.file) files_.emplace_back(tag.file);
    tags_.push_back(
        {files_.size() - 1, tag.line, {metadata_.size(), metadata_.size() + tag.metadata.size()}});
    metadata_ += tag.metadata;
  }

  void clear() {
    tags_.clear();
    files_.clear();
    metadata_.clear();
    bytes_.clear();
    spans_.clear();
    starts_.resize(1);
    first_texts_.resize(1);
  }

 private:
  struct Start {
    std::size_t byte = 0;
    std::size_t span = 0;
  };

  struct KeptTag {
    std::size_t file = 0;
    std::uint64_t line = 0;
    Span metadata;
  };

  std::size_t open_size() const { return bytes_.size() - starts_.back().byte; }

  std::string bytes_;
  std::vector<Span> spans_;
  /// Of each text, and then of the open one.
  std::vector<Start> starts_ = {Start{0, 0}};
  /// Of each row, and then of the open one.
  std::vector<std::size_t> first_texts_ = {0};
  std::vector<KeptTag> tags_;
  std::vector<std::string> files_;
  std::string metadata_;
};

}  // namespace lmprep
