#include "io/find/glob.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "base/strings.hpp"

namespace lmprep {
namespace {

std::string without_escapes(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\' && at + 1 < text.size()) ++at;
    plain += text[at];
  }
  return plain;
}

}  // namespace

bool has_wildcards(std::string_view path) { return path.find_first_of("*?[") != std::string_view::npos; }

std::string escape_wildcards(std::string_view text) {
  std::string pattern;
  for (const char c : text) {
    if (c == '\\' || has_wildcards({&c, 1})) pattern += '\\';
    pattern += c;
  }
  return pattern;
}

bool Glob::Part::matches(const std::string& name) const {
  if (kind == Kind::any_folders) return name == "." || !name.starts_with('.');  // `tar -c d/.` stores d/./a
  return std::ranges::any_of(choices, [&](const std::string& choice) {
    return kind == Kind::literal ? name == choice : ::fnmatch(choice.c_str(), name.c_str(), FNM_PERIOD) == 0;
  });
}

Glob::Glob(std::string_view pattern, const std::vector<std::string>& endings) {
  std::vector<std::string> texts = split_at(pattern, '/');
  if (texts.back() == "**") texts.emplace_back("*");
  for (std::size_t i = 0; i + 1 < texts.size(); ++i) add_part(texts[i], {""});
  add_part(texts.back(), endings);
}

void Glob::add_part(const std::string& text, const std::vector<std::string>& endings) {
  Part part{Part::Kind::literal, {}};
  if (has_wildcards(text + endings.front())) part.kind = Part::Kind::wildcard;
  if (text == "**") part.kind = Part::Kind::any_folders;
  for (const std::string& ending : endings)
    part.choices.push_back(part.kind == Part::Kind::literal ? without_escapes(text + ending) : text + ending);
  parts_.push_back(std::move(part));
}

void Glob::enter(std::size_t part, State& state) const {
  // `**` may stand for no folder at all, so what follows it may come next too.
  while (state.insert(part).second && part < parts_.size() && parts_[part].kind == Part::Kind::any_folders)
    ++part;
}

Glob::State Glob::start() const {
  State state;
  enter(0, state);
  return state;
}

Glob::State Glob::after(const State& state, const std::string& name) const {
  State next;
  for (const std::size_t part : state) {
    if (part == parts_.size() || !parts_[part].matches(name)) continue;
    enter(parts_[part].kind == Part::Kind::any_folders ? part : part + 1, next);
  }
  return next;
}

Glob::State Glob::after_path(std::string_view path) const {
  State state = start();
  for (const std::string& name : split_at(path, '/')) state = after(state, name);
  return state;
}

bool Glob::needs_listing(const State& state) const {
  return std::ranges::any_of(state, [&](std::size_t part) {
    return part < parts_.size() && parts_[part].kind != Part::Kind::literal;
  });
}

std::vector<std::string> Glob::literal_names(const State& state) const {
  std::vector<std::string> names;
  for (const std::size_t part : state) {
    if (part == parts_.size() || parts_[part].kind != Part::Kind::literal) continue;
    names.insert(names.end(), parts_[part].choices.begin(), parts_[part].choices.end());
  }
  return names;
}

bool Glob::is_recursive() const {
  return std::ranges::count(parts_, Part::Kind::any_folders, &Part::kind) != 0;
}

bool Glob::ends_in_everything() const {
  const bool after_any_folders =
      parts_.size() > 1 && parts_[parts_.size() - 2].kind == Part::Kind::any_folders;
  return after_any_folders && parts_.back().choices.front() == "*";
}

}  // namespace lmprep
