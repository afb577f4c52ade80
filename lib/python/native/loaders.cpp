// The loaders, with their batches and states as dictionaries.
#include <nanobind/stl/optional.h>

#include <string>
#include <type_traits>

#include "keywords.hpp"
#include "lmprep/loader.hpp"
#include "lmprep/packed_loader.hpp"
#include "lmprep/token_loader.hpp"
#include "reports.hpp"
#include "watch.hpp"

namespace lmprep::python {
namespace {

using Shape = std::initializer_list<std::size_t>;

template <class Value>
nb::object array_on(Value* values, Shape shape, nb::handle owner) {
  return nb::ndarray<nb::numpy, Value>(values, shape, owner).cast();
}

nb::object array_on(TokenMatrix& ids, nb::handle owner) {
  return array_on(ids.values.data(), {ids.rows, ids.columns}, owner);
}

nb::dict arrays_of(Batch& batch, nb::handle owner) {
  if (batch.empty()) return {};
  nb::dict net_input;
  net_input["src_tokens"] = array_on(batch.src_tokens, owner);
  net_input["src_lengths"] = array_on(batch.src_lengths.data(), {batch.id.size()}, owner);
  if (batch.prev_output_tokens.rows != 0)
    net_input["prev_output_tokens"] = array_on(batch.prev_output_tokens, owner);
  nb::dict fields;
  fields["id"] = array_on(batch.id.data(), {batch.id.size()}, owner);
  fields["nsentences"] = batch.id.size();
  fields["ntokens"] = batch.ntokens;
  fields["net_input"] = net_input;
  fields["target"] = batch.target.rows != 0 ? array_on(batch.target, owner) : nb::none();
  return fields;
}

nb::dict arrays_of(TokenBatch& batch, Shape shape, nb::handle owner) {
  nb::dict arrays;
  arrays["tokens"] = array_on(batch.tokens.data(), shape, owner);
  arrays["labels"] = array_on(batch.labels.data(), shape, owner);
  arrays["loss_mask"] = array_on(batch.loss_mask.data(), shape, owner);
  arrays["position_ids"] = array_on(batch.position_ids.data(), shape, owner);
  if (!batch.cu_seqlens.empty())
    arrays["cu_seqlens"] = array_on(batch.cu_seqlens.data(), {batch.cu_seqlens.size()}, owner);
  return arrays;
}

nb::dict arrays_of(TokenBatch& batch, nb::handle owner) {
  nb::dict arrays = arrays_of(batch, {batch.rows, batch.columns}, owner);
  // In 64 bits, since torch takes no 16-bit numbers as an index.
  if (!batch.dataset_id.empty())
    arrays["dataset_id"] =
        to_array(std::vector<std::int64_t>(batch.dataset_id.begin(), batch.dataset_id.end()));
  return arrays;
}

nb::dict arrays_of(PackedBatch& batch, nb::handle owner) {
  const Shape shape = {batch.rows, batch.columns};
  nb::dict arrays;
  arrays["input_ids"] = array_on(batch.input_ids.data(), shape, owner);
  arrays["labels"] = array_on(batch.labels.data(), shape, owner);
  arrays["position_ids"] = array_on(batch.position_ids.data(), shape, owner);
  if (batch.cu_seqlens.empty()) return arrays;
  const nb::object bounds = array_on(batch.cu_seqlens.data(), {batch.cu_seqlens.size()}, owner);
  for (const char* key : {"cu_seqlens", "cu_seq_lens_q", "cu_seq_lens_k"}) arrays[key] = bounds;
  // An array without dimensions, so that torch.from_numpy takes every value of a batch.
  const nb::object longest = array_on(&batch.max_length, {}, owner);
  for (const char* key : {"max_length_q", "max_length_k"}) arrays[key] = longest;
  return arrays;
}

/// Makes a batch without the GIL, and gives it to a capsule, which the arrays on its memory keep alive.
template <class Rows>
class OwnedBatch {
 public:
  template <class Make>
  explicit OwnedBatch(const Make& make) {
    std::unique_ptr<Rows> made;
    {
      const nb::gil_scoped_release unlocked;
      made = std::make_unique<Rows>(make());
    }
    rows_ = made.get();
    owner_ = owner_of(std::move(made));
  }

  Rows& rows() const { return *rows_; }
  nb::handle owner() const { return owner_; }

