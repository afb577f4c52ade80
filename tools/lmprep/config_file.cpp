#include "config_file.hpp"

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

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

/// A flag's long name without its dashes, or a positional argument's name.
std::string_view key_of(const Flag& flag) {
  const std::size_t dashes = flag.names.rfind("--");
  return std::string_view(flag.names).substr(dashes == std::string::npos ? 0 : dashes + 2);
}

const Flag& flag_for(std::string_view key, std::string_view command, const Flags& flags) {
  const auto found = std::ranges::find(flags.all(), key, key_of);
  if (found != flags.all().end()) return *found;
  std::string dashed(key);
  std::ranges::replace(dashed, '_', '-');
  throw Error(
      ErrorKind::usage,
      std::ranges::count(flags.all(), dashed, key_of) != 0
          ? fmt::format("unknown key '{}'; write '{}'", key, dashed)
          : fmt::format("unknown key '{}'; the keys are the flags of 'lmprep {} --help'", key, command));
}

std::string as_argument(const Flag& flag, const toml::node& value) {
  if (const auto* text = value.as_string(); text != nullptr && text->get().find('\0') == std::string::npos)
    return text->get();
  if (const auto* number = value.as_integer()) return std::to_string(number->get());
  if (const auto* number = value.as_floating_point()) return fmt::format("{}", number->get());
  throw Error(ErrorKind::usage,
              fmt::format("'{}' takes {}, as a string or a number", key_of(flag), flag.value_name));
}

/// What the flag would get on the command line, each time that it is set.
std::vector<std::string> as_arguments(const Flag& flag, const toml::node& value) {
  if (flag.value_name.empty()) {
    if (!value.is_boolean())
      throw Error(ErrorKind::usage, fmt::format("'{}' takes true or false", key_of(flag)));
    return std::vector<std::string>(value.as_boolean()->get() ? 1 : 0);
  }
  const bool takes_commas = flag.value_name.ends_with(",...");
  if (!value.is_array() || !(flag.is_list || takes_commas)) return {as_argument(flag, value)};
  std::vector<std::string> arguments;
  for (const toml::node& element : *value.as_array()) {
    if (takes_commas && !arguments.empty()) {
      arguments[0] += "," + as_argument(flag, element);
    } else {
      arguments.push_back(as_argument(flag, element));
    }
  }
  return arguments;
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

void apply_config_file(const std::string& path, std::string_view command, const Flags& flags,
                       std::set<const Flag*>& given) {
  const toml::table table = parse_config(path);
  for (const auto& [key, value] : table) {
    try {
      const Flag& flag = flag_for(key.str(), command, flags);
      const std::vector<std::string> arguments = as_arguments(flag, value);
      if (!arguments.empty() && given.insert(&flag).second) std::ranges::for_each(arguments, flag.set);
    } catch (const Error& error) {
      throw Error(error.kind(), error.message().text, path, key.source().begin.line);
    }
  }
}

}  // namespace lmprep::cli
