// TokenLoader and PackedLoader, and their batches as dictionaries of arrays.
#include "keywords.hpp"
#include "lmprep/packed_loader.hpp"
#include "lmprep/token_loader.hpp"
#include "reports.hpp"
#include "watch.hpp"

namespace lmprep::python {
namespace {

template <class Value>
nb::object array_on(Value* values, std::initializer_list<std::size_t> shape, nb::handle owner) {
  return nb::ndarray<nb::numpy, Value>(values, shape, owner).cast();
}

nb::dict arrays_of(TokenBatch& batch, std::initializer_list<std::size_t> shape, nb::handle owner) {
  nb::dict arrays;
  arrays["tokens"] = array_on(batch.tokens.data(), shape, owner);
  arrays["labels"] = array_on(batch.labels.data(), shape, owner);
  arrays["loss_mask"] = array_on(batch.loss_mask.data(), shape, owner);
  return arrays;
}

nb::dict arrays_of(PackedBatch& batch, std::initializer_list<std::size_t> shape, nb::handle owner) {
  nb::dict arrays;
  arrays["input_ids"] = array_on(batch.input_ids.data(), shape, owner);
  arrays["labels"] = array_on(batch.labels.data(), shape, owner);
  return arrays;
}

template <class Rows>
nb::dict to_arrays(Rows rows, std::initializer_list<std::size_t> shape) {
  auto owned = std::make_unique<Rows>(std::move(rows));
  Rows& kept = *owned;
  const nb::capsule owner = owner_of(std::move(owned));
  nb::dict arrays = arrays_of(kept, shape, owner);
  arrays["position_ids"] = array_on(kept.position_ids.data(), shape, owner);
  if (!kept.cu_seqlens.empty())
    arrays["cu_seqlens"] = array_on(kept.cu_seqlens.data(), {kept.cu_seqlens.size()}, owner);
  return arrays;
}

template <class Make>
auto without_gil(const Make& make) {
  const nb::gil_scoped_release unlocked;
  return make();
}

template <class Rows>
nb::dict batch_at(const SampleBatches<Rows>& batches, std::size_t step) {
  Rows batch = without_gil([&] { return batches[step]; });
  const std::size_t rows = batch.rows;
  const std::size_t columns = batch.columns;
  return to_arrays(std::move(batch), {rows, columns});
}

nb::dict sample_at(const TokenLoader& loader, std::uint64_t number) {
  const TokenBatch batch = without_gil([&] { return loader.sample(number); });
  nb::dict arrays = to_arrays(batch, {batch.columns});
  if (!batch.dataset_id.empty()) arrays["dataset_id"] = batch.dataset_id.front();
  return arrays;
}

template <class Rows>
nb::dict sample_state_after(const SampleBatches<Rows>& batches, std::size_t steps) {
  const SampleState state = batches.state_after(steps);
  nb::dict fields;
  fields["version"] = state.version;
  fields["epoch"] = state.epoch;
  fields["consumed_samples"] = state.consumed_samples;
  fields["fingerprint"] = state.fingerprint;
  fields["files_digest"] = state.files_digest;
  return fields;
}

SampleState to_sample_state(const nb::dict& given) {
  SampleState state;
  OptionList list;
  list.number("version", state.version, "");
  list.number("epoch", state.epoch, "");
  list.number("consumed-samples", state.consumed_samples, "");
  list.number("fingerprint", state.fingerprint, "");
  list.number("files-digest", state.files_digest, "");
  Keywords(given).read_all(list);
  return state;
}

template <class SampleLoader, class Options>
SampleLoader make_sample_loader(const nb::dict& given) {
  Keywords keywords(given);
  Options options;
  keywords.read(options);
  keywords.finish();
  Watch watch;
  return watch.run([&] { return SampleLoader(options, watch.monitor().stop); });
}

SampleBatches<PackedBatch> start_packed_epoch(const PackedLoader& loader, const nb::kwargs& given) {
  std::uint32_t number = 0;
  OptionList list;
  list.number("epoch", number, "");
  Keywords(given).read_all(list);
  Watch watch;
  return watch.run([&] { return loader.epoch(number, watch.monitor().stop); });
}

SampleBatches<PackedBatch> resume_packed_epoch(const PackedLoader& loader, const nb::dict& given) {
  const SampleState state = to_sample_state(given);
  Watch watch;
  return watch.run([&] { return loader.resume(state, watch.monitor().stop); });
}

nb::object packing_report(const PackedLoader& loader) {
  const PackingReport& report = loader.report();
  return nb::module_::import_("lmprep.reports")
      .attr("PackingReport")(report.documents, report.overlong_documents, report.rows, report.tokens,
                             report.padding_tokens, report.lost_tokens, report.untrained_documents,
                             report.padding());
}

template <class Rows>
void bind_batches(nb::module_& module, const char* name) {
  nb::class_<SampleBatches<Rows>>(module, name)
      .def("size", &SampleBatches<Rows>::size)
      .def("batch", batch_at<Rows>)
      .def("state_after", sample_state_after<Rows>);
}

}  // namespace

void bind_sample_loaders(nb::module_& module) {
  publish_keywords<TokenLoaderOptions>(module, "TokenLoader");
  bind_batches<TokenBatch>(module, "TokenBatches");
  nb::class_<TokenLoader>(module, "TokenLoader")
      .def("batches", &TokenLoader::batches)
      .def("resume",
           [](const TokenLoader& self, const nb::dict& state) { return self.resume(to_sample_state(state)); })
      .def("samples", &TokenLoader::samples)
      .def("sample", sample_at)
      .def("warnings", [](const TokenLoader& self) { return to_python(self.warnings()); });
  module.def("token_loader", make_sample_loader<TokenLoader, TokenLoaderOptions>);

  publish_keywords<PackedLoaderOptions>(module, "PackedLoader");
  bind_batches<PackedBatch>(module, "PackedBatches");
  nb::class_<PackedLoader>(module, "PackedLoader")
      .def("start", start_packed_epoch)
      .def("resume", resume_packed_epoch)
      .def("report", packing_report)
      .def("warnings", [](const PackedLoader& self) { return to_python(self.warnings()); });
  module.def("packed_loader", make_sample_loader<PackedLoader, PackedLoaderOptions>);
}

}  // namespace lmprep::python
