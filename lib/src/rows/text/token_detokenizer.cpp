// A tokenizer's decoder treats the first and the last token of a text specially: it may drop the space that
// begins it, for example. So whatever needs the text of a part decodes that part beside others.
#include <algorithm>
#include <array>
#include <utility>

#include "base/utf8.hpp"
#include "rows/text/detokenizer.hpp"
#include "tokenizer/token_list.hpp"

namespace lmprep {
namespace {

class TokenDetokenizer : public Detokenizer {
 public:
  explicit TokenDetokenizer(std::shared_ptr<const LoadedTokenizer> tokenizer)
      : tokenizer_(std::move(tokenizer)), is_special_(tokenizer_->traits().size) {
    for (std::uint32_t id = 0; id < is_special_.size(); ++id)
      is_special_[id] = tokenizer_->is_special(id) ? 1 : 0;
  }

  std::uint64_t symbols() const override { return tokenizer_->traits().size; }
  bool can_mark() const override { return true; }

  void append(Ids ids, std::string& out) const override { tokenizer_->decode(ids, out); }

  void append_marked(Ids ids, Mask mask, TextBatch& out) const override {
    std::size_t previous = 0;
    std::string scratch;
    for (std::size_t begin = 0; begin < ids.size();) {
      const std::size_t end = end_of_run(ids, mask, begin);
      const std::string_view text =
          text_after(ids.subspan(previous, end - previous), begin - previous, scratch);
      const bool is_trained = mask[begin] != 0;
      if (is_trained && (begin == 0 || mask[begin - 1] == 0)) out.begin_trained();
      out.bytes() += text;
      // A decoder may drop special tokens.
      if (text.empty() && is_special_[ids[begin]] != 0) out.bytes() += tokenizer_->token_of(ids[begin]);
      if (is_trained) out.end_trained();

      previous = begin;
      begin = end;
    }
  }

  Spellings spellings(const ParallelFor& parallel_for) const override {
    const Neighbour neighbour = choose_neighbour();
    Spellings all(symbols());
    const Slices slices{all.size(), 8192};
    parallel_for(slices.count(), [&](std::size_t slice) {
      for (std::size_t id = slices.begin(slice); id < slices.end(slice); ++id)
        all[id] = spell(static_cast<std::uint32_t>(id), neighbour);
    });
    return all;
  }

 private:
  /// An ordinary token, between two of which each other is decoded, and its text on either side.
  struct Neighbour {
    std::uint32_t id = 0;
    std::string before = {};
    std::string after = {};
  };

  std::string decoded(Ids ids) const {
    std::string text;
    tokenizer_->decode(ids, text);
    return text;
  }

  /// The text of what follows the first `before` ids. It is decoded after the last few of them, whose own
  /// text is then taken off. They will not do if they have no text, or begin within a character.
  std::string_view text_after(Ids ids, std::size_t before, std::string& scratch) const {
    const auto decode = [&](Ids part) -> std::string_view {
      scratch.clear();
      append(part, scratch);
      return scratch;
    };
    if (before == 0) return decode(ids);
    std::size_t first = before;
    std::string context;
    for (std::size_t step = 1; first != 0 && (context.empty() || context.starts_with("\uFFFD")); step *= 2) {
      first -= std::min(step, first);
      context = decode(ids.subspan(first, before - first));
    }
    const std::string_view both = decode(ids.subspan(first));
    return both.starts_with(context) ? both.substr(context.size()) : decode(ids.subspan(before));
  }

  /// A run is a special token, or others that have one value in the mask.
  std::size_t end_of_run(Ids ids, Mask mask, std::size_t begin) const {
    std::size_t end = begin + 1;
    if (is_special_[ids[begin]] != 0) return end;
    while (end < ids.size() && mask[end] == mask[begin] && is_special_[ids[end]] == 0) ++end;
    return end;
  }

  bool is_ordinary(std::uint32_t id) const {
    const std::string text = decoded(std::array{id});
    const bool is_whole = is_utf8(text) && text.find("\uFFFD") == std::string::npos;
    return !tokenizer_->is_special(id) && !text.empty() && is_whole;
  }

  Neighbour choose_neighbour() const {
    std::uint32_t id = tokenizer_->id_of("a").value_or(0);
    while (id + 1 < symbols() && !is_ordinary(id)) ++id;
    const std::string once = decoded(std::array{id});
    const std::string twice = decoded(std::array{id, id});
    return {id, once, twice.substr(std::min(once.size(), twice.size()))};
  }

  std::string spell(std::uint32_t id, const Neighbour& neighbour) const {
    if (tokenizer_->is_special(id)) return " ";
    std::string text = decoded(std::array{neighbour.id, id, neighbour.id});
    if (text.starts_with(neighbour.before)) text.erase(0, neighbour.before.size());
    if (text.ends_with(neighbour.after)) text.resize(text.size() - neighbour.after.size());
    if (text != "\uFFFD") return text;
    const std::optional<char> byte = byte_of_token(tokenizer_->token_of(id));
    return byte ? std::string(1, *byte) : text;
  }

  std::shared_ptr<const LoadedTokenizer> tokenizer_;
  std::vector<std::uint8_t> is_special_;  ///< By id.
};

}  // namespace

std::unique_ptr<Detokenizer> make_token_detokenizer(std::shared_ptr<const LoadedTokenizer> tokenizer) {
  return std::make_unique<TokenDetokenizer>(std::move(tokenizer));
}

}  // namespace lmprep
