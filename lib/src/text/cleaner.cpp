#include "text/cleaner.hpp"

#include <fmt/core.h>
#include <unicode/brkiter.h>
#include <unicode/casemap.h>
#include <unicode/utext.h>

#include "base/bytes.hpp"
#include "base/utf8.hpp"
#include "text/icu.hpp"
#include "text/json_record.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kAllValid = std::string_view::npos;

}  // namespace

// A CR before an LF changes no id, and stays so that a raw copy differs only where it must.
void blank_lone_crs(std::span<char> text) {
  const std::string_view view = bytes_of(text);
  for (std::size_t at = view.find('\r'); at != std::string_view::npos; at = view.find('\r', at + 1)) {
    if (!view.substr(at).starts_with("\r\n")) text[at] = ' ';
  }
}

/// Puts spaces at Unicode word boundaries. It takes each space-separated run alone, so that the
/// result cannot depend on where chunks are cut.
class Cleaner::Segmenter {
 public:
  Segmenter() {
    UErrorCode status = U_ZERO_ERROR;
    words_.reset(icu::BreakIterator::createWordInstance(icu::Locale::getRoot(), status));
    check_icu(status);
    // Until an iterator has met the CJK dictionary, it breaks differently after marks such as U+30FC.
    Buffer<char> discarded;
    segment("日本", discarded);
  }

  void segment(std::string_view text, Buffer<char>& out) {
    const auto is_alphanumeric = [](char c) {
      return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || (c >= '0' && c <= '9');
    };
    const char* copied = text.data();
    for (std::string_view run; !(run = take_word(text)).empty();) {
      if (run.size() == 1 || std::ranges::all_of(run, is_alphanumeric)) continue;
      UErrorCode status = U_ZERO_ERROR;
      UText* wrapped =
          utext_openUTF8(run_.getAlias(), run.data(), static_cast<std::int64_t>(run.size()), &status);
      if (run_.isNull() != 0) run_.adoptInstead(wrapped);
      words_->setText(wrapped, status);
      check_icu(status);
      for (std::int32_t at = words_->next(); at > 0 && static_cast<std::size_t>(at) < run.size();
           at = words_->next()) {
        out.append({copied, run.data() + at});
        out.push_back(' ');
        copied = run.data() + at;
      }
    }
    out.append({copied, text.data()});
  }

 private:
  icu::LocalUTextPointer run_;
  std::unique_ptr<icu::BreakIterator> words_;
};

std::uint64_t Repairs::original_line(std::uint64_t line) const {
  for (const std::uint32_t dropped : dropped_lines) line += dropped <= line ? 1 : 0;
  return line;
}

void Repairs::add_later(const std::vector<std::uint32_t>& lines) {
  if (lines.empty()) return;
  first_line = std::min(count != 0 ? first_line : UINT64_MAX, original_line(lines[0]));
  count += lines.size();
}

Error invalid_text_error(std::string_view text, std::size_t offset, const Encoding& encoding) {
  const std::string& name = encoding.name.empty() ? encoding.converted_from : encoding.name;
  const std::string cause =
      name.empty()
          ? fmt::format("invalid UTF-8 (byte 0x{:02X}); if the file is Latin-1, pass --encoding latin1",
                        text[offset] & 0xFF)
          : fmt::format("invalid {}; check --encoding", name);
  return {ErrorKind::data, cause + ", or go on with --errors replace", "", line_at(text, offset)};
}

void require_utf8(std::string_view text) {
  if (!is_utf8(text)) throw invalid_text_error(text, find_invalid_utf8(text), {});
}

std::size_t append_mended(std::string_view text, Buffer<char>& out) {
  std::size_t replaced = 0;
  for (std::size_t invalid = 0; (invalid = find_invalid_utf8(text)) != kAllValid; ++replaced) {
    out.append(text.substr(0, invalid));
    out.append(std::string_view("\uFFFD"));
    text.remove_prefix(invalid + first_code_point(text.substr(invalid)).size);
  }
  out.append(text);
  return replaced;
}

Cleaner::Cleaner(TextOptions options) : options_(std::move(options)) {
  if (options_.normalize != Normalization::none)
    normalizer_.emplace(options_.normalize, Normalizer::Repertoire::all);
  if (options_.segment == Segmentation::words) segmenter_ = std::make_unique<Segmenter>();
}

Cleaner::~Cleaner() = default;

void Cleaner::clean(Buffer<char>& buffer, std::size_t& begin, const Encoding& encoding, Repairs& repairs) {
  const auto text = [&] { return bytes_of(buffer).substr(begin); };
  const auto adopt_output = [&] {
    std::swap(buffer, out_);
    begin = 0;
    out_.clear();
  };
  out_.clear();
  if (!encoding.name.empty()) {
    transcode(text(), encoding.name);
    adopt_output();
  }
  if (options_.line_ends == LineEnds::lf) blank_lone_crs(std::span(buffer).subspan(begin));

  const bool rewrites = normalizer_ || options_.lowercase || segmenter_;
  const bool converted = !encoding.name.empty() || !encoding.converted_from.empty();
  if (!rewrites && !converted && options_.errors == InvalidText::strict) return;
  if (!is_utf8(text())) {
    const std::size_t invalid = find_invalid_utf8(text());
    if (options_.errors == InvalidText::strict) throw invalid_text_error(text(), invalid, encoding);
    repairs.first_line = line_at(text(), invalid);
    if (options_.errors == InvalidText::replace) {
      replace_invalid(text(), repairs);
    } else {
      skip_invalid(text(), repairs);
    }
    adopt_output();
  }
  if (normalizer_) {
    normalizer_->append(text(), out_);
    adopt_output();
  }
  if (options_.lowercase) {
    lowercase(text());
    adopt_output();
  }
  if (segmenter_) {
    segmenter_->segment(text(), out_);
    adopt_output();
  }
}

void Cleaner::transcode(std::string_view text, const std::string& encoding) {
  if (encoding != transcoder_name_) transcoder_ = std::make_unique<Transcoder>(encoding);
  transcoder_name_ = encoding;
  transcoder_->convert(text, true, out_);
}

void Cleaner::replace_invalid(std::string_view text, Repairs& repairs) {
  repairs.count += append_mended(text, out_);
}

void Cleaner::skip_invalid(std::string_view text, Repairs& repairs) {
  for (std::uint32_t line = 1; !text.empty(); ++line) {
    const char* begin = text.data();
    if (!is_utf8(take_line(text))) {
      repairs.dropped_lines.push_back(line);
      continue;
    }
    // A lone CR and the LF of a blank line must not meet across a dropped line.
    if (*begin == '\n' && !out_.empty() && out_.back() == '\r') out_.push_back('\n');
    out_.append({begin, text.data()});
  }
  repairs.count = repairs.dropped_lines.size();
}

void Cleaner::lowercase(std::string_view text) {
  BufferSink sink(out_);
  UErrorCode status = U_ZERO_ERROR;
  icu::CaseMap::utf8ToLower("", 0, piece_of(text), sink, nullptr, status);  // "": no language's exceptions
  check_icu(status);
}

}  // namespace lmprep