 private:
  Rows* rows_ = nullptr;
  nb::object owner_;
};

template <class Rows>
nb::dict batch_at(const Batches<Rows>& batches, std::size_t step) {
  const OwnedBatch<Rows> batch([&] { return batches[step]; });
  return arrays_of(batch.rows(), batch.owner());
}

nb::dict sample_at(const TokenLoader& loader, std::uint64_t number) {
  const OwnedBatch<TokenBatch> batch([&] { return loader.sample(number); });
  TokenBatch& sample = batch.rows();
  nb::dict arrays = arrays_of(sample, {sample.columns}, batch.owner());
  if (!sample.dataset_id.empty()) arrays["dataset_id"] = sample.dataset_id.front();
  return arrays;
}

nb::list to_lists(const Trace& trace) {
  const nb::object parse_json = nb::module_::import_("json").attr("loads");
  nb::list rows;
  for (const std::vector<Span>& row : trace) {
    nb::list spans;
    for (const Span& span : row) {
      nb::dict fields;
      fields["dataset"] = to_str(span.dataset);
      fields["document"] = span.document;
      fields["start"] = span.start;
      fields["stop"] = span.stop;
      fields["origin"] = to_str(span.origin);
      fields["metadata"] = parse_json(nb::bytes(span.metadata.data(), span.metadata.size()));
      spans.append(fields);
    }
    rows.append(spans);
  }
  return rows;
}

template <class Rows>
nb::list trace_at(const Batches<Rows>& batches, std::size_t step) {
  Trace trace;
  {
    const nb::gil_scoped_release unlocked;
    trace = batches.trace(step);
  }
  return to_lists(trace);
}

template <class Rows>
nb::dict state_after(const Batches<Rows>& batches, std::size_t steps) {
  const LoaderState state = batches.state_after(steps);
  nb::dict fields;
  fields["version"] = state.version;
  fields["epoch"] = state.epoch;
  if constexpr (std::is_same_v<Rows, Batch>) {
    fields["batches_done"] = state.batches_done;
  } else {
    fields["consumed_samples"] = state.consumed_samples;
  }
  fields["fingerprint"] = state.fingerprint;
  fields["files_digest"] = state.files_digest;
  return fields;
}

LoaderState to_loader_state(const nb::dict& given) {
  LoaderState state;
  OptionList list;
  list.number("version", state.version, "");
  list.number("epoch", state.epoch, "");
  list.number("batches-done", state.batches_done, "");
  list.number("consumed-samples", state.consumed_samples, "");
  list.number("fingerprint", state.fingerprint, "");
  list.number("files-digest", state.files_digest, "");
  Keywords(given).read_all(list);
  return state;
}

/// Binds the class `NAME`, and `NAMEBatches` for its epochs.
template <class AnyLoader, class Rows>
nb::class_<AnyLoader> bind_loader(nb::module_& module, const std::string& name) {
  nb::class_<Batches<Rows>>(module, (name + "Batches").c_str())
      .def("size", &Batches<Rows>::size)
      .def("batch", batch_at<Rows>)
      .def("trace", trace_at<Rows>)
      .def("state_after", state_after<Rows>)
      .def("skipped", &Batches<Rows>::skipped)
      .def("warnings", [](const Batches<Rows>& self) { return to_python(self.warnings()); });

  // The number comes in a dictionary as a state's does, so that both are checked alike.
  const auto start = [](const AnyLoader& self, const nb::dict& given) {
    const std::uint32_t number = to_loader_state(given).epoch;
    Watch watch;
    return watch.run([&] { return self.epoch(number, watch.monitor().stop); });
  };
  const auto resume = [](const AnyLoader& self, const nb::dict& given) {
    const LoaderState state = to_loader_state(given);
    Watch watch;
    return watch.run([&] { return self.resume(state, watch.monitor().stop); });
  };
  return nb::class_<AnyLoader>(module, name.c_str())
      .def("start", start)
      .def("resume", resume)
      .def("delimiter", [](const AnyLoader& self) { return self.delimiter(); })
      .def("warnings", [](const AnyLoader& self) { return to_python(self.warnings()); });
}

template <class TaskLoader, class TaskOptions>
Loader make_fairseq_loader(const nb::dict& given) {
  Keywords keywords(given);
  LoaderOptions options;
  keywords.read(options);
  TaskOptions task;
  keywords.read(task);
  keywords.finish();
  const nb::gil_scoped_release unlocked;
  return TaskLoader(options, task);
}

/// From a list of (first sample, prefixes, weights), whose types Python has checked.
std::vector<MixChange> to_schedule(nb::handle given) {
  std::vector<MixChange> schedule;
  if (given.is_none()) return schedule;
  for (const nb::handle entry : given) {
    MixChange change{.data = to_list_of_bytes(entry[1])};
    if (!nb::try_cast(entry[0], change.first_sample)) {
      throw Error(ErrorKind::usage, std::string("schedule takes the numbers of samples as keys, not ") +
                                        nb::repr(entry[0]).c_str());
    }
    for (const nb::handle weight : entry[2]) change.weights.push_back(nb::cast<double>(weight));
    schedule.push_back(std::move(change));
  }
  return schedule;
}

template <class AnyLoader, class Options>
AnyLoader make_loader(const nb::dict& given) {
  Keywords keywords(given);
  Options options;
  keywords.read(options);
  if constexpr (requires { options.schedule; }) options.schedule = to_schedule(keywords.take("schedule"));
  keywords.finish();
  Watch watch;
  return watch.run([&] { return AnyLoader(options, watch.monitor().stop); });
}

}  // namespace

void bind_loaders(nb::module_& module) {
  publish_keywords<LoaderOptions>(module, "Loader");
  publish_keywords<LanguageModelOptions>(module, "LanguageModelLoader");
  publish_keywords<TranslationOptions>(module, "TranslationLoader");
  bind_loader<Loader, Batch>(module, "Loader").def("pad", &Loader::pad).def("eos", &Loader::eos);
  module.def("language_model_loader", make_fairseq_loader<LanguageModelLoader, LanguageModelOptions>);
  module.def("translation_loader", make_fairseq_loader<TranslationLoader, TranslationOptions>);

  publish_keywords<TokenLoaderOptions>(module, "TokenLoader");
  bind_loader<TokenLoader, TokenBatch>(module, "TokenLoader")
      .def("samples", &TokenLoader::samples)
      .def("sample", sample_at);
  module.def("token_loader", make_loader<TokenLoader, TokenLoaderOptions>);

  publish_keywords<PackedLoaderOptions>(module, "PackedLoader");
  bind_loader<PackedLoader, PackedBatch>(module, "PackedLoader").def("report", [](const PackedLoader& self) {
    return to_python(self.report());
  });
  module.def("packed_loader", make_loader<PackedLoader, PackedLoaderOptions>);
}

}  // namespace lmprep::python
