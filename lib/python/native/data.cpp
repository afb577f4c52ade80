// Dataset, Dictionary and Writer.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "keywords.hpp"
#include "lmprep/writer.hpp"
#include "reports.hpp"
#include "watch.hpp"

namespace lmprep::python {
namespace {

/// A dataset's sentences as slices of one array for each shard, which NumPy makes much sooner than new
/// arrays.
class Sentences {
 public:
  explicit Sentences(const Dataset& dataset)
      : dataset_(dataset), owner_(owner_of(std::make_unique<Dataset>(dataset))) {}

  /// A negative index counts from the end.
  nb::object at(nb::handle index) {
    const Py_ssize_t given = PyNumber_AsSsize_t(index.ptr(), nullptr);
    if (given == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
    const std::uint64_t number = static_cast<std::uint64_t>(given) + (given < 0 ? dataset_.size() : 0);
    if (number >= dataset_.size()) {
      throw nb::index_error(
          nb::str("the index {} is out of range for {} items").format(index, dataset_.size()).c_str());
    }
    const SentencePlace place = dataset_.place_of(number);
    if (place.shard >= arrays_.size()) arrays_.resize(place.shard + 1);
    if (!arrays_[place.shard]) {
      const IntView ids = dataset_.stored_ids(place.shard);
      if (ids.bias != 0 || ids.owner) return to_array(ids.subview(place.start, place.size), owner_);
      arrays_[place.shard] = to_array(ids, owner_);
    }
    const auto start = static_cast<Py_ssize_t>(place.start);
    return arrays_[place.shard][nb::slice(start, start + static_cast<Py_ssize_t>(place.size))];
  }

 private:
  Dataset dataset_;
  nb::object owner_;  ///< Not the bound Dataset or this, which would make a cycle.
  std::vector<nb::object> arrays_;
};

void bind_dataset(nb::module_& module) {
  using Self = nb::pointer_and_handle<Dataset>;
  nb::class_<Sentences>(module, "Sentences").def("at", &Sentences::at, nb::arg().none());
  nb::class_<Dataset>(module, "Dataset")
      .def_static(
          "open",
          [](nb::handle given, std::optional<std::uint32_t> delimiter, const std::optional<bool>& combine) {
            const std::vector<std::string> prefixes = to_list_of_bytes(given);
            const nb::gil_scoped_release unlocked;
            return Dataset(prefixes, {.delimiter = delimiter, .combine = combine});
          },
          nb::arg(), nb::arg().none(), nb::arg().none())
      .def("prefixes", [](const Dataset& self) { return to_python(self.prefixes()); })
      .def("warnings", [](const Dataset& self) { return to_python(self.warnings()); })
      .def("delimiter", &Dataset::delimiter)
      .def("tokenizer", &Dataset::tokenizer, nb::call_guard<nb::gil_scoped_release>())
      .def("size", &Dataset::size)
      .def("tokens", &Dataset::tokens)
      .def("format", &Dataset::format)
      .def("documents", &Dataset::documents)
      .def("document",
           [](const Dataset& self, std::uint64_t number) {
             const SentenceRange range = self.document(number);
             return nb::make_tuple(range.begin, range.end);
           })
      .def("origin",
           [](const Dataset& self, std::uint64_t number) {
             const auto find = [&] {
               const nb::gil_scoped_release unlocked;
               return self.origin(number);
             };
             return to_str(find());
           })
      .def("metadata", &Dataset::metadata, nb::call_guard<nb::gil_scoped_release>())
      .def("sentences", [](const Dataset& self) { return Sentences(self); })
      .def("has_mask", &Dataset::has_mask)
      .def("mask", [](Self self, std::uint64_t number) { return to_array(self.p->mask(number), self.h); })
      .def("stored_sizes",
           [](Self self, std::size_t shard) { return to_array(self.p->stored_sizes(shard), self.h); });
}

void bind_dictionary(nb::module_& module) {
  nb::class_<Dictionary>(module, "Dictionary")
      .def_static("load",
                  [](nb::handle given, const std::string& task) {
                    const std::string path = to_bytes(given);
                    Watch watch;
                    return watch.run([&] { return Dictionary::load(path, task, watch.monitor().stop); });
                  })
      .def_static("parse", &Dictionary::parse, nb::call_guard<nb::gil_scoped_release>())
      .def("text", &Dictionary::text, nb::call_guard<nb::gil_scoped_release>())
      .def("task", &Dictionary::task)
      .def("size", &Dictionary::size)
      .def("find", &Dictionary::find)
      .def("word", &Dictionary::word)
      .def("count", &Dictionary::count)
      .def("equals", &Dictionary::operator==)
      .def("encode",
           [](const Dictionary& self, const nb::bytes& line, bool append_eos) {
             return to_array(self.encode({line.c_str(), line.size()}, append_eos));
           })
      .def("decode", [](const Dictionary& self, nb::handle ids) { return self.decode(to_ids(ids)); });
}

WriterOptions read_writer_options(const nb::kwargs& given) {
  Keywords keywords(given);
  WriterOptions options;
  keywords.read(options);
  options.dictionary = nb::cast<std::optional<Dictionary>>(keywords.take("dictionary"));
  options.tokenizer = nb::cast<std::optional<Tokenizer>>(keywords.take("tokenizer"));
  keywords.finish();
  return options;
}

/// A value that fits no byte must not wrap into one that the writer accepts.
std::vector<std::uint8_t> to_mask(nb::handle given) {
  // NumPy's booleans are no integers, but Python's are.
  const nb::object values = nb::hasattr(given, "tolist") ? given.attr("tolist")() : nb::borrow(given);
  std::vector<std::uint8_t> mask;
  for (const std::int64_t value : to_ids(values))
    mask.push_back(value < 0 || value > UINT8_MAX ? UINT8_MAX : static_cast<std::uint8_t>(value));
  return mask;
}

class WatchedWriter {
 public:
  explicit WatchedWriter(const nb::kwargs& given)
      : writer_(watch_.run(
            [this, options = read_writer_options(given)] { return Writer(options, watch_.monitor()); })) {}

