#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <mutex>
#include <string>
#include <string_view>

#include "base/hash.hpp"
#include "lmprep/error.hpp"

namespace lmprep {

/// Finds a text that is both held out and trained on. A record goes where its first key's text does, so that
/// the keys' datasets stay aligned, and copies under another key can then fall on both sides.
class SplitCheck {
 public:
  /// Thread-safe.
  void add(std::string_view text, bool is_held_out) {
    const std::uint64_t hash = hash_block(text, 0);
    const std::scoped_lock lock(mutex_);
    (is_held_out ? held_out_ : trained_).push_back(hash);
  }

  void refuse_shared_texts(const std::string& input) {
    std::ranges::sort(held_out_);
    const auto is_held_out = [&](std::uint64_t hash) { return std::ranges::binary_search(held_out_, hash); };
    if (std::ranges::none_of(trained_, is_held_out)) return;
    throw Error(ErrorKind::data,
                "a held-out text would be trained on too, since it has copies that differ in the first of "
                "--json-keys, which decides; name the main text's key first, or accept that with "
                "--hold-out-by record",
                input);
  }

 private:
  std::mutex mutex_;
  std::deque<std::uint64_t> held_out_;
  std::deque<std::uint64_t> trained_;
};

}  // namespace lmprep
