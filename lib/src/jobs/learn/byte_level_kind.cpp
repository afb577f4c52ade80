// The BPE of `tokenizers`' BpeTrainer behind a ByteLevel pre-tokenizer, with all 256 bytes in its alphabet.
#include <algorithm>
#include <array>

#include "io/os.hpp"
#include "jobs/learn/model_kind.hpp"
#include "jobs/learn/tokenizer_folder.hpp"
#include "tokenizer/files/readers.hpp"

namespace lmprep {
namespace {

/// As in that trainer, a special token in the text is not cut out.
class PatternCutter : public PieceCutter {
 public:
  PatternCutter(const Normalizers& normalizers, const SplitterChain& splitters, EncoderOptions options)
      : normalizers_(normalizers), splitters_(splitters), options_(std::move(options)) {}

  const PieceStarts& cut(MarkedText& texts) override {
    normalize_texts(normalizers_, texts, pieces_.spare_text, options_);
    splitters_.split(texts, pieces_, options_);
    return pieces_.starts;
  }

 private:
  const Normalizers& normalizers_;
  const SplitterChain& splitters_;
  EncoderOptions options_;
  Pieces pieces_;
};

class ByteAlphabet : public Alphabet {
 public:
  /// The bytes are numbered in the order of their spellings.
  explicit ByteAlphabet(Symbols& symbols) {
    std::map<std::string, unsigned> spellings;
    for (unsigned byte = 0; byte < by_byte_.size(); ++byte) {
      std::string spelling;
      append_spelling(std::string(1, static_cast<char>(byte)), spelling);
      spellings[spelling] = byte;
    }
    for (const auto& [spelling, byte] : spellings) by_byte_[byte] = symbols.intern(spelling);
  }

  void spell(std::string_view piece, std::vector<Symbol>& out) override {
    for (const unsigned char byte : piece) out.push_back(by_byte_[byte]);
  }

 private:
  std::array<Symbol, 256> by_byte_{};
};

/// The tokenizer before any merge. It is read from the text that is written, so the pieces that are learned
/// from are those that the new tokenizer will see.
Blueprint read_back_outline(const TokenizerOutline& outline, const std::string& like) {
  TokenizerOutline steps = outline;
  steps.special_tokens.clear();
  Symbols symbols;
  const ByteAlphabet alphabet(symbols);
  return read_json_tokenizer({like, write_tokenizer_json(steps, symbols, {})});
}

class ByteLevelKind : public ModelKind {
 public:
  ByteLevelKind(const LearnBpeOptions& options, const Warn& warn)
      : outline_(outline_tokenizer(options.like, options.special_tokens, warn)),
        parts_(read_back_outline(outline_, options.like)),
        splitters_(parts_.splits) {
    traits_ = {.directory = options.output,
               .files = {"tokenizer.json", "tokenizer_config.json"},
               .digest = outline_.digest};
  }

  std::unique_ptr<PieceCutter> make_cutter(const EncoderOptions& options) const override {
    return std::make_unique<PatternCutter>(parts_.normalizers, splitters_, options);
  }

  std::unique_ptr<Alphabet> make_alphabet(Symbols& symbols) const override {
    for (const AddedToken& token : outline_.special_tokens) symbols.intern(token.content);
    return std::make_unique<ByteAlphabet>(symbols);
  }

  std::vector<std::string> write(const Symbols& symbols, std::span<const SymbolPair> merges) const override {
    return {write_tokenizer_json(outline_, symbols, merges), write_tokenizer_config(outline_)};
  }

 private:
  TokenizerOutline outline_;
  Blueprint parts_;
  SplitterChain splitters_;
};

}  // namespace

std::unique_ptr<ModelKind> make_byte_level_kind(const LearnBpeOptions& options, const Warn& warn) {
  const bool names_file =
      !os::is_directory(options.output) &&
      (os::exists(options.output) || options.output.ends_with(".json") || options.output == "-");
  require(!names_file, "a byte-level BPE is a folder, so --output takes a folder's name, such as tokenizer");
  return std::make_unique<ByteLevelKind>(options, warn);
}

}  // namespace lmprep
