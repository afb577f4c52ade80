// A program as one could write it for an earlier release.
//
// If it stops compiling or passing, mend the library. Options are filled by name, which fails if a member is
// renamed or moved, and leaves a new member free to stand where it belongs.
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <lmprep/dataset.hpp>
#include <lmprep/dictionary.hpp>
#include <lmprep/error.hpp>
#include <lmprep/examine.hpp>
#include <lmprep/job.hpp>
#include <lmprep/loader.hpp>
#include <lmprep/merge.hpp>
#include <lmprep/preprocess.hpp>
#include <lmprep/shards.hpp>
#include <lmprep/text.hpp>
#include <lmprep/tokenize.hpp>
#include <lmprep/writer.hpp>

#define EXPECT(...) expect((__VA_ARGS__), __LINE__)

namespace {

using namespace lmprep;
using Ids = std::vector<std::int64_t>;

void expect(bool holds, int line) {
  if (holds) return;
  std::fprintf(stderr, "line %d does not hold\n", line);
  std::exit(1);
}

static_assert(Dictionary::kBos == 0 && Dictionary::kPad == 1 && Dictionary::kEos == 2 &&
              Dictionary::kUnk == 3);

Resources one_worker() {
  return {.workers = 1, .oversubscribe = false, .kernel = "portable", .chunk_bytes = 0, .memory_bytes = 0};
}

PreprocessOptions pair_job(const std::string& destination) {
  return {.trainpref = "text",
          .validpref = "",
          .testpref = "",
          .destdir = destination,
          .source_lang = "de",
          .target_lang = "en",
          .only_source = false,
          .srcdict = "",
          .tgtdict = "",
          .joined_dictionary = false,
          .thresholdsrc = 0,
          .thresholdtgt = 0,
          .nwordssrc = -1,
          .nwordstgt = -1,
          .padding_factor = 1,
          .task = "translation",
          .dict_only = false,
          .dataset_impl = DatasetImpl::mmap,
          .align_suffix = "",
          .alignfile = "",
          .overwrite = false,
          .exact_fairseq = false,
          .sync = false,
          .subword = "",
          .text = {.encoding = "",
                   .errors = InvalidText::strict,
                   .line_ends = LineEnds::any,
                   .normalize = Normalization::none,
                   .lowercase = true,
                   .segment = Segmentation::spaces},
          .resources = one_worker()};
}

TokenizeOptions document_job(const std::string& model, const std::string& prefix) {
  return {.input = {"text.de"},
          .input_format = InputFormat::lines,
          .json_keys = {"text"},
          .max_record_bytes = 1000,
          .encoding = "",
          .errors = InvalidText::strict,
          .line_ends = LineEnds::any,
          .tokenizer_model = model,
          .vocab_file = "",
          .merge_file = "",
          .tokenizer_type = "",
          .tokenizer_hf_no_include_special_tokens = false,
          .append_eod = false,
          .eod_token = "",
          .output_prefix = prefix,
          .format = OutputFormat::megatron,
          .shard_tokens = {},
          .valid_fraction = 0,
          .seed = 0,
          .overwrite = false,
          .sync = false,
          .resources = one_worker()};
}

void use_errors_and_the_machine() {
  const ThreadAllowance allowance(2);
  EXPECT(available_cpus() > 0 && available_kernels().back() == "portable" && !version().empty());
  const Error error(ErrorKind::data, "bad", "file", 3);
  EXPECT(error.kind() == ErrorKind::data && std::string(error.what()) == "file:3: bad");
  EXPECT(error.message().text == "bad" && error.message().path == "file" && error.message().line == 3);
  EXPECT(to_string(Message{"odd", "file", 1}, "warning") == "file:1: warning: odd");
  EXPECT(printable("\n") == "\\x0A");
}

void use_preprocess() {
  bool has_progressed = false;
  const auto on_progress = [&](const Progress& progress) {
    has_progressed |= !progress.phase.empty() || !progress.path.empty();
    EXPECT(progress.done_bytes + progress.total_bytes < 1000);
  };
  const Monitor monitor{on_progress, [](const Message& /*warning*/) {}, std::stop_token()};
  const PreprocessReport report = preprocess(pair_job("pair"), monitor);
  EXPECT(has_progressed && report.warnings.empty() && report.text_bytes == 14 && report.text_tokens == 11);
  const DictionaryReport& words = report.dictionaries[0];
  EXPECT(words.language == "de" && words.path == "pair/dict.de.txt" && words.symbols == 6);
  const DatasetReport& made = report.datasets[0];
  EXPECT(made.language == "de" && made.input == "text.de" && made.prefix == "pair/train.de-en.de");
  EXPECT(!made.alignments && made.sentences == 2 && made.tokens == 6 && made.replaced == 0);
  const Timings& timings = report.timings;
  EXPECT(timings.workers == 1 && timings.kernel == "portable" && timings.wall_seconds > 0);
  const PhaseTime& phase = timings.phases[0];
  EXPECT(!phase.name.empty() && phase.wall_seconds + phase.cpu_seconds + timings.serial_seconds >= 0);
}

void use_tokenize(const std::string& model) {
  const TokenizeReport report = tokenize(document_job(model, "ids/web"));
  EXPECT(report.warnings.empty() && report.skipped_records == 0 && report.text_bytes == 8);
  const TokenizedDataset& made = report.datasets[0];
  EXPECT(made.key == "text" && !made.held_out && made.prefixes[0] == "ids/web_text_document");
  EXPECT(made.documents == 2 && made.sentences == 2 && made.tokens > 0 && report.timings.workers == 1);
}

void use_shards(const std::string& model) {
  const Sharding sharding{2, false};
  const ShardStatus status = plan_shards(pair_job("sharded"), sharding, ShardPlanning{false, false});
  EXPECT(status.name == "train.de-en.de" && !status.folder.empty() && !status.finished());
  const StageStatus& first = status.stages[0];
  EXPECT(to_string(first.stage) == "count" && first.unfinished().size() == 2);
  EXPECT(first.tasks[0].state == TaskStatus::State::waiting);
  EXPECT(first.tasks[0].runner.empty() && first.tasks[0].failure.empty());
  for (const StageTask& task :
       {StageTask{Stage::count, 0, "me"}, StageTask{Stage::count, 1}, StageTask{Stage::match},
        StageTask{Stage::sum}, StageTask{Stage::sum, 1}, StageTask{Stage::reduce}, StageTask{Stage::encode},
        StageTask{Stage::encode, 1}, StageTask{Stage::join}, StageTask{Stage::join, 1}})
    EXPECT(!run_stage(pair_job("sharded"), sharding, task));
  EXPECT(run_stage(pair_job("sharded"), sharding, {Stage::finish})->datasets[0].tokens == 6);
  EXPECT(shard_status("sharded")[0].finished());

  const TokenizeOptions documents = document_job(model, "parts/web");
  EXPECT(!plan_shards(documents, {.shards = 1, .keep_shards = false}).finished());
  EXPECT(!run_stage(documents, {}, {.stage = Stage::encode, .shard = 0, .runner = ""}));
  EXPECT(!run_stage(documents, {}, {Stage::join}));
  EXPECT(run_stage(documents, {}, {Stage::finish})->datasets[0].documents == 2);
}

void use_dictionary_and_writer() {
  const Dictionary words = Dictionary::load("pair/dict.de.txt", "", std::stop_token());
  EXPECT(words == Dictionary::parse(words.text(), words.task()) && words.size() == 6);
  EXPECT(words.find("a") == 4 && words.word(5) == "b" && words.count(4) == 3);
  EXPECT(words.encode("b a") == Ids{5, 4, 2} && words.decode(words.encode("b a", false)) == "b a");

  Writer writer({.prefix = "plain/train", .dictionary = words, .layout = Layout::mmap}, Monitor());
  writer.add(Ids{4, 5, 2});
  EXPECT(Writer(std::move(writer)).finish().tokens == 3);
  Writer documents({.prefix = "dropped/x", .vocab_size = 9, .layout = Layout::megatron});
  documents.add_document(std::vector{Ids{1}, Ids{2}});
  documents.abandon();
}

void use_dataset() {
  const Dataset data("pair/train.de-en.de");
  EXPECT(data.size() == 2 && data.tokens() == 6 && data.documents() == 2 && data.layout() == Layout::mmap);
  EXPECT(Dataset(Dataset::numbered_shards("plain/train")).prefixes().size() == 1);
  const SentenceRange range = data.document(1);
  EXPECT(range.begin == 1 && range.end == 2);
  const IntView ids = data[0];
  EXPECT(ids.data != nullptr && ids.size == 4 && ids.width == 2 && !ids.is_signed && ids.bias == 0);
  EXPECT(ids[1] == 5 && ids.subview(2, 2).to_vector() == Ids{4, 2});
  Ids copied(4);
  Ids read(4);
  ids.copy_to(copied.data());
  data.read_tokens(0, read);
  EXPECT(copied == read && data.stored_sizes(0)[1] == 2 && data.checked_sizes(std::stop_token())[0] == 4);
}

void use_examine() {
  const DictionaryChoice choice{.dict = "", .task = "", .tokenizer_model = ""};
  const Verdict verdict =
      verify({.path = "plain/train", .dictionary = choice, .repair = false, .resources = one_worker()}).at(0);
  EXPECT(verdict.prefix == "plain/train" && verdict.sentences == 1 && verdict.tokens == 3);
  EXPECT(verdict.digests_checked && verdict.old_index.empty() && !verdict.fault && !verdict.documents);

  const DatasetProfile p =
      inspect({.path = "plain/train", .dictionary = choice, .top = 1, .resources = one_worker()}).at(0);
  EXPECT(p.prefix == "plain/train" && p.layout == "mmap" && p.dtype == "uint16" && !p.dictionary.empty());
  EXPECT(p.symbols == 6 && p.sentences == 1 && p.tokens == 3 && !p.alignments && p.unknown == 0);
  EXPECT(p.length_percentiles[0].percent == 0 && p.length_percentiles[0].length == 3 && !p.documents);
  const DatasetProfile::LengthBin& bin = p.length_histogram.back();
  EXPECT(bin.shortest <= 3 && bin.longest >= 3 && bin.sentences == 1);
  EXPECT(p.commonest[0].id < 6 && !p.commonest[0].word.empty() && p.commonest[0].count == 1);
  EXPECT(p.coverage.back().symbols == 6 && p.coverage.back().known_tokens == 3);

  std::string text;
  decode({.prefix = "plain/train", .dictionary = choice, .begin = 0, .end = 1, .resources = one_worker()},
         [&](std::string_view piece) { text += piece; });
  EXPECT(text == "a b\n");
}

void use_merge() {
  const MergeReport merged =
      merge({.prefixes = {"plain/train"}, .output = "merged/train", .resources = one_worker()});
  EXPECT(merged.sentences == 1 && merged.tokens == 3);
  const std::vector<std::string> inputs = {"pair/dict.de.txt", "pair/dict.en.txt"};
  EXPECT(merge_dictionaries(
             {.inputs = inputs, .output = "sum.txt", .padding_factor = 1, .resources = one_worker()}) == 8);
  EXPECT(convert_dictionary({.input = "list", .output = "converted.txt", .resources = one_worker()}) == 5);
}

void use_loaders() {
  const LoaderOptions options{"plain", "train", std::nullopt, 100, 0, 1, 1, true, 0, 1, 1, 2};
  const Loader loader = LanguageModelLoader(options, {512, BreakMode::eos});
  const Epoch epoch = loader.epoch(1, std::stop_token());
  const Batch batch = epoch[0];
  EXPECT(epoch.size() == 1 && epoch.skipped() == 0 && !batch.empty() && batch.id == Ids{0});
  EXPECT(batch.ntokens == 3 && batch.src_lengths == Ids{3} && batch.prev_output_tokens.rows == 0);
  EXPECT(batch.src_tokens.columns == 3 && batch.target.values == Ids{4, 5, 2});
  const LoaderState state = epoch.state_after(1);
  EXPECT(state.version == LoaderState::kVersion && state.epoch == 1 && state.batches_done == 1);
  EXPECT(state.fingerprint != 0 && loader.resume(state).size() == 0);

  const TranslationLoader pairs({.data = "pair", .max_tokens = 100},
                                {"de", "en", 1024, 1024, true, false, 1});
  EXPECT(pairs.epoch(1)[0].prev_output_tokens.rows == 2);
}

}  // namespace

/// Takes a tokenizer.json, and works in an empty folder.
int main(int argc, char** argv) {
  EXPECT(argc == 2 && std::filesystem::is_empty("."));
  std::ofstream("text.de") << "A b a\na\n";
  std::ofstream("text.en") << "x y\nx\n";
  std::ofstream("list") << "word\n";
  use_errors_and_the_machine();
  use_preprocess();
  use_tokenize(argv[1]);
  use_shards(argv[1]);
  use_dictionary_and_writer();
  use_dataset();
  use_examine();
  use_merge();
  use_loaders();
}
