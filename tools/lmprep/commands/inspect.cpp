#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/job_command.hpp"
#include "console/report_json.hpp"
#include "lmprep/examine.hpp"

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

std::string describe_profile(const DatasetProfile& profile) {
  std::string text =
      fmt::format("{}\n  layout      {}, {}\n", printable(profile.prefix), profile.layout, profile.dtype);
  if (profile.documents) text += fmt::format("  documents   {}\n", format_count(*profile.documents));
  if (!profile.documents || profile.sentences > *profile.documents)
    text += fmt::format("  sentences   {}\n", format_count(profile.sentences));
  text += fmt::format("  tokens      {}\n", format_count(profile.tokens));
  if (const auto trained = profile.trained_tokens)
    text += fmt::format("  trained     {} ({:.2f}%)\n", format_count(*trained),
                        100 * share(*trained, profile.tokens));
  const std::string words =
      profile.dictionary.empty()
          ? "none found"
          : fmt::format("{}, {} symbols", printable(profile.dictionary), format_count(profile.symbols));
  if (profile.documents) {
    text += fmt::format("  tokenizer   {}\n", words);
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
               {"length_histogram", report_json(profile.length_histogram)}};
  for (const auto& [percent, length] : profile.length_percentiles)
    json["length_percentiles"][fmt::format("{}", percent)] = length;
  if (profile.trained_tokens) json["trained_tokens"] = *profile.trained_tokens;
  if (profile.alignments) return json;
  const bool has_words = !profile.dictionary.empty();
  json.update({{"dictionary", has_words ? Json(profile.dictionary) : Json()},
               {"symbols", has_words ? Json(profile.symbols) : Json()},
               {"unknown", profile.unknown},
               {"unknown_rate", share(profile.unknown, profile.tokens)},
               {"commonest", report_json(profile.commonest)},
               {"coverage", report_json(profile.coverage)}});
  if (!has_words) {
    for (Json& token : json["commonest"]) token["word"] = nullptr;
  }
  for (Json& row : json["coverage"]) row["share"] = share(row["known_tokens"], profile.tokens);
  if (!profile.documents) return json;
  json.update({{"documents", *profile.documents}, {"tokenizer", json["dictionary"]}});
  for (const char* key : {"dictionary", "unknown", "unknown_rate", "coverage"}) json.erase(key);
  return json;
}

class InspectCommand : public ReportingCommand<InspectOptions> {
  void declare_own(OptionList& flags) override {
    flags.toggle("card", wants_card_, "Print a data card in Markdown, with each step back to the raw files");
    ReportingCommand::declare_own(flags);
  }

  void print_card() {
    const std::string card = supervise(data_card);
    if (json_flag) return print_json({{"card", card}});
    print(card);
  }

  void run() override {
    if (wants_card_) return print_card();
    const std::vector<DatasetProfile> profiles = supervise(inspect);
    if (json_flag) {
      Json datasets = Json::array();
      for (const DatasetProfile& profile : profiles) datasets.push_back(to_json(profile));
      return print_json({{"datasets", datasets}});
    }
    for (const DatasetProfile& profile : profiles) {
      if (&profile != profiles.data()) print("\n");
      print(describe_profile(profile));
    }
  }

  bool wants_card_ = false;
};

const Registration<InspectCommand> kInspectCommand({
    .name = "inspect",
    .purpose = Purpose::use_data,
    .summary = "Show datasets' counts, lengths, commonest tokens and coverage",
    .example = "lmprep inspect data-bin/train",
});

}  // namespace
}  // namespace lmprep::cli
