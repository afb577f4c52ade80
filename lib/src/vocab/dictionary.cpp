#include "lmprep/dictionary.hpp"

#include <fmt/core.h>

#include "base/utf8.hpp"
#include "text/separators.hpp"
#include "vocab/dictionary_file.hpp"
#include "vocab/task.hpp"

namespace lmprep {

Dictionary::Dictionary(std::string_view text, const std::string& path, std::string task,
                       const std::stop_token& stop)
    : task_(std::move(task)) {
  auto vocabulary = std::make_shared<Vocabulary>(task_named(task_).specials_when_loaded);
  parse_dictionary(text, path, *vocabulary, {}, stop);
  vocabulary_ = std::move(vocabulary);
}

Dictionary Dictionary::load(const std::string& path, const std::string& task, const std::stop_token& stop) {
  const InputFile file = InputFinder(stop).find_one(path);
  return {read_dictionary_text(file, false, stop), file.name, task, stop};
}

Dictionary Dictionary::parse(std::string_view text, const std::string& task) { return {text, "", task, {}}; }

std::string Dictionary::text() const {
  std::string text;
  for (auto id = static_cast<TokenId>(vocabulary_->specials()); id < size(); ++id) {
    text += fmt::format("{} {}{}\n", vocabulary_->word(id), vocabulary_->count(id),
                        vocabulary_->has_overwrite_flag(id) ? " #fairseq:overwrite" : "");
  }
  return text;
}

std::size_t Dictionary::size() const { return vocabulary_->size(); }

std::optional<std::int64_t> Dictionary::find(std::string_view word) const { return vocabulary_->find(word); }

std::uint32_t Dictionary::checked(std::int64_t id) const {
  if (static_cast<std::uint64_t>(id) < size()) return static_cast<TokenId>(id);
  throw Error(ErrorKind::data, fmt::format("the id {} is not among the dictionary's {} symbols", id, size()));
}

std::string_view Dictionary::word(std::int64_t id) const { return vocabulary_->word(checked(id)); }
std::int64_t Dictionary::count(std::int64_t id) const { return vocabulary_->count(checked(id)); }

std::vector<std::int64_t> Dictionary::encode(std::string_view line, bool append_eos) const {
  if (!is_utf8(line)) throw Error(ErrorKind::data, "invalid UTF-8 in " + excerpt(line));
  std::vector<std::int64_t> ids;
  for (std::string_view word; !(word = take_word(line)).empty();) ids.push_back(find(word).value_or(kUnk));
  if (append_eos) ids.push_back(kEos);
  return ids;
}

std::string Dictionary::decode(std::span<const std::int64_t> ids) const {
  if (!ids.empty() && ids.back() == kEos) ids = ids.first(ids.size() - 1);
  std::string text;
  for (std::size_t i = 0; i < ids.size(); ++i) text.append(i == 0 ? "" : " ").append(word(ids[i]));
  return text;
}

bool Dictionary::operator==(const Dictionary& other) const {
  return same_symbols(*vocabulary_, *other.vocabulary_);
}

}  // namespace lmprep
