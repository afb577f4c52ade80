#include "jobs/select/dropped_list.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <variant>
#include <vector>

#include "base/utf8.hpp"
#include "jobs/select/choice/outcome.hpp"
#include "jobs/select/row_stats.hpp"
#include "jobs/select/steps/row_text.hpp"
#include "rows/row_reader.hpp"
#include "text/json_string.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kCharactersInExcerpt = 200;
/// A character may take four tokens, so these reach past the excerpt's end.
constexpr std::size_t kTokensForExcerpt = 4 * (kCharactersInExcerpt + 4);

/// All in ASCII. A path need not be UTF-8.
std::string path_as_json(const std::string& path) {
  return nlohmann::json(path).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

/// Ids may spell bytes that are not UTF-8, which JSON must be.
void append_text_as_json(std::string_view text, std::size_t most_characters, std::string& out) {
  std::string shown;
  for (std::size_t count = 0; count < most_characters && !text.empty(); ++count) {
    const CodePoint character = first_code_point(text);
    shown += character.valid ? text.substr(0, character.size) : "\uFFFD";
    text.remove_prefix(character.size);
  }
  if (!text.empty()) shown += "…";
  append_json_string(shown, out);
}

struct ExplainedRow : DroppedRow {
  /// For a duplicate, the row that it repeats.
  std::variant<std::monostate, QualityFault, TestMatch, InputRow> cause = {};
};

/// Joins each dropped row with what the step that dropped it has noted.
class ExplainedRows {
 public:
  ExplainedRows(std::size_t shard, const BlockSource& stats, const BlockSource& choice)
      : dropped_(choice, channel_of(Sent::dropped_rows, shard)),
        originals_(choice, channel_of(Sent::originals, shard)),
        faults_(stats, kQualityFaults),
        matches_(stats, kTestMatches) {}

  /// A unit is read once for each batch that it is in, so a batch grows with the unit.
  void take_batch(std::vector<ExplainedRow>& rows) {
    constexpr std::size_t kUsualRows = 4096;
    rows.clear();
    while (rows.size() < kUsualRows || rows.size() < rows.back().row_in_unit / 16) {
      const std::optional<DroppedRow> dropped = dropped_.next();
      if (!dropped) return;
      rows.push_back({*dropped});
      if (is_filtered(dropped->reason)) rows.back().cause = faults_.next().value();
      if (dropped->reason == DropReason::contaminated) rows.back().cause = matches_.next().value();
      if (is_duplicate(dropped->reason)) rows.back().cause = originals_.next().value();
    }
  }

 private:
  RecordReceiver<DroppedRow> dropped_;
  RecordReceiver<InputRow> originals_;
  RecordReceiver<QualityFault> faults_;
  RecordReceiver<TestMatch> matches_;
};

/// What the workers share.
struct ListedNames {
  ListedNames(Job& job, const SelectPlan& plan) {
    for (const std::string& name : plan.inputs.names) inputs.push_back(path_as_json(name));
    for (const std::string& name : plan.inputs.references) inputs.push_back(path_as_json(name));
    for (const std::string& name : plan.tests.names()) tests.push_back(path_as_json(name));
    for (std::size_t side = 0; side < plan.sides() && !tests.empty(); ++side)
      spellings.push_back(plan.inputs.tracks[side].detokenizer->spellings(job.workers().loop()));
  }

  std::vector<std::string> inputs;
  std::vector<std::string> tests;
  std::vector<Spellings> spellings;  ///< By side, with --exclude.
};

/// One for each worker.
class DroppedLineWriter {
 public:
  DroppedLineWriter(const SelectPlan& plan, const ListedNames& names)
      : plan_(plan),
        names_(names),
        reader_(plan.set(), RowReader::Ids::to_be_shown, RowReader::Tags::read),
        text_(plan.inputs) {}

  void append_lines(std::span<const ExplainedRow> rows, std::string& out) {
    while (!rows.empty()) {
      const std::size_t unit = rows.front().unit;
      const auto is_in_unit = [&] { return !rows.empty() && rows.front().unit == unit; };
      std::uint64_t number = 0;
      reader_.read(unit, [&](const Row& row) {
        if (!is_in_unit() || rows.front().row_in_unit != number++) return;
        append_line(rows.front(), row, out);
        rows = rows.subspan(1);
      });
      if (is_in_unit()) throw changed_rows_error();
    }
  }

 private:
  void append_line(const ExplainedRow& dropped, const Row& row, std::string& out) {
    const RowSet& set = plan_.set();
    out += fmt::format(R"({{"input": {}, "row": {}, "reason": "{}")",
                       names_.inputs[set.shards[set.units[dropped.unit].shard].input], dropped.row_in_input,
                       kReasonNames[static_cast<std::size_t>(dropped.reason)]);
    append_cause(dropped, row, out);
    out += ", ";
    append_json_members(*row.tracks[0].tag, out);
    append_excerpt(row, out);
    out += "}\n";
  }

  void append_cause(const ExplainedRow& dropped, const Row& row, std::string& out) {
    if (const auto* original = std::get_if<InputRow>(&dropped.cause))
      out += fmt::format(R"(, "match": {{"input": {}, "row": {}}})", names_.inputs[original->input],
                         original->row);
    if (const auto* fault = std::get_if<QualityFault>(&dropped.cause))
      out +=
          fmt::format(R"(, "rule": "{}", "value": {})", plan_.quality.rules[fault->rule].name, fault->value);
    if (const auto* match = std::get_if<TestMatch>(&dropped.cause)) {
      out += fmt::format(R"(, "match": {{"file": {}, "line": {}, "words": )", names_.tests[match->line.file],
                         match->line.line);
      const std::string_view text = text_.spell(row, match->side, names_.spellings[match->side]);
      append_text_as_json(words_.find_words(text, match->first_word, match->words), SIZE_MAX, out);
      out += '}';
    }
  }

  /// A tab divides the sides of a pair, as in `decode`.
  void append_excerpt(const Row& row, std::string& out) {
    if (!plan_.inputs.tracks[0].detokenizer || !plan_.inputs.tracks[plan_.sides() - 1].detokenizer) return;
    std::string sides(text_.decode(row, 0, kTokensForExcerpt));
    if (plan_.sides() == 2) sides.append("\t").append(text_.decode(row, 1, kTokensForExcerpt));
    out += R"(, "excerpt": )";
    append_text_as_json(sides, kCharactersInExcerpt, out);
  }

  const SelectPlan& plan_;
  const ListedNames& names_;
  RowReader reader_;
  RowText text_;
  WordHasher words_;
};

}  // namespace

void write_dropped_rows(Job& job, const SelectPlan& plan, std::size_t shard, const BlockSource& stats,
                        const BlockSource& choice, OutputFile& file) {
  struct Slot {
    std::vector<ExplainedRow> rows;
    std::string lines;
  };
  job.begin_phase("list");
  ExplainedRows all(shard, stats, choice);
  const ListedNames names(job, plan);
  PerWorker<DroppedLineWriter> writers(job.workers(),
                                       [&] { return std::make_unique<DroppedLineWriter>(plan, names); });
  std::vector<Slot> slots(job.workers().size() + 1);
  const auto claim = [&](std::size_t slot) {
    all.take_batch(slots[slot].rows);
    return !slots[slot].rows.empty();
  };
  const auto format = [&](std::size_t slot) {
    slots[slot].lines.clear();
    writers.local().append_lines(slots[slot].rows, slots[slot].lines);
  };
  const auto write = [&](std::size_t slot) { file.append(slots[slot].lines); };
  job.workers().run({slots.size(), claim, format, write, {}});
  file.close();
}

}  // namespace lmprep
