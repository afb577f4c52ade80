#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace lmprep {

using Symbol = std::uint32_t;

/// The vocabulary while it is learned: strings of UTF-8, numbered in the order of their arrival.
class Symbols {
 public:
  /// A string that is there already keeps its number.
  Symbol intern(std::string text) {
    if (const auto known = numbers_.find(text); known != numbers_.end()) return known->second;
    const Symbol symbol = size();
    const auto begins_character = [](char byte) { return (byte & 0xC0) != 0x80; };
    widths_.push_back(static_cast<std::uint32_t>(std::ranges::count_if(text, begins_character)));
    bytes_ += text.size();
    numbers_.emplace(texts_.emplace_back(std::move(text)), symbol);
    return symbol;
  }

  const std::string& text(Symbol symbol) const { return texts_[symbol]; }
  /// In code points.
  std::uint32_t width(Symbol symbol) const { return widths_[symbol]; }
  Symbol size() const { return static_cast<Symbol>(widths_.size()); }
  /// Of all texts together.
  std::uint64_t bytes() const { return bytes_; }

 private:
  std::deque<std::string> texts_;
  std::vector<std::uint32_t> widths_;
  std::unordered_map<std::string_view, Symbol> numbers_;
  std::uint64_t bytes_ = 0;
};

struct SymbolPair {
  Symbol left = 0;
  Symbol right = 0;

  bool operator==(const SymbolPair&) const = default;
};

}  // namespace lmprep
