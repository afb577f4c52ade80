// The loaders, and their batches as fairseq's dictionaries.
#include "keywords.hpp"
#include "lmprep/loader.hpp"
#include "reports.hpp"
#include "watch.hpp"

namespace lmprep::python {
namespace {

LoaderOptions read_loader_options(Keywords& keywords) {
  LoaderOptions options{.max_tokens = 0};  // which is what None means
  keywords.read("data", options.data);
  keywords.read("split", options.split);
  keywords.read("combine", options.combine);
  keywords.read("max_tokens", options.max_tokens);
  keywords.read("max_sentences", options.max_sentences);
  keywords.read("required_batch_size_multiple", options.required_batch_size_multiple);
  keywords.read("seed", options.seed);
  keywords.read("shuffle", options.shuffle);
  keywords.read("rank", options.rank);
  keywords.read("world_size", options.world_size);
  keywords.read("pad", options.pad);
  keywords.read("eos", options.eos);
  return options;
}

void read_task(Keywords& keywords, LanguageModelOptions& task) {
  keywords.read("tokens_per_sample", task.tokens_per_sample);
  keywords.choose("sample_break_mode", task.sample_break_mode, {"none", "complete", "complete_doc", "eos"});
}

void read_task(Keywords& keywords, TranslationOptions& task) {
  keywords.read("source_lang", task.source_lang);
  keywords.read("target_lang", task.target_lang);
  keywords.read("max_source_positions", task.max_source_positions);
  keywords.read("max_target_positions", task.max_target_positions);
  keywords.read("left_pad_source", task.left_pad_source);
  keywords.read("left_pad_target", task.left_pad_target);
  keywords.read("upsample_primary", task.upsample_primary);
}

template <class TaskLoader, class TaskOptions>
Loader make_loader(const nb::dict& given) {
  Keywords keywords(given);
  const LoaderOptions options = read_loader_options(keywords);
  TaskOptions task;
  read_task(keywords, task);
  keywords.finish();
  const nb::gil_scoped_release unlocked;
  return TaskLoader(options, task);
}

Epoch start_epoch(const Loader& loader, const nb::kwargs& given) {
  std::uint32_t number = 0;
  Keywords(given).read("epoch", number);
  Watch watch;
  return watch.run([&] { return loader.epoch(number, watch.monitor().stop); });
}

Epoch resume_epoch(const Loader& loader, const nb::dict& given) {
  Keywords keywords(given);
  LoaderState state;
  keywords.read("version", state.version);
  keywords.read("epoch", state.epoch);
  keywords.read("batches_done", state.batches_done);
  keywords.read("fingerprint", state.fingerprint);
  Watch watch;
  return watch.run([&] { return loader.resume(state, watch.monitor().stop); });
}

nb::dict state_after(const Epoch& epoch, std::size_t steps) {
  const LoaderState state = epoch.state_after(steps);
  nb::dict fields;
  fields["version"] = state.version;
  fields["epoch"] = state.epoch;
  fields["batches_done"] = state.batches_done;
  fields["fingerprint"] = state.fingerprint;
  return fields;
}

nb::dict make_batch(const Epoch& epoch, std::size_t step) {
  auto owned = [&] {
    const nb::gil_scoped_release unlocked;
    return std::make_unique<Batch>(epoch[step]);
  }();
  Batch& batch = *owned;
  if (batch.empty()) return {};
  const nb::capsule owner = owner_of(std::move(owned));
  const auto matrix = [&](TokenMatrix& ids) { return to_array(ids.values, {ids.rows, ids.columns}, owner); };

  nb::dict net_input;
  net_input["src_tokens"] = matrix(batch.src_tokens);
  net_input["src_lengths"] = to_array(batch.src_lengths, {batch.id.size()}, owner);
  if (batch.prev_output_tokens.rows != 0) net_input["prev_output_tokens"] = matrix(batch.prev_output_tokens);
  nb::dict fields;
  fields["id"] = to_array(batch.id, {batch.id.size()}, owner);
  fields["nsentences"] = batch.id.size();
  fields["ntokens"] = batch.ntokens;
  fields["net_input"] = net_input;
  fields["target"] = batch.target.rows != 0 ? matrix(batch.target) : nb::none();
  return fields;
}

}  // namespace

void bind_loaders(nb::module_& module) {
  nb::class_<Epoch>(module, "Epoch")
      .def("size", &Epoch::size)
      .def("skipped", &Epoch::skipped)
      .def("warnings", [](const Epoch& self) { return to_python(self.warnings()); })
      .def("batch", make_batch)
      .def("state_after", state_after);
  nb::class_<Loader>(module, "Loader")
      .def("start", start_epoch)
      .def("resume", resume_epoch)
      .def("warnings", [](const Loader& self) { return to_python(self.warnings()); });
  module.def("language_model_loader", make_loader<LanguageModelLoader, LanguageModelOptions>);
  module.def("translation_loader", make_loader<TranslationLoader, TranslationOptions>);
}

}  // namespace lmprep::python
