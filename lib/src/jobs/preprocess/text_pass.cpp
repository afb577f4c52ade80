#include "jobs/preprocess/text_pass.hpp"

#include "base/utf8.hpp"
#include "io/unpacker.hpp"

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
  const Input input =
      read_archives_once(plan_.input, [&] { return destination_.staging().create_temporary(); });
  scanned_ = lmprep::scan(job_, {input, plan_.reading, std::move(make_encoder), sink, files_in_turn},
                          plan_.window_bytes);
}

void TextPass::finish(const IdMapping& mapping, Manifest manifest, const Vocabulary* vocabulary) {
  constexpr std::size_t kUnknownWordsShown = 8;
  job_.begin_phase("write");
  DatasetBuilder::Result written{.tokens = scanned_.total.ids + scanned_.total.lines};
  if (builder_) written = builder_->finish(scanned_, mapping);
  if (copy_ != nullptr) copy_->close();
  tally_ = {scanned_.bytes_read,   scanned_.total.lines, written.tokens,
            written.replaced,      scanned_.first_lines, {},
            scanned_.first_lone_cr};
  for (const WordId word : written.often_replaced) {
    if (vocabulary != nullptr && tally_.unknown_words.size() < kUnknownWordsShown)
      tally_.unknown_words.push_back(excerpt(vocabulary->table().word(word)));
  }
  if (plan_.output != TextPlan::Output::none) add_manifest(std::move(manifest));
}

void TextPass::assemble(Manifest manifest, bool keep) {
  job_.begin_phase("write");
  for (const EncodedShard& shard : plan_.shards) tally_ += shard.tally;
  if (tally_.lines == 0) job_.warn({"the input is empty", plan_.input.name});
  if (keep) {
    list_inputs(manifest);
    keep_shards(job_, plan_.shards, std::bind_front(numbered_stem, plan_.stem), std::move(manifest),
                destination_);
    return;
  }
  dataset_.emplace(destination_.add_dataset(plan_.stem));
  join_shards(job_, plan_.shards, *dataset_);
  add_manifest(std::move(manifest));
}

void TextPass::list_inputs(Manifest& manifest) const {
  for (const InputFile& file : plan_.input.files) manifest.inputs.push_back({file.name, file.stored_size()});
}

void TextPass::add_manifest(Manifest manifest) {
  if (copy_ != nullptr) {
    manifest.files = {{"", copy_->digest()}};
    manifest.dictionary.reset();  // text suits any
  } else {
    manifest.files = dataset_->digests();
  }
  list_inputs(manifest);
  manifest.sentences = tally_.lines;
  manifest.tokens = tally_.tokens;
  manifest.replaced = tally_.replaced;
  destination_.add_manifest(plan_.stem, manifest);
}

}  // namespace lmprep
