// The loaders, and their batches as fairseq's dictionaries.
#include "keywords.hpp"
#include "lmprep/loader.hpp"
#include "reports.hpp"
#include "watch.hpp"

namespace lmprep::python {
namespace {

template <class TaskLoader, class TaskOptions>
Loader make_loader(const nb::dict& given) {
  Keywords keywords(given);
  LoaderOptions options{.max_tokens = 0};  // which is what None means
  keywords.read(options);
  TaskOptions task;
  keywords.read(task);
  keywords.finish();
  const nb::gil_scoped_release unlocked;
  return TaskLoader(options, task);
}

Epoch start_epoch(const Loader& loader, const nb::kwargs& given) {
  std::uint32_t number = 0;
  OptionList list;
  list.number("epoch", number, "");
  Keywords(given).read_all(list);
  Watch watch;
  return watch.run([&] { return loader.epoch(number, watch.monitor().stop); });
}

Epoch resume_epoch(const Loader& loader, const nb::dict& given) {
  LoaderState state;
  OptionList list;
  list.number("version", state.version, "");
  list.number("epoch", state.epoch, "");
  list.number("batches-done", state.batches_done, "");
  list.number("fingerprint", state.fingerprint, "");
  Keywords(given).read_all(list);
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
  publish_keywords<LoaderOptions>(module, "Loader");
  publish_keywords<LanguageModelOptions>(module, "LanguageModelLoader");
  publish_keywords<TranslationOptions>(module, "TranslationLoader");
  nb::class_<Epoch>(module, "Epoch")
      .def("size", &Epoch::size)
      .def("skipped", &Epoch::skipped)
      .def("warnings", [](const Epoch& self) { return to_python(self.warnings()); })
      .def("batch", make_batch)
      .def("state_after", state_after);
  nb::class_<Loader>(module, "Loader")
      .def("start", start_epoch)
      .def("resume", resume_epoch)
      .def("pad", &Loader::pad)
      .def("eos", &Loader::eos)
      .def("warnings", [](const Loader& self) { return to_python(self.warnings()); });
  module.def("language_model_loader", make_loader<LanguageModelLoader, LanguageModelOptions>);
  module.def("translation_loader", make_loader<TranslationLoader, TranslationOptions>);
}

}  // namespace lmprep::python
