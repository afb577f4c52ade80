// Words about as spaCy's English rules cut them, since the filters' limits were tuned on those. A punctuation
// mark is a word of its own, and `don't` is two. spaCy's list of exceptions is left out, but for its
// commonest kinds.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "text/quality/characters.hpp"

namespace lmprep {

struct TextWord {
  std::string_view text;
  std::uint32_t characters = 0;
  bool has_letter = false;
  bool is_punctuation = false;  ///< All of it.
};

/// One for each worker. It takes linear time, also for a text without spaces.
class EnglishWords {
 public:
  /// The words are views of `text`, and valid until the next call.
  const std::vector<TextWord>& split(std::string_view text);

 private:
  struct Character {
    char32_t value = 0;
    CharacterClass is;
    const char* bytes = nullptr;
  };

  /// The others work on `characters_[begin, end)` of the stretch between two spaces that this one is given.
  void split_stretch(std::string_view stretch);
  std::size_t prefix_length(std::size_t begin, std::size_t end) const;
  std::size_t suffix_length(std::size_t begin, std::size_t end) const;
  std::size_t unit_length(std::size_t begin, std::size_t end) const;
  std::size_t infix_length(std::size_t at, std::size_t end) const;
  std::size_t dots_from(std::size_t at, std::size_t end) const;
  bool is_abbreviation(std::size_t begin, std::size_t end) const;
  bool is_address(std::size_t begin, std::size_t end) const;
  void split_at_infixes(std::size_t begin, std::size_t end);
  void add_word(std::size_t begin, std::size_t end);
  std::string_view text_of(std::size_t begin, std::size_t end) const;

  std::vector<TextWord> words_;
  std::vector<Character> characters_;  ///< With one more, which marks the end.
  std::vector<std::size_t> suffix_ends_;
};

}  // namespace lmprep
