// subword-nmt's BPE: words of code points, the last of which carries `</w>`.
#include "base/utf8.hpp"
#include "io/os.hpp"
#include "io/path.hpp"
#include "jobs/learn/model_kind.hpp"
#include "tokenizer/codes/words.hpp"

namespace lmprep {
namespace {

class WordCutter : public PieceCutter {
 public:
  explicit WordCutter(Kernel kernel) : kernel_(kernel) {}

  const PieceStarts& cut(MarkedText& texts) override {
    cut_before_separators(kernel_, texts, starts_);
    return starts_;
  }

 private:
  Kernel kernel_;
  PieceStarts starts_;
};

class CharacterAlphabet : public Alphabet {
 public:
  explicit CharacterAlphabet(Symbols& symbols) : symbols_(symbols) {}

  void spell(std::string_view word, std::vector<Symbol>& out) override {
    while (!word.empty()) {
      const CodePoint character = first_code_point(word);
      const bool is_last = character.size == word.size();
      const std::size_t index = 2 * character.value + (is_last ? 1 : 0);
      if (index >= known_.size()) known_.resize(index + 1);
      if (!known_[index])
        known_[index] =
            symbols_.intern(std::string(word, 0, character.size).append(is_last ? kEndOfWord : ""));
      out.push_back(*known_[index]);
      word.remove_prefix(character.size);
    }
  }

 private:
  Symbols& symbols_;
  /// Two for each code point: within a word, and at its end.
  std::vector<std::optional<Symbol>> known_;
};

class CodesKind : public ModelKind {
 public:
  explicit CodesKind(const std::string& path) {
    traits_ = {.ties = Ties::greatest_texts,
               .least_count = 2,
               .separators = kCodesSeparators,
               .added_width = kEndOfWord.size(),
               .directory = directory_of(path),
               .files = {file_name_of(path)}};
  }

  std::unique_ptr<PieceCutter> make_cutter(const EncoderOptions& options) const override {
    return std::make_unique<WordCutter>(options.kernel);
  }

  std::unique_ptr<Alphabet> make_alphabet(Symbols& symbols) const override {
    return std::make_unique<CharacterAlphabet>(symbols);
  }

  std::vector<std::string> write(const Symbols& symbols, std::span<const SymbolPair> merges) const override {
    std::string codes = "#version: 0.2\n";
    for (const SymbolPair& merge : merges)
      codes.append(symbols.text(merge.left)).append(" ").append(symbols.text(merge.right)).append("\n");
    return {std::move(codes)};
  }
};

}  // namespace

std::unique_ptr<ModelKind> make_codes_kind(const LearnBpeOptions& options) {
  require(options.special_tokens.empty(), "codes have no special tokens; drop --special-tokens");
  require(options.like.empty(), "codes always split at spaces; drop --like");
  const std::optional<os::Status> present = os::status(options.output);
  const std::string name = file_name_of(options.output);
  require(!name.empty() && !name.starts_with('.') && name != "-" &&
              (!present || present->type == os::FileType::regular),
          "codes are one file, so --output takes a file's name, such as data/codes");
  return std::make_unique<CodesKind>(options.output);
}

}  // namespace lmprep
