#include "tokenizer/bpe_tokenizer.hpp"

#include <map>

#include "lmprep/error.hpp"
#include "text/normalizer.hpp"
#include "tokenizer/added_tokens.hpp"
#include "tokenizer/piece_cache.hpp"

namespace lmprep {
namespace {

/// A model's splitting steps: first those that a scanner covers, then the rest.
class PieceSplitter {
 public:
  explicit PieceSplitter(std::span<const SplitStep> steps) {
    // These patterns match all of any text, so there are no gaps to remove.
    const auto take = [&](std::initializer_list<std::string_view> patterns, PiecePattern scanned) {
      const auto is = [](std::string_view pattern, const SplitStep& step) {
        return step.pattern == pattern &&
               (step.removes == PieceRegex::Removes::nothing ||
                (step.removes == PieceRegex::Removes::gaps && pattern != kDigitRegex));
      };
      if (scanned_ || std::mismatch(patterns.begin(), patterns.end(), steps.begin(), steps.end(), is).first !=
                          patterns.end())
        return;
      scanned_ = scanned;
      steps = steps.subspan(patterns.size());
    };
    take({kGpt2Regex}, PiecePattern::gpt2);
    take({kDigitRegex, kGpt2Regex}, PiecePattern::gpt2_single_digits);
    take({kCl100kRegex}, PiecePattern::cl100k);
    take({kCl100kSingleDigitsRegex}, PiecePattern::cl100k_single_digits);
    for (const SplitStep& step : steps) regexes_.emplace_back(step.pattern, step.removes);
  }

  void split(Kernel kernel, MarkedText& text, PieceStarts& starts) const {
    scanned_ ? scan_pieces(kernel, *scanned_, text, starts) : split_at_marks(text, starts);
    for (const PieceRegex& regex : regexes_) regex.split(text, starts);
  }

 private:
  std::optional<PiecePattern> scanned_;
  std::vector<PieceRegex> regexes_;
};

/// All that the workers share.
struct CompiledBpe {
  explicit CompiledBpe(BpeModel parsed) : model(std::move(parsed)), table(model), splitter(model.splits) {
    for (const Normalization form : model.normalizations)
      normalizers.emplace_back(form, Normalizer::Repertoire::unicode_9);
  }

  /// Those that are sought before normalization, or after it.
  std::vector<AddedToken> added_tokens(bool normalized, bool with_special) const {
    std::vector<AddedToken> tokens = model.added_tokens;
    std::erase_if(tokens, [&](const AddedToken& token) {
      return token.normalized != normalized || (token.special && !with_special);
    });
    for (AddedToken& token : tokens) {
      for (const Normalizer& normalizer : std::span(normalizers).first(normalized ? normalizers.size() : 0)) {
        Buffer<char> content;
        normalizer.append(token.content, content);
        token.content = bytes_of(content);
      }
    }
    return tokens;
  }

  BpeModel model;
  MergeTable table;
  PieceSplitter splitter;
  std::vector<Normalizer> normalizers;
};

class BpeEncoder : public TextEncoder {
 public:
  BpeEncoder(const CompiledBpe& bpe, const EncoderOptions& options)
      : bpe_(bpe),
        kernel_(options.kernel),
        raw_tokens_(kernel_, bpe.added_tokens(false, options.finds_special_tokens)),
        normalized_tokens_(kernel_, bpe.added_tokens(true, options.finds_special_tokens)),
        cache_(bpe.model, bpe.table, kernel_, options.cache_bytes) {}

  void encode(MarkedText& texts, EncodedTexts& out) override {
    if (raw_tokens_.cut_out(texts, rewritten_)) std::swap(texts, rewritten_);
    for (const Normalizer& normalizer : bpe_.normalizers) normalize(normalizer, texts);
    if (normalized_tokens_.cut_out(texts, rewritten_)) std::swap(texts, rewritten_);
    if (bpe_.model.adds_prefix_space) add_prefix_spaces(texts);
    if (texts.bytes.size() > INT32_MAX - kMiB)
      throw Error(ErrorKind::data, "the text has grown past the limit of 2 GiB", "", 1);
    bpe_.splitter.split(kernel_, texts, starts_);
    cache_.encode(texts, starts_, out);
  }

