#include "pipeline/text_pass.hpp"

namespace lmprep {

void TextPass::scan(PerWorker<ChunkEncoder>::Make make_encoder, const std::optional<IdMapping>& known,
                    std::size_t sharers) {
  using Output = TextPlan::Output;
  job_.begin_phase("scan");
  if (plan_.output == Output::copy) copy_ = &destination_.staging().create(plan_.stem, Staging::Role::marker);
  if (plan_.output == Output::dataset || plan_.aligned) {
    dataset_.emplace(destination_.add_dataset(plan_.stem, plan_.output == Output::dataset));
    builder_.emplace(job_, destination_.staging(), dataset_->bin, dataset_->index,
                     job_.budget().spill_bytes / sharers);
  }
  const bool files_in_turn = copy_ != nullptr || plan_.input.files.size() == 1;
  if (builder_ && known && files_in_turn) builder_->write_through(*known);

  const auto sink = [&](const ChunkPlace& place, std::string_view text, const IdChunk& ids) {
    if (copy_ != nullptr) copy_->write_at(place.start.text_bytes, text);
    if (builder_) builder_->add(place, ids);
  };
  scanned_ = lmprep::scan(job_, {plan_.input, plan_.reading, std::move(make_encoder), sink, files_in_turn},
                          plan_.window_bytes);
}

void TextPass::finish(const IdMapping& mapping, Manifest manifest) {
  job_.begin_phase("write");
  written_.tokens = scanned_.total.ids + scanned_.total.lines;
  if (builder_) written_ = builder_->finish(scanned_, mapping);
  if (plan_.output == TextPlan::Output::none) return;

  if (copy_ != nullptr) {
    copy_->close();
    manifest.files = {{"", copy_->digest()}};
    manifest.dictionary.reset();  // text suits any
  } else {
    manifest.files = dataset_->digests();
  }
  for (const InputFile& file : plan_.input.files) manifest.inputs.push_back({file.name, file.stored_size()});
  manifest.sentences = scanned_.total.lines;
  manifest.tokens = written_.tokens;
  manifest.replaced = written_.replaced;
  destination_.add_manifest(plan_.stem, manifest);
}

}  // namespace lmprep
