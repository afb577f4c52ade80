#include "jobs/learn/passes.hpp"

#include <fmt/core.h>

#include "base/stop.hpp"
#include "base/utf8.hpp"
#include "jobs/learn/merge_learner.hpp"
#include "jobs/learn/piece_counter.hpp"
#include "options/described.hpp"
#include "scan/scan.hpp"
#include "text/unicode.hpp"

namespace lmprep {
namespace {

/// A file spells each token twice at most, and lmprep reads no tokenizer of more than 256 MiB.
constexpr std::uint64_t kMostSymbolBytes = 100 * kMiB;

struct PieceSizes {
  std::uint64_t pieces = 0;
  std::uint64_t gaps = 0;
};

PieceSizes measure_pieces(const WordTable& table, const ModelKind& kind) {
  PieceSizes sizes;
  for (WordId id = 0; id < table.id_bound(); ++id) {
    if (table.count(id) == 0) continue;
    ++sizes.pieces;
    sizes.gaps += table.word(id).size() + kind.traits().added_width;
  }
  return sizes;
}

void require_learnable(const PieceSizes& sizes, const ReadAmount& read, const Input& input) {
  if (sizes.pieces == 0 && read.skipped_records != 0 && read.documents == 0)
    throw Error(ErrorKind::data, "every record is invalid; run without --errors skip to see why", input.name);
  if (sizes.pieces == 0) throw Error(ErrorKind::data, "there is no text to learn from", input.name);
  if (sizes.gaps > MergeLearner::kMostGaps) {
    throw Error(ErrorKind::data,
                "the distinct pieces have more than the limit of 4 GiB; learn from a part of the text",
                input.name);
  }
}

/// Each merge can touch any piece, so the pieces cannot wait on disk. How many there are shows only as the
/// text is read, so the job is refused at the moment at which they would outgrow its memory.
void require_room(const Budget& budget, std::uint64_t bytes) {
  constexpr std::uint64_t kProgramBytes = 32 * kMiB;  // of which shared libraries may take half
  if (bytes + std::min(kProgramBytes, budget.total_bytes / 2) <= budget.total_bytes) return;
  throw Error(
      ErrorKind::memory,
      fmt::format("the text's distinct pieces need more than the {} MiB that the job may use; give it "
                  "more, or learn from a part of the text",
                  budget.total_bytes / kMiB));
}

/// A pattern that takes only letters for a word cuts it at each combining mark. In Hindi, Tamil or Thai
/// that is every other character, and no merge reaches across a cut. Returns the share of such pieces.
double share_cut_at_marks(const WordTable& table) {
  double all = 0;
  double cut = 0;
  for (WordId id = 0; id < table.id_bound(); ++id) {
    if (table.count(id) == 0 || table.word(id).empty()) continue;
    const CodePoint first = first_code_point(table.word(id));
    all += static_cast<double>(table.count(id));
    if (first.valid && char_kinds()[first.value] == CharKind::combining)
      cut += static_cast<double>(table.count(id));
  }
  return cut / all;
}

/// Returns whether it warned.
bool warn_of_cut_words(Job& job, const LearnBpeOptions& options, const WordTable& table) {
  constexpr double kLeastNotableShare = 0.02;
  const double share = options.type == BpeType::codes ? 0 : share_cut_at_marks(table);
  if (share < kLeastNotableShare) return false;
  job.warn({fmt::format(
      "the pattern cuts words at vowel signs and other combining marks, which start {:.0f}% of the pieces, "
      "so "
      "no such word can become a token; pass --like with a tokenizer that keeps them whole, such as a "
      "tekken.json or o200k's rank file",
      100 * share)});
  return true;
}

void add_pieces(const Job& job, const WordTable& table, Alphabet& alphabet, MergeLearner& learner) {
  std::vector<Symbol> spelled;
  for (WordId id = 0; id < table.id_bound(); ++id) {
    throw_if_stopped(job.stop());
    if (table.count(id) == 0) continue;
    spelled.clear();
    alphabet.spell(table.word(id), spelled);
    learner.add_piece(spelled, table.count(id));
    require_room(job.budget(), table.bytes() + learner.bytes());
  }
}

std::int64_t least_count_of(const LearnBpeOptions& options, const ModelKind& kind) {
  return static_cast<std::int64_t>(options.min_frequency.value_or(kind.traits().least_count));
}

std::uint64_t merges_wanted(const LearnBpeOptions& options, const LearnedModel& model) {
  if (options.merges) return *options.merges - model.merges.size();
  return *options.vocab_size - std::min(*options.vocab_size, model.symbols.size());
}

void merge_up_to_size(Job& job, const LearnBpeOptions& options, MergeLearner& learner, LearnedModel& model) {
  job.begin_progress("", merges_wanted(options, model));
  while (merges_wanted(options, model) != 0 && model.symbols.bytes() <= kMostSymbolBytes) {
    throw_if_stopped(job.stop());
    require_room(job.budget(), learner.bytes_for_merge());
    const std::optional<SymbolPair> merge = learner.merge_next();
    if (!merge) return;
    model.merges.push_back(*merge);
    job.advance(1);
  }
}

void warn_of_other_size(Job& job, const LearnBpeOptions& options, const LearnedModel& model,
                        std::int64_t least_count, bool cuts_words) {
  if (options.vocab_size && model.merges.empty() && model.symbols.size() >= *options.vocab_size) {
    return job.warn(
        {fmt::format("the vocabulary has {} tokens before any merge, so none was learned; "
                     "raise --vocab-size",
                     model.symbols.size())});
  }
  if (merges_wanted(options, model) == 0) return;
  const std::string reached =
      options.merges ? fmt::format("{} of the {} merges", model.merges.size(), *options.merges)
                     : fmt::format("{} of the {} tokens", model.symbols.size(), *options.vocab_size);
  std::string cause = "no pair is left to merge; give more text";
  if (least_count > 1)
    cause =
        fmt::format("no other pair occurs {} times; give more text, or lower --min-frequency", least_count);
  if (cuts_words) cause = "the pattern leaves too few pairs to merge";
  if (model.symbols.bytes() > kMostSymbolBytes)
    cause = "the tokens have reached the limit of 100 MiB; check that this is text, with spaces in it";
  job.warn({fmt::format("learned only {}, since {}", reached, cause)});
}

}  // namespace

LearnPlan plan_learning(Job& job, const LearnBpeOptions& options) {
  check_options(options);
  require(!options.output.empty(), "--output needs a name");
  require(options.vocab_size.has_value() != options.merges.has_value(),
          "give one of --vocab-size and --merges");
  LearnPlan plan{.input_format = document_format(options.input_format), .records = record_options(options)};
  const bool learns_codes = options.type == BpeType::codes;
  plan.kind = learns_codes ? make_codes_kind(options) : make_byte_level_kind(options, job.warner());
  plan.records.keeps_blank_lines = learns_codes && !plan.input_format.has_keys;  // tabs are letters there
  return plan;
}

void claim_model(const LearnPlan& plan, const Input& input, OutputSet& outputs) {
  outputs.protect(identities_of(input));
  for (const std::string& name : plan.kind->traits().files) outputs.claim_file(name);
}

std::unique_ptr<WordTable> make_piece_table(const Job& job) {
  const Budget budget = job.budget();
  const std::uint64_t caches = budget.cache_bytes * static_cast<std::size_t>(budget.workers);
  return std::make_unique<WordTable>([=](std::uint64_t bytes) { require_room(budget, bytes + caches); });
}

ReadAmount count_pieces(Job& job, const LearnPlan& plan, const Source& source, OutputSet& outputs,
                        WordTable& pieces) {
  PieceCounts counts{pieces};
  const auto make_counter = [&](const std::stop_token& stop) {
    const EncoderOptions cutting{.kernel = job.kernel(),
                                 .cache_bytes = source.useful_cache_bytes(job.budget().cache_bytes),
                                 .stop = stop,
                                 .memory_bytes = job.budget().total_bytes};
    return std::make_unique<PieceCounter>(*plan.kind, RecordReader(plan.input_format, plan.records), cutting,
                                          counts);
  };
  const std::vector<std::vector<Sink*>> no_sinks(1);
  const ScanResult scanned = scan(job, {source, outputs.staging(), make_counter, no_sinks});
  const bool skips = plan.records.text.errors == InvalidText::skip;
  return {scanned.bytes_read, counts.documents, counts.document_bytes, skips ? scanned.repairs : 0,
          scanned.where};
}

LearnedModel learn_merges(Job& job, const LearnBpeOptions& options, const LearnPlan& plan,
                          std::unique_ptr<WordTable> pieces, const ReadAmount& read, const Input& input) {
  job.begin_phase("pairs");
  const ModelKind& kind = *plan.kind;
  const PieceSizes sizes = measure_pieces(*pieces, kind);
  require_learnable(sizes, read, input);
  const bool cuts_words = warn_of_cut_words(job, options, *pieces);
  LearnedModel model{.distinct_pieces = sizes.pieces};
  MergeLearner learner(model.symbols, kind.traits().ties, least_count_of(options, kind), sizes.gaps);
  add_pieces(job, *pieces, *kind.make_alphabet(model.symbols), learner);
  pieces.reset();

  job.begin_phase(std::string(kLearningPhase));
  merge_up_to_size(job, options, learner, model);
  warn_of_other_size(job, options, model, least_count_of(options, kind), cuts_words);
  model.tokens = static_cast<std::uint64_t>(learner.tokens());
  return model;
}

void stage_model(Job& job, const LearnPlan& plan, const LearnedModel& model, OutputSet& outputs) {
  job.begin_phase("write");
  const std::vector<std::string> contents = plan.kind->write(model.symbols, model.merges);
  for (std::size_t i = 0; i < contents.size(); ++i) {
    // The first is the model, which would load without its settings too.
    const Staging::Role role = i == 0 ? Staging::Role::marker : Staging::Role::content;
    outputs.staging().create_with(plan.kind->traits().files[i], role, contents[i]);
  }
}

LearnBpeReport make_report(const LearnBpeOptions& options, const LearnedModel& model, const ReadAmount& read,
                           const Input& input) {
  return {.output = options.output,
          .vocab_size = model.symbols.size(),
          .merges = model.merges.size(),
          .distinct_pieces = model.distinct_pieces,
          .documents = read.documents,
          .document_bytes = read.document_bytes,
          .tokens = model.tokens,
          .bytes_per_token = static_cast<double>(read.document_bytes) / static_cast<double>(model.tokens),
          .skipped_records = read.skipped_records,
          .text_bytes = read.text_bytes,
          .input_files = input.files.size(),
          .where = read.where.counts()};
}

}  // namespace lmprep
