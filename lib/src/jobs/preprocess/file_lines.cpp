#include "jobs/preprocess/file_lines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "io/find/file_kinds.hpp"
#include "lmprep/wording.hpp"

namespace lmprep {
namespace {

/// `a/x` for `a/x.de.gz`, and for `a.de/x` too.
std::string key_of(const std::string& name, const std::string& suffix) {
  std::string key(name.ends_with("." + suffix) ? name : without_codec_suffix(name));
  if (suffix.empty()) return key;
  key += '/';
  const std::size_t at = key.rfind("." + suffix + "/");
  if (at != std::string::npos) key.erase(at, suffix.size() + 1);
  key.pop_back();
  return key;
}

std::set<std::string_view> keys_of(const TextLines& text) {
  std::set<std::string_view> keys;
  for (const TextLines::File& file : text.files) keys.insert(file.key);
  return keys;
}

void refuse_lone_file(const TextLines& text, const TextLines& other) {
  const std::set<std::string_view> partners = keys_of(other);
  const auto has_partner = [&](const TextLines::File& file) { return partners.contains(file.key); };
  const auto lone = std::ranges::find_if_not(text.files, has_partner);
  if (lone == text.files.end() || std::ranges::none_of(text.files, has_partner)) return;
  throw Error(ErrorKind::data,
              fmt::format("no file of {} corresponds to this one, although others do; add or rename the "
                          "files, or pass --exact-fairseq if the lines are paired all the same",
                          other.name),
              lone->name);
}

/// Files that are equal in number were most likely meant to be partners, whatever their names.
void refuse_unequal_files(const TextLines& text, const TextLines& other) {
  if (text.files.size() != other.files.size()) return;
  const auto [file, partner] =
      std::ranges::mismatch(text.files, other.files, {}, &TextLines::File::lines, &TextLines::File::lines);
  if (file == text.files.end()) return;
  throw Error(ErrorKind::data,
              fmt::format("this file has {}, but {} has {}, so the pairs would be shifted; mend the "
                          "files, or pass --exact-fairseq if the two sides are only cut at other lines",
                          counted(file->lines, "line"), partner->name, format_count(partner->lines)),
              file->name);
}

[[noreturn]] void fail_at_lone_cr(const TextLines& text, const std::string& cause) {
  const Message place = text.stats.first_lone_cr.value_or(Message{"", text.name});
  throw Error(ErrorKind::data,
              fmt::format("a lone CR ends a line here, {}; pass --line-ends lf to read it as a space, or "
                          "--exact-fairseq to let it end the line",
                          cause),
              place.path, place.line);
}

}  // namespace

TextLines TextLines::of(std::span<const Input> shards, const std::string& suffix, TextStats stats) {
  TextLines text{shards.front().name, std::move(stats)};
  const std::vector<std::uint64_t>& first_lines = text.stats.first_lines;
  std::vector<const InputFile*> portions;
  for (const Input& shard : shards) {
    for (const InputFile& file : shard.files) portions.push_back(&file);
  }
  if (portions.size() != first_lines.size()) return text;
  for (std::size_t i = 0; i < portions.size(); ++i) {
    const std::string& name = portions[i]->name;
    if (text.files.empty() || text.files.back().name != name)
      text.files.push_back({name, key_of(name, suffix)});
    const std::uint64_t end = i + 1 < portions.size() ? first_lines[i + 1] : text.stats.lines;
    text.files.back().lines += end - first_lines[i];
  }
  return text;
}

Message TextLines::at_sentence(std::uint64_t sentence, std::string text) const {
  for (const File& file : files) {
    if (sentence < file.lines || &file == &files.back()) return {std::move(text), file.name, sentence + 1};
    sentence -= file.lines;
  }
  return {std::move(text), name};
}

void check_equal_totals(const TextLines& first, const TextLines& second, bool exact_would_pass) {
  if (first.stats.lines == second.stats.lines) return;
  std::string cause =
      fmt::format("{} has {} but {} has {}, so the pairs would be shifted; ", first.name,
                  counted(first.stats.lines, "line"), second.name, format_count(second.stats.lines));
  const bool first_is_longer = first.stats.lines > second.stats.lines;
  const TextLines& longer = first_is_longer ? first : second;
  const TextLines& shorter = first_is_longer ? second : first;
  if (longer.stats.blank_lines > shorter.stats.blank_lines) {
    cause += fmt::format("{} of those in {} are blank, and {} in the other, and each is a sentence; ",
                         longer.stats.blank_lines, longer.name, shorter.stats.blank_lines);
  }
  const auto& lone_cr = longer.stats.first_lone_cr ? longer.stats.first_lone_cr : shorter.stats.first_lone_cr;
  cause +=
      lone_cr ? "a lone CR ends a line here: pass --line-ends lf to read it as a space" : "mend the files";
  if (exact_would_pass) cause += ", or pass --exact-fairseq to write them as they are";
  throw Error(ErrorKind::data, cause, lone_cr ? lone_cr->path : "", lone_cr ? lone_cr->line : 0);
}

// If only one side has such CRs, the equal totals show that they do end its sentences.
void check_lone_crs(const TextLines& source, const TextLines& target) {
  const LineEndings& one = source.stats.endings;
  const LineEndings& other = target.stats.endings;
  if (!one.are_mixed() || !other.are_mixed() || one.digest == other.digest) return;
  fail_at_lone_cr(
      source, fmt::format("and {} has such CRs in other lines, so the pairs would be shifted", target.name));
}

void check_lone_crs(const TextLines& only_side) {
  if (!only_side.stats.endings.are_mixed()) return;
  fail_at_lone_cr(only_side, "where others end in LF, which would shift this side against the other");
}

void check_file_by_file(const TextLines& first, const TextLines& second) {
  // An empty file shifts nothing, and shards may have passed over it.
  const auto without_empty_files = [](TextLines text) {
    std::erase_if(text.files, [](const TextLines::File& file) { return file.lines == 0; });
    return text;
  };
  const bool all_correspond = keys_of(first) == keys_of(second);
  const TextLines one = all_correspond ? first : without_empty_files(first);
  const TextLines other = all_correspond ? second : without_empty_files(second);
  if (keys_of(one) != keys_of(other) || one.files.size() != other.files.size()) {
    refuse_unequal_files(one, other);
    refuse_lone_file(one, other);
    return refuse_lone_file(other, one);
  }
  for (std::size_t i = 0; i < one.files.size(); ++i) {
    const TextLines::File& file = one.files[i];
    const TextLines::File& partner = other.files[i];
    if (file.key != partner.key) {
      throw Error(
          ErrorKind::data,
          fmt::format("in name order, this file would be paired with {}; rename the files so that both "
                      "sides sort alike",
                      partner.name),
          file.name);
    }
    if (file.lines == partner.lines) continue;
    throw Error(
        ErrorKind::data,
        fmt::format("{} has {} but {} has {}, so the pairs would be shifted; mend the files, or "
                    "join each side's into one if they are only cut at other lines",
                    file.name, counted(file.lines, "line"), partner.name, format_count(partner.lines)));
  }
}

}  // namespace lmprep
