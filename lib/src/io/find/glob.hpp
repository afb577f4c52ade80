#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace lmprep {

bool has_wildcards(std::string_view path);
/// The pattern that matches this text alone.
std::string escape_wildcards(std::string_view text);

/// A shell's pattern for paths, in which a part `**` stands for any number of folders. No wildcard matches
/// the dot that starts a hidden name.
///
/// It takes a path one name at a time. Because of `**`, the names so far may have used up the pattern's parts
/// in several ways, so a State is the set of the parts that may come next. A search thus meets each path
/// once, however many `**` there are.
class Glob {
 public:
  using State = std::set<std::size_t>;

  /// A match ends in one of `endings`, after what the pattern says. A last part `**` means all files below.
  explicit Glob(std::string_view pattern, const std::vector<std::string>& endings = {""});

  State start() const;
  State after(const State& state, const std::string& name) const;
  State after_path(std::string_view path) const;

  bool matches(const State& state) const { return state.contains(parts_.size()); }
  /// Whether a longer path may match.
  bool goes_on(const State& state) const { return !state.empty() && *state.begin() < parts_.size(); }
  /// Whether a wildcard may come next, so that the folder must be listed.
  bool needs_listing(const State& state) const;
  /// The next names that the pattern spells out.
  std::vector<std::string> literal_names(const State& state) const;

  bool is_recursive() const;
  /// Whether it takes every file below a folder that it matches.
  bool ends_in_everything() const;

 private:
  struct Part {
    enum class Kind { literal, wildcard, any_folders };
    Kind kind;
    std::vector<std::string> choices;

    bool matches(const std::string& name) const;
  };

  void add_part(const std::string& text, const std::vector<std::string>& endings);
  void enter(std::size_t part, State& state) const;

  std::vector<Part> parts_;
};

}  // namespace lmprep
