#include "io/find/finder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/compression/codecs.hpp"
#include "io/find/file_kinds.hpp"
#include "io/find/on_disk.hpp"
#include "io/find/saved_dataset.hpp"
#include "io/find/url.hpp"
#include "io/path.hpp"
#include "lmprep/error.hpp"

namespace lmprep {
namespace {

std::string with_language(const std::string& prefix, const std::string& language) {
  return language.empty() ? prefix : prefix + "." + language;
}

/// What may follow a prefix. The first is without a codec's suffix.
std::vector<std::string> endings_for(const std::string& language) {
  std::vector<std::string> endings = {with_language("", language)};
  if (language.empty()) return endings;
  for (const Codec& codec : codecs()) {
    for (const std::string_view suffix : codec.suffixes) endings.push_back(endings[0] + std::string(suffix));
  }
  return endings;
}

/// Refuses `x` beside `x.gz`, and `x.gz` beside `x.zst`.
void refuse_compressed_copies(const std::vector<InputFile>& files) {
  std::map<std::string_view, std::string_view> by_stem;
  for (const InputFile& file : files) {
    const std::string_view stem = file.trust_suffix ? without_codec_suffix(file.name) : file.name;
    if (const auto [other, is_new] = by_stem.emplace(stem, file.name); !is_new) {
      throw Error(ErrorKind::data, fmt::format("both {} and {} exist; remove one", other->second, file.name),
                  std::string(stem));
    }
  }
}

/// `map` and `filter` leave each result beside the dataset's own files, with the same texts again.
void refuse_caches(const std::vector<InputFile>& files) {
  const auto cache = std::ranges::find_if(files, is_cache_of_saved_dataset, &InputFile::path);
  if (cache == files.end() || std::ranges::all_of(files, is_cache_of_saved_dataset, &InputFile::path)) return;
  throw Error(ErrorKind::data,
              "the glob takes this cache of a saved dataset beside other files, which would repeat rows; "
              "name the folder, or narrow the glob",
              cache->name);
}

}  // namespace

std::optional<PathInArchive> InputFinder::enter_archive(const std::string& path) {
  for (std::size_t slash = path.find('/', 1); slash != std::string::npos; slash = path.find('/', slash + 1)) {
    const std::string outer = path.substr(0, slash);
    const auto status = os::status(outer);
    if (!status) break;
    if (status->type != os::FileType::regular) continue;
    std::shared_ptr<Archive>& archive = archives_[outer];
    if (!archive) archive = std::make_shared<Archive>(outer, stop_);
    std::string inner = path.substr(slash + 1);
    while (inner.starts_with("./")) inner.erase(0, 2);
    if (inner == ".") inner.clear();
    return PathInArchive{{outer, outer, *status, archive}, inner};
  }
  return std::nullopt;
}

std::optional<InputFile> InputFinder::file_named(const std::string& path) {
  if (const auto status = os::status(path)) {
    if (status->type == os::FileType::directory) return std::nullopt;
    return InputFile{path, path, *status};
  }
  const auto inside = enter_archive(path);
  return inside ? inside->file() : std::nullopt;
}

bool InputFinder::is_folder(const std::string& path) {
  if (const auto status = os::status(path)) return status->type == os::FileType::directory;
  const auto inside = enter_archive(path);
  return inside && inside->is_folder();
}

void InputFinder::doubt(const Message& message) {
  if (!warn_) throw Error(ErrorKind::io, message.text, message.path);
  if (doubted_.insert(message.path).second) warn_(message);
}

std::vector<InputFile> InputFinder::matching(const std::string& pattern, const Endings& endings) {
  const Warn doubting = std::bind_front(&InputFinder::doubt, this);
  if (const auto inside = enter_archive(pattern))
    return match_in_archive(inside->outer, "", Glob(inside->inner, endings));
  std::vector<InputFile> files = match_on_disk("", Glob(pattern, endings), doubting, stop_);
  refuse_caches(files);
  return files;
}

std::vector<InputFile> InputFinder::below(const std::string& folder, const Endings& endings) {
  const Glob glob("**", endings);
  const Warn doubting = std::bind_front(&InputFinder::doubt, this);
  if (const auto inside = enter_archive(folder))
    return match_in_archive(inside->outer, inside->as_folder(), glob);
  return match_on_disk(join_path(folder, ""), glob, doubting, stop_);
}

std::vector<InputFile> InputFinder::whole_folder(const std::string& folder) {
  std::vector<InputFile> files;
  if (const auto paths = files_of_saved_dataset(folder)) {
    for (const std::string& path : *paths) {
      std::optional<InputFile> file = file_named(path);
      if (!file)
        throw Error(ErrorKind::not_found, "the dataset's state.json lists this file, but it is missing",
                    path);
      files.push_back(std::move(*file));
    }
    return files;
  }
  files = below(folder, {""});
  const auto is_mark_of_spark = [](const InputFile& file) {
    return file_name_of(file.name) == "_SUCCESS" && file.stored_size() == 0;
  };
  std::erase_if(files, is_mark_of_spark);
  for (const InputFile& file : files) {
    // Nobody may ever write to a pipe that merely lies there.
    if (!file.can_reopen())
      throw Error(ErrorKind::data, "this is not a regular file; choose the folder's files by a glob",
                  file.name);
  }
  refuse_mixed_kinds(folder, files);
  refuse_compressed_copies(files);
  return files;
}

std::vector<InputFile> InputFinder::search(const std::string& prefix, const std::string& language) {
  if (prefix == "-") {
    os::Status status = os::File::standard_input().status();
    status.type = os::FileType::pipe;  // even a redirected file has one position
    return {{"<stdin>", "-", status}};
  }
  const std::string path = with_language(prefix, language);
  const Endings endings = endings_for(language);
  std::vector<InputFile> files;
  for (const std::string& ending : endings) {
    std::optional<InputFile> file = file_named(prefix + ending);
    if (!file) continue;
    files.push_back(std::move(*file));
    if (ending == endings[0]) break;  // the very name wins, as in fairseq, which knows no other
  }
  if (files.empty() && is_folder(path)) return whole_folder(path);
  if (files.empty() && has_wildcards(path)) files = matching(prefix, endings);
  if (language.empty()) return files;

  if (files.empty() && is_folder(prefix)) files = below(prefix, endings);
  for (InputFile& file : files) {
    // "xz" may be a language.
    const bool has_codec_suffix = without_codec_suffix(file.name).ends_with(endings[0]);
    file.trust_suffix = has_codec_suffix || !file.name.ends_with(endings[0]);
  }
  refuse_compressed_copies(files);
  return files;
}

bool InputFinder::exists(const std::string& prefix, const std::string& language) {
  return !search(prefix, language).empty();
}

std::optional<InputFile> InputFinder::first_match(const std::string& path) {
  if (auto file = file_named(path)) return file;
  std::vector<InputFile> files;
  if (is_folder(path)) {
    const auto saved = files_of_saved_dataset(path);
    if (saved) return file_named(saved->front());
    files = below(path, {""});
  } else if (has_wildcards(path)) {
    files = matching(path, {""});
  }
  return files.empty() ? std::nullopt : std::optional(files.front());
}

Input InputFinder::find(const std::string& prefix, const std::string& language) {
  Input input{with_language(prefix, language), search(prefix, language)};
  if (input.files.empty()) fail_missing(prefix, language);
  for (const InputFile& file : input.files) {
    if (file.status.type == os::FileType::pipe && !pipes_.insert(file.status.identity).second) {
      throw Error(ErrorKind::usage, "a pipe can be read only once, but it is given for two inputs",
                  file.name);
    }
  }
  if (input.files.size() == 1) input.name = input.files[0].name;
  return input;
}

InputFile InputFinder::find_one(const std::string& path) {
  if (path != "-" && is_folder(path)) throw Error(ErrorKind::data, "this is a directory; name a file", path);
  Input input = find(path);
  if (input.files.size() == 1) return std::move(input.files[0]);
  throw Error(ErrorKind::usage,
              fmt::format("the pattern matches {} files where one is needed", input.files.size()), path);
}

void InputFinder::fail_missing(const std::string& prefix, const std::string& language) {
  const std::string path = with_language(prefix, language);
  const auto missing = [&](std::string cause) { return Error(ErrorKind::not_found, std::move(cause), path); };
  refuse_url(path);
  if (is_folder(path)) throw missing("the directory is empty, or all of its files are hidden");
  if (!language.empty() && prefix.ends_with("." + language))
    throw missing("no such file; the language is added to the prefix, so leave it out there");
  if (is_folder(prefix))
    throw missing(fmt::format("no such file, and no name in the directory {} ends in .{}", prefix, language));
  if (const auto inside = enter_archive(path)) throw inside->missing_error();
  if (os::look_at(path).is_link) throw missing("the link leads nowhere; mend or remove it");
  throw missing(has_wildcards(path) ? "no file has this name or matches it" : "no such file");
}

}  // namespace lmprep
