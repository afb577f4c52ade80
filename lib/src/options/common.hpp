// Options that mean the same in several structs.
#pragma once

#include <fmt/core.h>

#include <string>
#include <utility>
#include <vector>

#include "lmprep/options.hpp"

namespace lmprep {

// A new option needs none of these if it decides bytes, and kNever if it does not.
inline constexpr auto kAlways = Option::Record::always;
inline constexpr auto kResumeKeyOnly = Option::Record::resume_key_only;
inline constexpr auto kNever = Option::Record::never;

inline constexpr const char* kInputsHeading =
    "Inputs (a file, compressed or not; a folder; ARCHIVE/MEMBER; a quoted glob; - for standard input)";

inline std::string between_bars(const Option::Words& choices) {
  std::string text;
  for (const std::string& choice : choices) {
    if (!text.empty()) text += '|';
    text += choice;
  }
  return text;
}

/// For a struct with `encoding`, `errors` and `line_ends`.
template <class Options>
void describe_decoding(OptionList& list, Options& o, const std::string& errors_help) {
  list.text("encoding", o.encoding, "NAME", "Any of ICU's (default: UTF-8, or what a byte-order mark says)")
      .recorded(kAlways);
  list.choice("errors", o.errors, {"strict", "replace", "skip"}, errors_help).recorded(kAlways);
  list.choice("line-ends", o.line_ends, {"any", "lf"},
              "Whether a lone CR ends a line (default) or is a space")
      .recorded(kAlways);
}

/// For a struct with `overwrite` and `sync`.
template <class Options>
void describe_publishing(OptionList& list, Options& o) {
  list.toggle("overwrite", o.overwrite, "Replace outputs that are already there").recorded(kNever);
  list.toggle("sync", o.sync, "Wait for the disk, so that the outputs survive a power loss").recorded(kNever);
}

inline Option& describe_weights(OptionList& list, std::vector<double>& weights, std::string help) {
  Option& option = list.action("weights", "W", std::move(help), {});
  option.is_list = true;
  option.member = &weights;
  option.get = [&weights] {
    Option::Words words;
    for (const double weight : weights) words.push_back(fmt::format("{}", weight));
    return words;
  };
  option.set = [&weights](const Option::Words& words) {
    weights.clear();
    for (const std::string& word : words) weights.push_back(parse_number<double>("--weights", word));
  };
  option.preset = option.get();
  return option;
}

inline void describe_record_limit(OptionList& list, std::uint64_t& bytes) {
  list.number("max-record-bytes", bytes, "Refuse longer records (default: 256M)")
      .counted_in(Option::Unit::bytes)
      .within({1, 1 << 30})
      .recorded(kNever);
}

/// An empty value, as from an unset variable, or a second one that replaced the first would filter too
/// little.
inline void describe_where(OptionList& list, std::string& where) {
  Option& option =
      list.text("where", where, "CONDITION", "Read only such records: \"lang == 'en' and score >= 3\"");
  option.may_repeat = false;
  option.set = [set = option.set](const Option::Words& words) {
    if (words.at(0).empty())
      throw Error(ErrorKind::usage, "--where is empty; give a condition, or leave it out");
    set(words);
  };
}

inline void describe_kept_keys(OptionList& list, std::vector<std::string>& keys) {
  list.texts("keep", keys, "KEY", "Store these keys of each record as its metadata");
}

/// For a struct that reads documents as TokenizeOptions does.
template <class Options>
void describe_documents(OptionList& list, Options& o, const std::string& keys_help) {
  list.group(kInputsHeading);
  list.paths("input", o.input, "FILE", "The documents").input().required().recorded(kNever);
  list.choice("input-format", o.input_format, {"auto", "jsonl", "json", "csv", "tsv", "lines", "text"},
              "By the file's name (default); lines has a document a line, and text a document a file")
      .recorded(kAlways);
  list.texts("json-keys", o.json_keys, "KEY", keys_help).alias("columns").recorded(kResumeKeyOnly);
  if constexpr (requires { o.prompt_key; }) {
    list.text("prompt-key", o.prompt_key, "KEY", "For fine-tuning: the text that is not trained on");
    list.text("completion-key", o.completion_key, "KEY", "And the one that follows it, and is");
  }
  describe_where(list, o.where);
  if constexpr (requires { o.keep; }) describe_kept_keys(list, o.keep);
  describe_record_limit(list, o.max_record_bytes);
  describe_decoding(list, o, "On a bad record: stop (default), mend its UTF-8, or drop it");
}

}  // namespace lmprep
