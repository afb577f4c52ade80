// Tokenizers as subword models. subword_codes.cpp has the other kind.
#include "scan/subword_model.hpp"

#include "io/os.hpp"
#include "scan/word_encoder.hpp"
#include "text/cleaner.hpp"
#include "text/line_reader.hpp"
#include "tokenizer/codes/codes.hpp"

namespace lmprep {
namespace {

/// Spells each line as subwords, and passes those on to an encoder of words.
class SubwordEncoder : public ChunkEncoder {
 public:
  SubwordEncoder(const LoadedTokenizer& tokenizer, const WordTarget& target, const EncoderOptions& options)
      : kind_(tokenizer.traits().kind),
        subwords_(tokenizer.make_encoder(options)),
        words_(target.table, options.kernel, options.cache_bytes, target.final_ids) {}

  void encode(TextChunk& chunk, EncodedChunk& out) override {
    const ChunkLines own_lines = read_lines(chunk.text());
    chunk.buffer.clear();
    chunk.begin = 0;
    subwords_->spell(lines_, chunk.buffer);
    out.text_bytes = chunk.text().size();
    words_.encode(chunk, out);
    if (own_lines.first_lone_cr) out.lines.first_lone_cr = own_lines.first_lone_cr;
    out.lines.endings = own_lines.endings;
  }

  void finish() override { words_.finish(); }

 private:
  ChunkLines read_lines(std::string_view text) {
    require_utf8(text);
    lines_.clear();
    LineReader reader(text);
    while (!reader.done()) {
      const std::string_view line = reader.next();
      if (kind_ == LoadedTokenizer::Kind::byte_level_bpe) {
        lines_.add(trim_end(trim_start(line)));
      } else {
        const auto start = static_cast<std::size_t>(line.data() - text.data());
        const bool ends_in_cr = text.substr(start + line.size()).starts_with('\r');
        lines_.add(text.substr(start, line.size() + (ends_in_cr ? 1 : 0)));  // spm_encode knows no CRLF
      }
    }
    return ChunkLines::of(text, reader.count(), reader.first_lone_cr());
  }

  LoadedTokenizer::Kind kind_;
  std::unique_ptr<TextEncoder> subwords_;
  WordEncoder words_;
  MarkedText lines_;
};

class TokenizerModel : public SubwordModel {
 public:
  explicit TokenizerModel(std::unique_ptr<LoadedTokenizer> tokenizer) : tokenizer_(std::move(tokenizer)) {
    const LoadedTokenizer::Traits& own = tokenizer_->traits();
    traits_ = {.digest = own.digest,
               .warnings = own.warnings,
               .only_lf_ends_lines = own.kind == LoadedTokenizer::Kind::sentencepiece};
  }

  const LoadedTokenizer* tokenizer() const override { return tokenizer_.get(); }

  ScanRequest::MakeEncoder encoders(const WordTarget& target, const EncoderOptions& options) const override {
    tokenizer_->traits().require_settled_ids();
    return [this, target, options](const std::stop_token& stop) {
      EncoderOptions own = options;
      own.finds_special_tokens = false;
      own.stop = stop;
      return std::make_unique<SubwordEncoder>(*tokenizer_, target, own);
    };
  }

 private:
  std::unique_ptr<LoadedTokenizer> tokenizer_;
};

}  // namespace

std::unique_ptr<SubwordModel> load_subword_model(const std::string& name) {
  if (os::exists(name) && !os::is_directory(name)) {
    const ModelFile file = read_model_file(name);
    if (is_codes_file(file.content)) return make_codes_model(file);
  }
  return std::make_unique<TokenizerModel>(load_tokenizer(name, {}, SentencePieceFolder::as_its_file));
}

bool has_dictionary_ids(const LoadedTokenizer& tokenizer, bool dictionary_is_supplied) {
  const bool same_specials = tokenizer.id_of("<s>") == 0U && tokenizer.id_of("<pad>") == 1U &&
                             tokenizer.id_of("</s>") == 2U && tokenizer.id_of("<unk>") == 3U;
  return tokenizer.traits().kind == LoadedTokenizer::Kind::byte_level_bpe && same_specials &&
         (dictionary_is_supplied || tokenizer.id_of("madeupword0000"));
}

}  // namespace lmprep
