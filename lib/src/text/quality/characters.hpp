// The classes of characters that the quality filters ask about.
#pragma once

#include <cstdint>

namespace lmprep {

struct CharacterClass {
  /// General category L, as in Python's str.isalpha().
  bool is_letter : 1 = false;
  /// A letter without case is both.
  bool is_lower : 1 = false;
  bool is_upper : 1 = false;
  bool is_digit : 1 = false;
  /// By datatrove's list.
  bool is_punctuation : 1 = false;
  bool ends_sentence : 1 = false;
  /// spaCy makes a word of it at either end of another: quotes, brackets, commas, dashes and their like.
  bool is_split_off : 1 = false;
  bool is_quote : 1 = false;
  /// Category So, such as an emoji. It is a word wherever it stands.
  bool is_icon : 1 = false;
  bool is_currency : 1 = false;
};

CharacterClass class_of_character(char32_t c);

}  // namespace lmprep