  void add(nb::handle ids, nb::handle mask) {
    or_abandon([&] {
      if (mask.is_none()) return writer_.add(to_ids(ids));
      writer_.add(to_ids(ids), to_mask(mask));
    });
  }

  void abandon() { writer_.abandon(); }

  void add_document(nb::handle given, nb::handle given_masks) {
    or_abandon([&] {
      std::vector<std::vector<std::int64_t>> sentences;
      for (const nb::handle ids : given) sentences.push_back(to_ids(ids));
      if (given_masks.is_none()) return writer_.add_document(sentences);
      std::vector<std::vector<std::uint8_t>> masks;
      for (const nb::handle mask : given_masks) masks.push_back(to_mask(mask));
      writer_.add_document(sentences, masks);
    });
  }

  nb::object finish() {
    Writer taken = std::move(writer_);  // while the GIL still keeps other threads from it
    return to_python(watch_.run([&] { return taken.finish(); }, Effect::publishes));
  }

 private:
  /// The library sees to that for its own errors, but not for ids that cannot be converted.
  template <class Add>
  void or_abandon(const Add& add) {
    try {
      add();
    } catch (...) {
      abandon();
      throw;
    }
  }

  Watch watch_;
  Writer writer_;
};

}  // namespace

void bind_data(nb::module_& module) {
  bind_dataset(module);
  bind_dictionary(module);
  publish_keywords<WriterOptions>(module, "Writer");
  nb::class_<WatchedWriter>(module, "Writer")
      .def(nb::init<const nb::kwargs&>())
      .def("add", &WatchedWriter::add, nb::arg().none(), nb::arg().none())
      .def("add_document", &WatchedWriter::add_document, nb::arg().none(), nb::arg().none())
      .def("finish", &WatchedWriter::finish)
      .def("abandon", &WatchedWriter::abandon);
}

}  // namespace lmprep::python
