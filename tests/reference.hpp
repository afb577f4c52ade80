// fairseq-preprocess for one text, written to be obviously right. It shares no code with the library.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace lmprep::reference {

using Sentence = std::vector<std::string>;

inline constexpr std::array<std::string_view, 29> kSeparators = {
    "\t",     "\n",     "\v",     "\f",     "\r",     "\x1C",   "\x1D",   "\x1E",   "\x1F",   " ",
    "\u0085", "\u00A0", "\u1680", "\u2000", "\u2001", "\u2002", "\u2003", "\u2004", "\u2005", "\u2006",
    "\u2007", "\u2008", "\u2009", "\u200A", "\u2028", "\u2029", "\u202F", "\u205F", "\u3000"};

inline std::vector<Sentence> split(std::string_view text) {
  std::vector<Sentence> sentences;
  bool in_line = false;
  bool in_word = false;
  while (!text.empty()) {
    if (!in_line) sentences.emplace_back();
    in_line = text[0] != '\n' && text[0] != '\r';
    const auto* separator = std::find_if(kSeparators.begin(), kSeparators.end(),
                                         [&](std::string_view s) { return text.starts_with(s); });
    if (separator == kSeparators.end()) {
      if (!in_word) sentences.back().emplace_back();
      sentences.back().back() += text[0];
      text.remove_prefix(1);
    } else {
      text.remove_prefix(text.starts_with("\r\n") ? 2 : separator->size());
    }
    in_word = separator == kSeparators.end();
  }
  return sentences;
}

struct Dictionary {
  std::map<std::string, std::uint32_t> ids = {{"<s>", 0}, {"<pad>", 1}, {"</s>", 2}, {"<unk>", 3}};
  std::string file;

  void add(const std::string& word, std::int64_t count) {
    if (ids.emplace(word, ids.size()).second) file += word + " " + std::to_string(count) + "\n";
  }
};

inline Dictionary build_dictionary(const std::vector<Sentence>& text, std::int64_t threshold,
                                   std::int64_t most, std::int64_t padding) {
  std::map<std::string, std::int64_t> counts;
  for (const Sentence& sentence : text) {
    for (const std::string& word : sentence) ++counts[word];
  }
  std::vector<std::pair<std::string, std::int64_t>> rows(counts.begin(), counts.end());
  std::stable_sort(rows.begin(), rows.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  Dictionary dictionary;
  for (const auto& [word, count] : rows) {
    if (count >= threshold && (most <= 0 || std::ssize(dictionary.ids) < most)) dictionary.add(word, count);
  }
  for (int i = 0; padding > 1 && std::ssize(dictionary.ids) % padding != 0; ++i) {
    dictionary.add("madeupword" + std::to_string(10000 + i).substr(1), 0);
  }
  return dictionary;
}

inline std::string little_endian(std::uint64_t value, std::size_t bytes) {
  std::string out;
  for (std::size_t i = 0; i < bytes; ++i) out += static_cast<char>(value >> (8 * i));
  return out;
}

struct Dataset {
  std::string bin;
  std::string idx;
  std::uint64_t replaced = 0;
};

/// In the mmap layout.
inline Dataset encode(const std::vector<Sentence>& text, const Dictionary& dictionary) {
  const std::size_t width = dictionary.ids.size() < 65500 ? 2 : 4;
  Dataset dataset;
  std::string sizes;
  std::string offsets;
  for (const Sentence& sentence : text) {
    sizes += little_endian(sentence.size() + 1, 4);
    offsets += little_endian(dataset.bin.size(), 8);
    for (const std::string& word : sentence) {
      const bool known = dictionary.ids.contains(word);
      dataset.bin += little_endian(known ? dictionary.ids.at(word) : 3, width);
      dataset.replaced += known ? 0 : 1;
    }
    dataset.bin += little_endian(2, width);
  }
  dataset.idx = std::string("MMIDIDX\0\0", 9) + little_endian(1, 8) + little_endian(width == 2 ? 8 : 9, 1) +
                little_endian(text.size(), 8) + sizes + offsets;
  return dataset;
}

}  // namespace lmprep::reference
