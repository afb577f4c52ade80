#include "scan/subword_rewriter.hpp"

#include "text/cleaner.hpp"
#include "text/line_reader.hpp"

namespace lmprep {

SubwordRewriter::SubwordRewriter(const LoadedTokenizer& tokenizer, EncoderOptions options)
    : family_(tokenizer.traits().family) {
  options.finds_special_tokens = false;
  encoder_ = tokenizer.make_encoder(options);
}

std::optional<std::size_t> SubwordRewriter::rewrite(Buffer<char>& buffer, std::size_t& begin) {
  const std::string_view text = bytes_of(buffer).substr(begin);
  require_utf8(text);
  lines_.clear();
  LineReader reader(text);
  while (!reader.done()) {
    const std::string_view line = reader.next();
    if (family_ == LoadedTokenizer::Family::byte_level_bpe) {
      lines_.add(trim_end(trim_start(line)));
    } else {
      const auto start = static_cast<std::size_t>(line.data() - text.data());
      const bool ends_in_cr = text.substr(start + line.size()).starts_with('\r');
      lines_.add(text.substr(start, line.size() + (ends_in_cr ? 1 : 0)));  // spm_encode knows no CRLF
    }
  }
  buffer.clear();
  begin = 0;
  encoder_->spell(lines_, buffer);
  return reader.first_lone_cr();
}

bool has_dictionary_ids(const LoadedTokenizer& tokenizer, bool dictionary_is_supplied) {
  const bool same_specials = tokenizer.id_of("<s>") == 0U && tokenizer.id_of("<pad>") == 1U &&
                             tokenizer.id_of("</s>") == 2U && tokenizer.id_of("<unk>") == 3U;
  return tokenizer.traits().family == LoadedTokenizer::Family::byte_level_bpe && same_specials &&
         (dictionary_is_supplied || tokenizer.id_of("madeupword0000"));
}

}  // namespace lmprep
