#include "cli/config_file.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "console/console.hpp"

// Nothing is written as TOML.
#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

namespace lmprep::cli {
namespace {

constexpr std::size_t kLargestConfig = std::size_t{16} << 20;

std::string read_config(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (std::array<char, 4096> block{}; file && text.size() <= kLargestConfig;) {
    file.read(block.data(), block.size());
    text.append(block.data(), static_cast<std::size_t>(file.gcount()));
  }
  if (text.size() > kLargestConfig)
    throw Error(ErrorKind::usage, "a config file can have 16 MiB at most", path);
  if (!file.eof())
    throw Error(ErrorKind::usage, "cannot read the config file: " + std::generic_category().message(errno),
                path);
  return text;
}

const Option* find_key(std::string_view key, const OptionList& flags) {
  for (const Option& flag : flags.all()) {
    if (flag.name == key || std::ranges::count(flag.aliases, key) != 0) return &flag;
  }
  return nullptr;
}

const Option& flag_for(std::string_view key, const DeclaredCommand& command) {
  if (const Option* flag = find_key(key, command.flags)) return *flag;
  std::string dashed(key);
  std::ranges::replace(dashed, '_', '-');
  const std::string advice =
      find_key(dashed, command.flags) != nullptr
          ? fmt::format("write '{}'", dashed)
          : fmt::format("the keys are the flags of 'lmprep {} --help'", command.info.name);
  throw Error(ErrorKind::usage, fmt::format("unknown key '{}'; {}", key, advice));
}

std::string word_in(const Option& flag, const toml::node& value) {
  if (const auto* text = value.as_string(); text != nullptr && text->get().find('\0') == std::string::npos)
    return text->get();
  if (const auto* number = value.as_integer()) return std::to_string(number->get());
  if (const auto* number = value.as_floating_point()) return fmt::format("{}", number->get());
  throw Error(ErrorKind::usage,
              fmt::format("'{}' takes {}, as a string or a number", flag.name, flag.value_name));
}

/// What the flag would get on the command line. None means that it would not be there.
Option::Words words_in(const Option& flag, const toml::node& value) {
  if (flag.type == Option::Type::toggle) {
    if (!value.is_boolean())
      throw Error(ErrorKind::usage, fmt::format("'{}' takes true or false", flag.name));
    return value.as_boolean()->get() ? Option::Words{"true"} : Option::Words{};
  }
  const bool takes_commas = flag.value_name.ends_with(",...");
  if (!value.is_array() || !(flag.is_list || takes_commas)) return {word_in(flag, value)};
  Option::Words words;
  for (const toml::node& element : *value.as_array()) words.push_back(word_in(flag, element));
  if (!takes_commas || words.empty()) return words;
  const auto has_comma = [](const std::string& word) { return word.find(',') != std::string::npos; };
  if (std::ranges::any_of(words, has_comma))
    throw Error(ErrorKind::usage,
                fmt::format("commas divide the names of '{}', so no name can hold one", flag.name));
  return {joined(words, ",")};
}

toml::table parse_config(const std::string& path) {
  try {
    return toml::parse(read_config(path));
  } catch (const toml::parse_error& error) {
    throw Error(ErrorKind::usage, fmt::format("not valid TOML: {}", error.description()), path,
                error.source().begin.line);
  }
}

}  // namespace

bool has_default_config() { return ::access(kDefaultConfig, F_OK) == 0; }

void apply_config_file(const std::string& path, const DeclaredCommand& command, GivenFlags& given) {
  const toml::table table = parse_config(path);
  for (const auto& [key, value] : table) {
    try {
      const Option& flag = flag_for(key.str(), command);
      const Option::Words words = words_in(flag, value);
      if (words.empty() || given.contains(&flag)) continue;
      flag.set(words);
      given.insert(&flag);
    } catch (const Error& error) {
      throw Error(error.kind(), error.message().text, path, key.source().begin.line);
    }
  }
}

}  // namespace lmprep::cli
