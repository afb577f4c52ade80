#include "dataset/manifest.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "io/byte_stream.hpp"
#include "io/path.hpp"
#include "io/staging.hpp"
#include "lmprep/job.hpp"

namespace lmprep {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::uint64_t kManifestVersion = 1;
constexpr std::size_t kInputsListed = 100;
constexpr std::size_t kLargestManifest = 4 * kMiB;

Json digest_to_json(const Digest& digest) {
  return {{"bytes", digest.bytes}, {"xxh3", fmt::format("{:016x}", digest.hash)}};
}

std::uint64_t count_at(const Json& json, const char* key) {
  if (!json.at(key).is_number_unsigned())
    throw std::invalid_argument(fmt::format("'{}' is not a count", key));
  return json.at(key).get<std::uint64_t>();
}

Json tokenizer_to_json(const Manifest::TokenizerRecord& tokenizer) {
  return {{"path", tokenizer.path},
          {"xxh3", fmt::format("{:016x}", tokenizer.digest)},
          {"symbols", tokenizer.symbols},
          {"delimiter", tokenizer.delimiter ? Json(*tokenizer.delimiter) : Json()}};
}

Manifest::TokenizerRecord tokenizer_from_json(const Json& json) {
  Manifest::TokenizerRecord tokenizer{json.at("path").get<std::string>(),
                                      std::stoull(json.at("xxh3").get<std::string>(), nullptr, 16),
                                      count_at(json, "symbols")};
  if (tokenizer.symbols > INT32_MAX) throw std::invalid_argument("too many symbols");
  if (!json.at("delimiter").is_null()) tokenizer.delimiter = count_at(json, "delimiter");
  return tokenizer;
}

Digest digest_from_json(const Json& json) {
  return {count_at(json, "bytes"), std::stoull(json.at("xxh3").get<std::string>(), nullptr, 16)};
}

Manifest manifest_from_json(const Json& json) {
  Manifest manifest{json.at("command").get<std::string>()};
  for (const auto& input : json.value("inputs", Json::array()))
    manifest.inputs.push_back({input.at("name").get<std::string>(), count_at(input, "bytes")});
  manifest.sentences = count_at(json, "sentences");
  manifest.tokens = count_at(json, "tokens");
  manifest.replaced = count_at(json, "replaced");
  for (const auto& file : json.at("files")) {
    const auto suffix = file.at("suffix").get<std::string>();
    if (!suffix.empty() && suffix != ".bin" && suffix != ".idx")
      throw std::invalid_argument("unknown suffix");
    manifest.files[suffix] = digest_from_json(file);
  }
  if (manifest.files.empty()) throw std::invalid_argument("it lists no files");
  if (const Json& dictionary = json.at("dictionary"); !dictionary.is_null()) {
    manifest.dictionary = {digest_from_json(dictionary), count_at(dictionary, "symbols"),
                           dictionary.at("extra_specials").get<std::vector<std::string>>()};
  }
  if (json.contains("tokenizer")) manifest.tokenizer = tokenizer_from_json(json.at("tokenizer"));
  manifest.held_out = json.value("held_out", false);
  return manifest;
}

}  // namespace

std::string manifest_name(const std::string& stem) { return join_path(kHiddenFolder, stem + ".json"); }

std::string to_json(const Manifest& manifest) {
  Json json = {{"version", kManifestVersion},
               {"lmprep", std::string(version())},
               {"command", manifest.command},
               {"options", Json::object()}};
  for (const auto& option : manifest.options) {
    std::visit([&](const auto& value) { json["options"][option.first] = value; }, option.second);
  }
  json["input_count"] = manifest.inputs.size();
  for (const auto& input :
       std::span(manifest.inputs).first(std::min(manifest.inputs.size(), kInputsListed))) {
    json["inputs"].push_back({{"name", input.name}, {"bytes", input.bytes}});
  }
  json["sentences"] = manifest.sentences;
  json["tokens"] = manifest.tokens;
  json["replaced"] = manifest.replaced;
  for (const auto& [suffix, digest] : manifest.files) {
    json["files"].emplace_back(Json{{"suffix", suffix}}).update(digest_to_json(digest));
  }
  json["dictionary"] = nullptr;
  if (manifest.dictionary) {
    json["dictionary"] = digest_to_json(manifest.dictionary->digest);
    json["dictionary"]["symbols"] = manifest.dictionary->symbols;
    json["dictionary"]["extra_specials"] = manifest.dictionary->extra_specials;
  }
  if (manifest.tokenizer) json["tokenizer"] = tokenizer_to_json(*manifest.tokenizer);
  if (manifest.held_out) json["held_out"] = true;
  // All in ASCII, so that showing the file is safe. A path need not be UTF-8.
  return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

Manifest parse_manifest(std::string_view json, const std::string& path) {
  const auto refuse = [&](std::string_view cause) {
    return Error(ErrorKind::data,
                 fmt::format("the manifest is damaged ({}); remove it to go on without digests", cause),
                 path);
  };
  const auto limit_depth = [](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
    return depth < 16 ? true : throw std::invalid_argument("nested too deeply");
  };
  try {
    const Json parsed = Json::parse(json, limit_depth);
    if (const std::uint64_t found = count_at(parsed, "version"); found != kManifestVersion) {
      throw Error(ErrorKind::data,
                  fmt::format("the manifest has version {}, which needs a newer lmprep", found), path);
    }
    return manifest_from_json(parsed);
  } catch (const Json::exception& error) {
    throw refuse(error.what());
  } catch (const std::logic_error& error) {
    throw refuse(error.what());
  }
}

std::optional<Manifest> read_manifest(const std::string& prefix) {
  const std::string path = sibling_of(prefix, manifest_name(file_name_of(prefix)));
  if (!os::exists(path)) return std::nullopt;
  const FileRange file(os::File::open(path));
  std::string json(std::min<std::uint64_t>(file.size(), kLargestManifest), '\0');
  file.read_at(0, json);
  return parse_manifest(json, path);
}

}  // namespace lmprep
