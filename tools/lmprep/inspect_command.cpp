#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "command.hpp"
#include "common_flags.hpp"
#include "supervisor.hpp"

namespace lmprep::cli {
namespace {

using Json = nlohmann::ordered_json;

double share(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

std::string describe_lengths(const DatasetProfile& profile) {
  constexpr double kBarWidth = 40;
  if (profile.sentences == 0) return "";
  std::string text = fmt::format("\n  Lengths: mean {:.1f}", share(profile.tokens, profile.sentences));
  for (const auto& [percent, length] : profile.length_percentiles) {
    text += fmt::format(
        ", {} {}", percent == 0 ? "min" : (percent == 100 ? "max" : fmt::format("p{}", percent)), length);
  }
  const std::uint64_t fullest =
      std::ranges::max(profile.length_histogram, {}, &DatasetProfile::LengthBin::sentences).sentences;
  for (const auto& bin : profile.length_histogram) {
    const std::string range = bin.shortest == bin.longest ? std::to_string(bin.shortest)
                                                          : fmt::format("{}-{}", bin.shortest, bin.longest);
    const std::string bar(static_cast<std::size_t>(std::ceil(kBarWidth * share(bin.sentences, fullest))),
                          '#');
    text += fmt::format("\n  {:>13} {:>14}{}{}", range, format_count(bin.sentences), bar.empty() ? "" : "  ",
                        bar);
  }
  return text + "\n";
}

std::string describe_ids(const DatasetProfile& profile) {
  if (profile.alignments || profile.tokens == 0) return "";
  std::string text = "\n  Commonest tokens (id, count, share, word):\n";
  for (const auto& token : profile.commonest) {
    text += fmt::format("  {:>13} {:>14} {:>7.2f}%  {}\n", token.id, format_count(token.count),
                        100 * share(token.count, profile.tokens), printable(token.word));
  }
  if (!profile.coverage.empty()) text += "\n  Coverage (--nwordssrc, tokens that are not <unk>):\n";
  for (const auto& [symbols, known] : profile.coverage)
    text += fmt::format("  {:>13} {:>7.2f}%\n", symbols, 100 * share(known, profile.tokens));
  return text;
}

std::string describe(const DatasetProfile& profile) {
  std::string text = fmt::format("{}\n  layout      {}, {}\n  sentences   {}\n  tokens      {}\n",
                                 printable(profile.prefix), profile.layout, profile.dtype,
                                 format_count(profile.sentences), format_count(profile.tokens));
  const std::string words =
      profile.dictionary.empty()
          ? "none found"
          : fmt::format("{}, {} symbols", printable(profile.dictionary), format_count(profile.symbols));
  if (profile.documents) {
    text += fmt::format("  documents   {}\n  tokenizer   {}\n", format_count(*profile.documents), words);
  } else if (!profile.alignments) {
    text += fmt::format("  unknown     {} ({:.2f}%)\n  dictionary  {}\n", format_count(profile.unknown),
                        100 * share(profile.unknown, profile.tokens), words);
  }
  return text + describe_lengths(profile) + describe_ids(profile);
}

Json to_json(const DatasetProfile& profile) {
  Json json = {{"prefix", profile.prefix},
               {"layout", profile.layout},
               {"dtype", profile.dtype},
               {"alignments", profile.alignments},
               {"sentences", profile.sentences},
               {"tokens", profile.tokens},
               {"length_percentiles", Json::object()},
               {"length_histogram", Json::array()}};
  for (const auto& [percent, length] : profile.length_percentiles)
    json["length_percentiles"][fmt::format("{}", percent)] = length;
  for (const auto& bin : profile.length_histogram) {
    json["length_histogram"].push_back(
        {{"shortest", bin.shortest}, {"longest", bin.longest}, {"sentences", bin.sentences}});
  }
  if (profile.alignments) return json;
  const bool has_words = !profile.dictionary.empty();
  json.update({{"dictionary", has_words ? Json(profile.dictionary) : Json()},
               {"symbols", has_words ? Json(profile.symbols) : Json()},
               {"unknown", profile.unknown},
               {"unknown_rate", share(profile.unknown, profile.tokens)},
               {"commonest", Json::array()},
               {"coverage", Json::array()}});
  for (const auto& token : profile.commonest) {
    json["commonest"].push_back(
        {{"id", token.id}, {"word", has_words ? Json(token.word) : Json()}, {"count", token.count}});
  }
  for (const auto& [symbols, known] : profile.coverage)
    json["coverage"].push_back(
        {{"symbols", symbols}, {"known_tokens", known}, {"share", share(known, profile.tokens)}});
  if (!profile.documents) return json;
  json.update({{"documents", *profile.documents}, {"tokenizer", json["dictionary"]}});
  for (const char* key : {"dictionary", "unknown", "unknown_rate", "coverage"}) json.erase(key);
  return json;
}

class InspectCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.text("path", "DIR|PREFIX", options_.path, "A folder of datasets, or one of them").required = true;
    flags.toggle("--json", json_, "Print JSON");
    flags.number("--top", options_.top, "List the N commonest tokens (default: 10)");
    declare_dictionary_choice(flags, options_.dictionary);
    job_.declare(flags, options_.resources);
  }

  void run() override {
    const std::vector<DatasetProfile> profiles =
        inspect(options_, Supervisor(job_, options_.resources).monitor());
    Json datasets = Json::array();
    for (const DatasetProfile& profile : profiles) {
      json_ ? datasets.push_back(to_json(profile))
            : print(fmt::format("{}{}", &profile == profiles.data() ? "" : "\n", describe(profile)));
    }
    if (json_) print(Json{{"datasets", datasets}}.dump(2, ' ', true, Json::error_handler_t::replace) + "\n");
  }

 private:
  InspectOptions options_;
  JobFlags job_;
  bool json_ = false;
};

}  // namespace

CommandInfo inspect_command() {
  return {"inspect", "Show datasets' counts, lengths, commonest tokens and coverage",
          "lmprep inspect data-bin/train", make_command<InspectCommand>};
}

}  // namespace lmprep::cli
