// A data card. All but the counts and lengths comes from the manifest, so no input needs to be there still.
#include <fmt/core.h>

#include "dataset/history.hpp"
#include "dataset/resolve/resolve.hpp"
#include "io/path.hpp"
#include "jobs/inspect/lengths.hpp"
#include "jobs/inspect/markdown.hpp"
#include "lmprep/preprocess.hpp"
#include "lmprep/select.hpp"
#include "lmprep/wording.hpp"
#include "options/described.hpp"
#include "rows/dataset_checks.hpp"

namespace lmprep {
namespace {

using markdown::Cells;
using markdown::code;

std::string percentage(std::uint64_t part, std::uint64_t whole) {
  return fmt::format("{:.2f}%",
                     whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole));
}

DatasetProfile measure_shards(Job& job, const std::vector<DatasetInfo>& shards) {
  DatasetProfile profile;
  LengthCounts lengths;
  for (const DatasetInfo& shard : shards) {
    if (shard.manifest_is_stale) {
      throw Error(ErrorKind::data,
                  "the files are not those that the manifest lists; 'lmprep verify' tells more",
                  shard.prefix);
    }
    const DatasetReader reader(DatasetFiles::reopen(shard));
    std::uint64_t sentences = 0;
    for (const auto& [length, count] : count_lengths(job, reader)) {
      lengths[length] += count;
      sentences += count;
    }
    profile.tokens += reader.tokens();
    if (const auto documents = count_documents(reader, sentences))
      profile.documents = profile.documents.value_or(0) + *documents;
    if (shard.has(Column::mask))
      profile.trained_tokens =
          profile.trained_tokens.value_or(0) + count_set_tokens(job, reader, Column::mask);
  }
  describe_lengths(lengths, profile);
  return profile;
}

void add_vocabulary_rows(const Manifest& manifest, std::vector<Cells>& rows) {
  if (const auto& tokenizer = manifest.tokenizer) {
    const std::string name = tokenizer->path.empty() ? "" : code(tokenizer->path) + ", ";
    rows.push_back({"Tokenizer", fmt::format("{}{}, digest {:016x}", name,
                                             counted(tokenizer->symbols, "token"), tokenizer->digest)});
    rows.push_back(
        {"Delimiter", tokenizer->delimiter ? fmt::format("id {}", *tokenizer->delimiter) : "none"});
  }
  if (const auto& dictionary = manifest.dictionary) {
    rows.push_back({"Dictionary", fmt::format("{}, digest {:016x}", counted(dictionary->symbols, "symbol"),
                                              dictionary->digest.hash)});
  }
}

std::string contents_table(const std::vector<DatasetInfo>& shards, const DatasetProfile& profile) {
  const DatasetInfo& first = shards.front();
  std::vector<Cells> rows = {{"Property", "Value"}, {"Format", std::string(first.format().name)}};
  if (shards.size() > 1) rows.push_back({"Shards", format_count(shards.size())});
  if (profile.documents) rows.push_back({"Documents", format_count(*profile.documents)});
  if (profile.sentences > profile.documents) rows.push_back({"Sentences", format_count(profile.sentences)});
  rows.push_back({"Tokens", format_count(profile.tokens)});
  if (const auto trained = profile.trained_tokens)
    rows.push_back({"Trained tokens",
                    fmt::format("{} ({})", format_count(*trained), percentage(*trained, profile.tokens))});
  if (first.manifest) add_vocabulary_rows(*first.manifest, rows);
  return markdown::table(rows);
}

std::string lengths_section(const DatasetProfile& profile) {
  if (profile.sentences == 0) return "";
  const double mean = static_cast<double>(profile.tokens) / static_cast<double>(profile.sentences);
  std::vector<Cells> rows = {{"Mean"}, {fmt::format("{:.1f}", mean)}};
  for (const auto& [percent, length] : profile.length_percentiles) {
    const std::string extreme = percent == 0 ? "Shortest" : "Longest";
    rows[0].push_back(percent == 0 || percent == 100 ? extreme : fmt::format("p{}", percent));
    rows[1].push_back(format_count(length));
  }
  return "## Lengths in tokens\n\n" + markdown::table(rows);
}

bool is_recorded_by_select(const std::string& name) {
  SelectOptions options;
  OptionList list;
  describe(list, options);
  const auto is_recorded = [&](const Option& option) {
    return option.name == name && option.record == Option::Record::changed;
  };
  return std::ranges::any_of(list.all(), is_recorded);
}

/// Without the defaults, and without those that select and merge inherit from their inputs.
ManifestOptions chosen_options(const Manifest& job) {
  if (job.command == "merge") return {};
  const ManifestOptions defaults = job.command == "preprocess" ? manifest_options(PreprocessOptions())
                                                               : manifest_options(TokenizeOptions());
  ManifestOptions chosen = job.options;
  std::erase_if(chosen, [&](const auto& option) {
    if (job.command == "select") return !is_recorded_by_select(option.first);
    return defaults.contains(option.first) && defaults.at(option.first) == option.second;
  });
  return chosen;
}

/// Empty for one that is off, or has no value.
std::string spell_option(const std::string& name, const Manifest::Value& value) {
  if (const auto* is_on = std::get_if<bool>(&value)) return *is_on ? "--" + name : "";
  if (const auto* number = std::get_if<std::int64_t>(&value)) return fmt::format("--{} {}", name, *number);
  const auto& text = std::get<std::string>(value);
  return text.empty() ? "" : fmt::format("--{} {}", name, text);
}

std::string job_paragraph(const Manifest& job) {
  std::string text = fmt::format("lmprep {} wrote {}", code(job.release), counted(job.tokens, "token"));
  if (job.replaced != 0) text += fmt::format(", of which {} are unknown words", format_count(job.replaced));
  text += job.held_out ? ". They are the held-out part." : ".";
  std::string options;
  for (const auto& [name, value] : chosen_options(job)) {
    const std::string spelled = spell_option(name, value);
    if (!spelled.empty()) options += (options.empty() ? " Its options were " : ", ") + code(spelled);
  }
  return text + options + (options.empty() ? "\n\n" : ".\n\n");
}

std::string files_table(const Manifest& job) {
  std::vector<Cells> rows = {Cells{"Input", "Bytes"}};
  for (const Manifest::InputRecord& input : job.inputs)
    rows.push_back({code(input.name), input.bytes == 0 ? "" : format_count(input.bytes)});
  if (job.unlisted_inputs != 0) {
    const std::string bytes = job.unlisted_input_bytes == 0 ? "" : format_count(job.unlisted_input_bytes);
    rows.push_back({counted(job.unlisted_inputs, "more file"), bytes});
  }
  return markdown::table(rows);
}

std::string shares_table(const Manifest& job) {
  std::vector<Cells> rows = {{"Input", "Tokens in", "Tokens out", "Share", "Epochs"}};
  std::uint64_t whole = 0;
  for (const Manifest::Share& share : job.shares) whole += share.tokens_out;
  for (const Manifest::Share& share : job.shares) {
    const std::string name = share.name.empty() ? "further inputs" : code(share.name);
    rows.push_back({name, format_count(share.tokens_in), format_count(share.tokens_out),
                    percentage(share.tokens_out, whole), fmt::format("{:.2f}", share.epochs)});
  }
  return markdown::table(rows);
}

std::string dropped_table(const Manifest& job) {
  std::vector<Cells> rows = {{"Step", "Rows removed", "Tokens removed"}};
  if (job.where) rows.push_back({code("where"), format_count(job.where->dropped), ""});
  if (job.skipped != 0) rows.push_back({"invalid records", format_count(job.skipped), ""});
  for (const Manifest::Step& step : job.steps) {
    if (step.name == "shuffle") continue;
    std::string name = code(step.name);
    for (const std::string& other : step.compared_with) name += " " + code(other);
    rows.push_back({name, format_count(step.rows), format_count(step.tokens)});
    for (const Manifest::Step& rule : step.rules) {
      if (rule.rows == 0) continue;
      rows.push_back({"of those, " + code(rule.name), format_count(rule.rows), format_count(rule.tokens)});
    }
  }
  return markdown::table(rows);
}

std::string history_section(const Manifest::History& history) {
  std::string text = "## How it was made\n\n";
  if (history.jobs.empty()) return text + "No manifest records that.\n\n";
  if (history.unlisted_jobs != 0)
    text += fmt::format("The list leaves out {}.\n\n", counted(history.unlisted_jobs, "earlier job"));
  for (std::size_t i = 0; i < history.jobs.size(); ++i) {
    const Manifest& job = history.jobs[i];
    text += fmt::format("### {}. {} made {}\n\n", i + 1, code(job.command), code(history.names[i]));
    text += job_paragraph(job);
    text += job.shares.empty() ? files_table(job) : shares_table(job);
    text += dropped_table(job);
  }
  return text;
}

std::string card_of(Job& job, const DatasetView& dataset, std::size_t side) {
  const std::vector<DatasetInfo>& shards = dataset.sides[side].shards;
  const DatasetProfile profile = measure_shards(job, shards);
  Manifest::History history;
  add_to_history(dataset, side, history);
  const std::string name = file_name_of(shards.size() == 1 ? shards.front().prefix : dataset.prefix);
  return fmt::format("# {}\n\n", code(name)) + contents_table(shards, profile) + lengths_section(profile) +
         history_section(history);
}

}  // namespace

std::string data_card(const InspectOptions& options, const Monitor& monitor) {
  return run_job(options.resources, monitor, [&](Job& job) {
    job.begin_phase("inspect");
    std::string text;
    for (const DatasetPaths& paths : find_datasets(options.path)) {
      const DatasetView dataset = open_dataset(paths);
      for (std::size_t side = 0; side < dataset.sides.size(); ++side) text += card_of(job, dataset, side);
    }
    if (text.empty()) throw no_such_dataset(options.path);
    text.pop_back();  // the empty line after the last block
    return text;
  });
}

}  // namespace lmprep
