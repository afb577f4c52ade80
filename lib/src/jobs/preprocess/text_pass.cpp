#include "jobs/preprocess/text_pass.hpp"

#include "base/utf8.hpp"

namespace lmprep {
namespace {

std::uint64_t skipped_records_of(const TextPlan& plan, const ScanResult& scanned) {
  const ReadOptions& reading = plan.source->options();
  return reading.skips_records && reading.text.errors == InvalidText::skip ? scanned.repairs : 0;
}

void refuse_all_skipped(std::uint64_t lines, std::uint64_t skipped, const Input& input) {
  if (lines != 0 || skipped == 0 || input.partial) return;
  throw Error(ErrorKind::data, "every record is invalid; run without --errors skip to see why", input.name);
}

}  // namespace

void TextPass::scan(ScanRequest::MakeEncoder make_encoder, const std::optional<IdMapping>& known) {
  using Output = TextPlan::Output;
  Staging& staging = outputs_.staging();
  std::vector<Sink*> sinks;
  if (plan_.output == Output::copy)
    sinks.push_back(&copy_.emplace(staging.create(plan_.stem, Staging::Role::marker)));
  if (plan_.output == Output::dataset || plan_.aligned)
    sinks.push_back(&builder_.emplace(job_, outputs_, plan_.stem, known));
  if (plan_.output == Output::dataset) {
    const Storage any_storage = format_of(Layout::mmap).storage_for(0);  // tags do not depend on it
    sinks.push_back(&tags_.emplace(job_, outputs_, plan_.spec(any_storage)));
  }
  scanned_ = lmprep::scan(job_, {*plan_.source, staging, std::move(make_encoder), {sinks}});
  refuse_all_skipped(scanned_->outputs[0].total.lines, skipped_records_of(plan_, *scanned_), plan_.input());
}

void TextPass::write(const IdMapping& mapping, const Vocabulary* vocabulary) {
  constexpr std::size_t kUnknownWordsShown = 8;
  TextStats stats = stats_of(*scanned_, 0, mapping.sentences);
  if (builder_) {
    part_ = builder_->finish(*scanned_, 0, mapping);
    if (tags_) tags_->finish(plan_.input(), *scanned_, 0, *part_);
    part_->stats.skipped = skipped_records_of(plan_, *scanned_);
    std::vector<std::string>& unknown_words = part_->stats.unknown_words;
    for (const WordId word : builder_->often_replaced()) {
      if (vocabulary == nullptr || unknown_words.size() == kUnknownWordsShown) break;
      unknown_words.push_back(excerpt(vocabulary->table().word(word)));
    }
    stats = part_->stats;
    output_ = plan_files({&*part_, 1}, plan_.spec(mapping.storage));
  }
  lines_ = TextLines::of({&plan_.input(), 1}, plan_.suffix, std::move(stats));
}

void TextPass::adopt(OutputPlan output, const std::vector<Input>& shards) {
  lines_ = TextLines::of(shards, plan_.suffix, output.total);
  output_ = std::move(output);
  stats().where.conclude(plan_.input().name);
  refuse_all_skipped(stats().lines, stats().skipped, plan_.input());
  if (stats().lines == 0 && stats().where.is_empty()) job_.warn({"the input is empty", plan_.input().name});
}

void TextPass::stage(Manifest manifest) {
  list_inputs(plan_.input(), manifest);
  if (plan_.output == TextPlan::Output::dataset) {
    warn_of_unmet_keys(job_, {&*output_, 1}, plan_.input().name);
    outputs_.stage(*output_, std::move(manifest));
  } else if (copy_) {
    manifest.files = {{"", copy_->close()}};
    manifest.dictionary.reset();  // text suits any
    manifest.where = stats().where.counts();
    manifest.sentences = stats().lines;
    manifest.tokens = stats().tokens;
    manifest.replaced = stats().replaced;
    outputs_.add_manifest(plan_.stem, manifest);
  }
}

DatasetReader TextPass::read_back() const {
  const std::vector<FilePlan>& files = output_->datasets.front().files;
  return {files[1].existing->path, files[0].existing->path};
}

}  // namespace lmprep
