#include "dataset/manifest.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/require.hpp"
#include "dataset/format.hpp"
#include "io/byte_stream.hpp"
#include "io/path.hpp"
#include "io/staging.hpp"
#include "lmprep/job.hpp"

namespace lmprep {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::uint64_t kManifestVersion = 1;
constexpr std::size_t kInputsListed = 100;
constexpr std::size_t kLargestManifest = 16 * kMiB;
constexpr std::size_t kPartsListed = 150'000;
constexpr std::size_t kMostShortenedRows = 50'000;

template <class T>
std::span<const T> first_of(const std::vector<T>& all, std::size_t most) {
  return std::span(all).first(std::min(all.size(), most));
}

std::string hash_to_json(std::uint64_t hash) { return fmt::format("{:016x}", hash); }
std::uint64_t hash_from_json(const Json& json) { return std::stoull(json.get<std::string>(), nullptr, 16); }

Json wide_hash_to_json(Hash128 hash) {
  return Json::array({hash_to_json(hash.low), hash_to_json(hash.high)});
}
Hash128 wide_hash_from_json(const Json& json) {
  return {hash_from_json(json.at(0)), hash_from_json(json.at(1))};
}

Json digest_to_json(const Digest& digest) {
  return {{"bytes", digest.bytes}, {"xxh3", hash_to_json(digest.hash)}};
}

std::uint64_t count_at(const Json& json, const char* key) {
  if (!json.at(key).is_number_unsigned())
    throw std::invalid_argument(fmt::format("'{}' is not a count", key));
  return json.at(key).get<std::uint64_t>();
}

Json tokenizer_to_json(const Manifest::TokenizerRecord& tokenizer) {
  Json json = {{"path", tokenizer.path},
               {"xxh3", hash_to_json(tokenizer.digest)},
               {"symbols", tokenizer.symbols},
               {"delimiter", tokenizer.delimiter ? Json(*tokenizer.delimiter) : Json()}};
  if (!tokenizer.pattern.empty()) json["pattern"] = tokenizer.pattern;
  if (!tokenizer.special_tokens.empty()) json["special_tokens"] = tokenizer.special_tokens;
  if (tokenizer.frame)
    json["frame"] = {{"before", tokenizer.frame->before}, {"after", tokenizer.frame->after}};
  return json;
}

std::vector<std::uint32_t> ids_from_json(const Json& json) {
  std::vector<std::uint32_t> ids;
  for (const Json& id : json) {
    if (!id.is_number_unsigned()) throw std::invalid_argument("an id is not a count");
    ids.push_back(id.get<std::uint32_t>());
  }
  return ids;
}

Manifest::TokenizerRecord tokenizer_from_json(const Json& json) {
  Manifest::TokenizerRecord tokenizer{json.at("path").get<std::string>(), hash_from_json(json.at("xxh3")),
                                      count_at(json, "symbols")};
  if (tokenizer.symbols > INT32_MAX) throw std::invalid_argument("too many symbols");
  if (!json.at("delimiter").is_null()) tokenizer.delimiter = count_at(json, "delimiter");
  tokenizer.pattern = json.value("pattern", "");
  tokenizer.special_tokens = json.value("special_tokens", std::vector<std::string>());
  if (json.contains("frame")) {
    const Json& frame = json.at("frame");
    tokenizer.frame = Manifest::Frame{ids_from_json(frame.at("before")), ids_from_json(frame.at("after"))};
  }
  return tokenizer;
}

/// Values of other types are a later release's, and are passed over.
std::map<std::string, Manifest::Value> options_from_json(const Json& json) {
  std::map<std::string, Manifest::Value> options;
  for (const auto& option : json.items()) {
    const Json& value = option.value();
    if (value.is_boolean()) options[option.key()] = value.get<bool>();
    if (value.is_number_integer()) options[option.key()] = value.get<std::int64_t>();
    if (value.is_string()) options[option.key()] = value.get<std::string>();
  }
  return options;
}

ShardName shard_from_json(const Json& json) {
  ShardName shard{json.at("stem").get<std::string>(), count_at(json, "number"), count_at(json, "count")};
  if (shard.number >= shard.count) throw std::invalid_argument("the shard's number is not below the count");
  return shard;
}

Digest digest_from_json(const Json& json) {
  return {count_at(json, "bytes"), hash_from_json(json.at("xxh3"))};
}

Json tags_to_json(const Manifest::TagsRecord& tags) {
  Json json = digest_to_json(tags.digest);
  json["checksum"] = hash_to_json(tags.checksum);
  json["data_sample"] = hash_to_json(tags.data_sample);
  json["keys"] = tags.keys;
  return json;
}

Manifest::TagsRecord tags_from_json(const Json& json) {
  return {digest_from_json(json), hash_from_json(json.at("checksum")), hash_from_json(json.at("data_sample")),
          json.at("keys").get<std::vector<std::string>>()};
}

/// Release 0.2 did not record whether `select --tokens` repeated rows. It may have, unless its steps show
/// otherwise.
bool draw_may_have_repeated(const Manifest& manifest) {
  bool left_rows_out = false;
  std::uint64_t tokens = manifest.tokens;
  for (const Manifest::Step& step : manifest.steps) {
    if (step.name == "weights") left_rows_out = step.rows != 0;
    tokens += step.tokens;
  }
  if (!left_rows_out) return true;
  if (!manifest.options.contains("weights")) return false;  // all inputs were drawn from at one rate
  // Nothing is repeated if the tokens that were kept and dropped add up to the inputs' ids.
  std::uint64_t bytes = 0;
  for (const Manifest::InputRecord& input : manifest.inputs) {
    if (input.name.ends_with(".bin")) bytes += input.bytes;
  }
  return bytes != tokens * sizeof(std::uint16_t) && bytes != tokens * sizeof(std::int32_t);
}

bool takes_a_dataset_twice(const Manifest& manifest) {
  if (manifest.command != "select")
    return std::set(manifest.parts.begin(), manifest.parts.end()).size() != manifest.parts.size();
  std::set<std::string> names;
  for (const Manifest::InputRecord& input : manifest.inputs) names.insert(input.name);
  return names.size() != manifest.inputs.size() && !manifest.options.contains("dedup");
}

/// How far the count under `key`, if there is one, exceeds `listed`.
std::uint64_t count_beyond(const Json& json, const char* key, std::uint64_t listed) {
  return json.contains(key) ? std::max(count_at(json, key), listed) - listed : 0;
}

Json step_to_json(const Manifest::Step& step) {
  Json json = {{"step", step.name}, {"rows", step.rows}, {"tokens", step.tokens}};
  if (step.hash) json["xxh3"] = hash_to_json(*step.hash);
  for (const std::string& name : first_of(step.compared_with, kInputsListed)) json["with"].push_back(name);
  for (const Manifest::Step& rule : step.rules)
    json["rules"].push_back({{"step", rule.name}, {"rows", rule.rows}, {"tokens", rule.tokens}});
  return json;
}

Manifest::Step step_counts_from_json(const Json& json) {
  return {json.at("step").get<std::string>(), count_at(json, "rows"), count_at(json, "tokens")};
}

Manifest::Step step_from_json(const Json& json) {
  Manifest::Step step = step_counts_from_json(json);
  if (json.contains("xxh3")) step.hash = hash_from_json(json.at("xxh3"));
  step.compared_with = json.value("with", std::vector<std::string>());
  for (const Json& rule : json.value("rules", Json::array()))
    step.rules.push_back(step_counts_from_json(rule));
  return step;
}

/// Those beyond the limit become one without a name, so that the percentages stay right.
std::vector<Manifest::Share> listed_shares(std::vector<Manifest::Share> shares) {
  if (shares.size() <= kInputsListed + 1) return shares;
  Manifest::Share rest;
  for (const Manifest::Share& share : std::span(shares).subspan(kInputsListed)) {
    rest.tokens_in += share.tokens_in;
    rest.tokens_out += share.tokens_out;
  }
  rest.epochs =
      static_cast<double>(rest.tokens_out) / static_cast<double>(std::max<std::uint64_t>(rest.tokens_in, 1));
  shares.resize(kInputsListed);
  shares.push_back(rest);
  return shares;
}

/// The part of a manifest that tells of its job, and that the histories of later datasets keep.
Json job_to_json(const Manifest& manifest) {
  Json json = {{"lmprep", manifest.release.empty() ? std::string(version()) : manifest.release},
               {"command", manifest.command},
               {"options", Json::object()}};
  for (const auto& option : manifest.options) {
    std::visit([&](const auto& value) { json["options"][option.first] = value; }, option.second);
  }
  json["input_count"] = manifest.inputs.size() + manifest.unlisted_inputs;
  json["input_bytes"] = manifest.input_bytes();
  for (const auto& input : first_of(manifest.inputs, kInputsListed)) {
    json["inputs"].push_back({{"name", input.name}, {"bytes", input.bytes}});
    if (input.hash) json["inputs"].back()["xxh3"] = hash_to_json(*input.hash);
  }
  for (const Manifest::Step& step : manifest.steps) json["steps"].push_back(step_to_json(step));
  for (const Manifest::Share& share : listed_shares(manifest.shares)) {
    json["shares"].push_back({{"name", share.name},
                              {"tokens_in", share.tokens_in},
                              {"tokens_out", share.tokens_out},
                              {"epochs", share.epochs}});
  }
  if (const auto& where = manifest.where)
    json["where"] = {{"kept", where->kept}, {"dropped", where->dropped}};
  if (manifest.skipped != 0) json["skipped"] = manifest.skipped;
  json["sentences"] = manifest.sentences;
  json["tokens"] = manifest.tokens;
  json["replaced"] = manifest.replaced;
  if (manifest.held_out) json["held_out"] = true;
  return json;
}

Manifest job_from_json(const Json& json) {
  Manifest manifest{json.at("command").get<std::string>()};
  manifest.release = json.value("lmprep", "unknown");
  if (json.contains("options")) manifest.options = options_from_json(json.at("options"));
  for (const auto& input : json.value("inputs", Json::array()))
    manifest.inputs.push_back({input.at("name").get<std::string>(), count_at(input, "bytes")});
  manifest.unlisted_inputs = count_beyond(json, "input_count", manifest.inputs.size());
  manifest.unlisted_input_bytes = count_beyond(json, "input_bytes", manifest.input_bytes());
  for (const Json& step : json.value("steps", Json::array())) manifest.steps.push_back(step_from_json(step));
  for (const Json& share : json.value("shares", Json::array())) {
    manifest.shares.push_back({share.at("name").get<std::string>(), count_at(share, "tokens_in"),
                               count_at(share, "tokens_out"), share.at("epochs").get<double>()});
  }
  if (json.contains("where"))
    manifest.where = {.kept = count_at(json.at("where"), "kept"),
                      .dropped = count_at(json.at("where"), "dropped")};
  manifest.skipped = count_beyond(json, "skipped", 0);
  manifest.sentences = count_at(json, "sentences");
  manifest.tokens = count_at(json, "tokens");
  manifest.replaced = count_at(json, "replaced");
  manifest.held_out = json.value("held_out", false);
  return manifest;
}

Manifest manifest_from_json(const Json& json) {
  Manifest manifest = job_from_json(json);
  for (const Json& job : json.value("history", Json::array())) {
    manifest.history.names.push_back(job.at("dataset").get<std::string>());
    manifest.history.jobs.push_back(job_from_json(job));
  }
  manifest.history.unlisted_jobs = count_beyond(json, "history_count", manifest.history.jobs.size());
  for (const auto& file : json.at("files")) {
    const auto suffix = file.at("suffix").get<std::string>();
    if (!suffix.empty() && !is_known_suffix(suffix)) throw std::invalid_argument("unknown suffix");
    manifest.files[suffix] = digest_from_json(file);
  }
  if (manifest.files.empty()) throw std::invalid_argument("it lists no files");
  for (const auto& file : json.value("columns", Json::array())) {
    const auto suffix = file.at("suffix").get<std::string>();
    if (!column_suffixes().contains(suffix)) throw std::invalid_argument("unknown column");
    manifest.files[suffix] = digest_from_json(file);
  }
  if (json.contains("tags")) manifest.tags = tags_from_json(json.at("tags"));
  if (const Json& dictionary = json.at("dictionary"); !dictionary.is_null()) {
    manifest.dictionary = {digest_from_json(dictionary), count_at(dictionary, "symbols"),
                           dictionary.at("extra_specials").get<std::vector<std::string>>()};
  }
  if (json.contains("tokenizer")) manifest.tokenizer = tokenizer_from_json(json.at("tokenizer"));
  manifest.format = json.value("family", "");
  // The first release told its flat files apart only by this option.
  const auto* format = manifest.option<std::string>("format");
  if (manifest.format.empty() && manifest.is_flat() && format != nullptr) manifest.format = *format;
  if (json.contains("subword")) manifest.subword = hash_from_json(json.at("subword").at("xxh3"));
  if (json.contains("shard")) manifest.shard = shard_from_json(json.at("shard"));
  for (const Json& part : json.value("parts", Json::array())) manifest.parts.push_back(hash_from_json(part));
  if (json.contains("repeated_rows")) {
    manifest.repeated_rows = json.at("repeated_rows").get<bool>();
  } else if (manifest.options.contains("tokens") && !manifest.held_out) {
    manifest.repeated_rows = draw_may_have_repeated(manifest);
  }
  if (takes_a_dataset_twice(manifest)) manifest.repeated_rows = true;
  manifest.cut_at = count_beyond(json, "cut_at", 0);
  for (const Json& row : json.value("shortened_rows", Json::array()))
    manifest.shortened_rows.insert(
        {wide_hash_from_json(row.at("beginning")), wide_hash_from_json(row.at("whole"))});
  return manifest;
}

}  // namespace