  void spell(MarkedText& texts, Buffer<char>& out) override {
    constexpr std::size_t kLongestNumber = 7;
    encode(texts, encoded_);
    out.reserve(out.size() + (kLongestNumber + 1) * encoded_.ids.size() + encoded_.ends.size());
    char* end = out.end();
    for (std::size_t text = 0; text < encoded_.ends.size(); ++text) {
      for (const std::uint32_t id : encoded_.of(text)) {
        end = std::to_chars(end, end + kLongestNumber, id).ptr;
        *end++ = ' ';
      }
      if (!encoded_.of(text).empty()) --end;
      *end++ = '\n';
    }
    out.resize(static_cast<std::size_t>(end - out.data()));
  }

 private:
  /// `rewrite` appends what stands for a segment.
  template <class Rewrite>
  void rewrite_segments(MarkedText& texts, Rewrite rewrite) {
    rewritten_.clear();
    texts.for_each_segment([&](std::string_view segment, std::uint32_t mark) {
      rewrite(segment, rewritten_.bytes);
      rewritten_.add("", mark);
    });
    std::swap(texts, rewritten_);
  }

  void normalize(const Normalizer& normalizer, MarkedText& texts) {
    rewrite_segments(texts,
                     [&](std::string_view segment, Buffer<char>& out) { normalizer.append(segment, out); });
  }

  void add_prefix_spaces(MarkedText& texts) {
    rewrite_segments(texts, [](std::string_view segment, Buffer<char>& out) {
      if (!segment.empty() && !segment.starts_with(' ')) out.push_back(' ');
      out.append(segment);
    });
  }

  const CompiledBpe& bpe_;
  Kernel kernel_;
  AddedTokenFinder raw_tokens_;
  AddedTokenFinder normalized_tokens_;
  PieceCache cache_;
  MarkedText rewritten_;
  PieceStarts starts_;
  EncodedTexts encoded_;
};

class BpeTokenizer : public LoadedTokenizer {
 public:
  BpeTokenizer(BpeModel parsed, std::uint64_t digest) : bpe_(std::move(parsed)) {
    const BpeModel& model = bpe_.model;
    traits_ = {Family::byte_level_bpe, model.tokens.id_limit(), model.frame_before,
               model.frame_after,      default_delimiter(),     digest};
    for (const AddedToken& token : model.added_tokens) {
      added_contents_[token.id] = token.content;
      traits_.size = std::max(traits_.size, token.id + 1);
    }
    for (const auto* frame : {&model.frame_before, &model.frame_after}) {
      if (std::ranges::any_of(*frame, [&](std::uint32_t id) { return id >= traits_.size; }))
        throw Error(ErrorKind::data, "the post-processor adds an id that is not in the vocabulary");
    }
  }

  std::optional<std::uint32_t> id_of(std::string_view token) const override {
    return bpe_.model.id_of(token);
  }

  std::string token_of(std::uint32_t id) const override {
    const auto added = added_contents_.find(id);
    return std::string(added != added_contents_.end() ? added->second : bpe_.model.tokens.token(id));
  }

  std::unique_ptr<TextEncoder> make_encoder(const EncoderOptions& options) const override {
    return std::make_unique<BpeEncoder>(bpe_, options);
  }

  void decode(std::span<const std::uint32_t> ids, std::string& out) const override {
    for (const std::uint32_t id : ids) {
      if (const auto added = added_contents_.find(id); added != added_contents_.end()) {
        out += added->second;
      } else {
        append_spelled_bytes(bpe_.model.tokens.token(id), out);
      }
    }
  }

 private:
  // GPT-2's and RoBERTa's configurations name no token, but theirs are beyond doubt.
  std::optional<std::uint32_t> default_delimiter() const {
    const BpeModel& model = bpe_.model;
    if (!model.end_token.empty()) return model.id_of(model.end_token);
    if (model.frame_after.size() == 1) return model.frame_after[0];
    const auto specials = std::ranges::count(model.added_tokens, true, &AddedToken::special);
    if (specials != 1) return std::nullopt;
    const auto special = std::ranges::find(model.added_tokens, true, &AddedToken::special);
    return special->content == kEndOfTextToken ? std::optional(special->id) : std::nullopt;
  }

  CompiledBpe bpe_;
  std::map<std::uint32_t, std::string_view> added_contents_;
};

}  // namespace

std::unique_ptr<LoadedTokenizer> make_bpe_tokenizer(BpeModel model, std::uint64_t digest) {
  return std::make_unique<BpeTokenizer>(std::move(model), digest);
}

}  // namespace lmprep