std::uint64_t Manifest::input_bytes() const {
  std::uint64_t bytes = unlisted_input_bytes;
  for (const InputRecord& input : inputs) bytes += input.bytes;
  return bytes;
}

std::string manifest_name(const std::string& stem) {
  return sibling_of(stem, join_path(kHiddenFolder, file_name_of(stem) + ".json"));
}

std::vector<std::string> stems_with_manifests(const std::string& directory) {
  const std::string hidden = join_path(directory, kHiddenFolder);
  if (!os::exists(hidden)) return {};
  return stems_in(hidden, ".json");
}

void require_room_for_shortened_rows(std::size_t rows) {
  require(rows <= kMostShortenedRows,
          fmt::format("a manifest can list {} documents that mixes have cut, and each input of a mix may add "
                      "one; join the inputs before you mix them",
                      kMostShortenedRows));
}

std::string to_json(const Manifest& manifest) {
  Json json = {{"version", kManifestVersion}};
  json.update(job_to_json(manifest));
  for (const auto& [suffix, digest] : manifest.files) {
    // The first release refuses a suffix under "files" that it does not know.
    const char* list = column_suffixes().contains(suffix) ? "columns" : "files";
    json[list].emplace_back(Json{{"suffix", suffix}}).update(digest_to_json(digest));
  }
  if (manifest.tags) json["tags"] = tags_to_json(*manifest.tags);
  json["dictionary"] = nullptr;
  if (manifest.dictionary) {
    json["dictionary"] = digest_to_json(manifest.dictionary->digest);
    json["dictionary"]["symbols"] = manifest.dictionary->symbols;
    json["dictionary"]["extra_specials"] = manifest.dictionary->extra_specials;
  }
  if (manifest.tokenizer) json["tokenizer"] = tokenizer_to_json(*manifest.tokenizer);
  if (manifest.repeated_rows || manifest.options.contains("tokens"))
    json["repeated_rows"] = manifest.repeated_rows;
  if (manifest.cut_at != 0) json["cut_at"] = manifest.cut_at;
  require_room_for_shortened_rows(manifest.shortened_rows.size());
  for (const ShortenedRow& row : manifest.shortened_rows) {
    json["shortened_rows"].push_back(
        {{"beginning", wide_hash_to_json(row.beginning)}, {"whole", wide_hash_to_json(row.whole)}});
  }
  if (!manifest.format.empty()) json["family"] = manifest.format;
  if (manifest.subword) json["subword"] = {{"xxh3", hash_to_json(*manifest.subword)}};
  if (const auto& shard = manifest.shard)
    json["shard"] = {{"stem", shard->stem}, {"number", shard->number}, {"count", shard->count}};
  for (const std::uint64_t part : first_of(manifest.parts, kPartsListed))
    json["parts"].push_back(hash_to_json(part));
  const Manifest::History& history = manifest.history;
  if (!history.jobs.empty()) json["history_count"] = history.jobs.size() + history.unlisted_jobs;
  for (std::size_t i = 0; i < history.jobs.size(); ++i)
    json["history"].emplace_back(Json{{"dataset", history.names[i]}}).update(job_to_json(history.jobs[i]));
  // All in ASCII, so that showing the file is safe. A path need not be UTF-8.
  return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

Manifest parse_manifest(std::string_view json, const std::string& path) {
  const auto refuse = [&](std::string_view cause) {
    return Error(ErrorKind::data,
                 fmt::format("the manifest is damaged ({}); restore it, or make the dataset again; if you "
                             "remove it, nothing shows whether a file such as a loss mask is missing",
                             cause),
                 path);
  };
  const auto limit_depth = [](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
    if (depth >= 16) throw std::invalid_argument("nested too deeply");
    return true;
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
  const std::string path = manifest_name(prefix);
  if (!os::exists(path)) return std::nullopt;
  const FileRange file(os::File::open(path));
  std::string json(std::min<std::uint64_t>(file.size(), kLargestManifest), '\0');
  file.read_at(0, json);
  return parse_manifest(json, path);
}

void inherit_origin(const Manifest& own, std::optional<Manifest>& common) {
  if (!common) common = Manifest{.options = own.options, .subword = own.subword};
  std::erase_if(common->options, [&](const auto& option) {
    const auto found = own.options.find(option.first);
    return found == own.options.end() || found->second != option.second;
  });
  if (common->subword != own.subword) common->subword.reset();
  if (own.repeated_rows) common->repeated_rows = true;
  common->cut_at = std::max(common->cut_at, own.cut_at);
  common->shortened_rows.insert(own.shortened_rows.begin(), own.shortened_rows.end());
  if (!common->dictionary) common->dictionary = own.dictionary;
  if (!own.tokenizer) return;
  if (!common->tokenizer) common->tokenizer = own.tokenizer;
  if (common->tokenizer->frame != own.tokenizer->frame) common->tokenizer->frame.reset();
}

void check_digest(const Digest& found, const Digest& listed, const std::string& path) {
  if (found == listed) return;
  throw Error(
      ErrorKind::data,
      "the digest differs from the manifest's: the file is damaged, or another tool has rewritten it (if so, "
      "remove its manifest from .lmprep)",
      path);
}

}  // namespace lmprep
