// Tokenizer.
#include "lmprep/tokenizer.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "keywords.hpp"
#include "reports.hpp"
#include "watch.hpp"

namespace lmprep::python {
namespace {

/// Less text is encoded sooner than the GIL is handed over.
constexpr std::size_t kLeastBytesToUnlock = 512;
/// More text may take so long that Ctrl-C should be heard meanwhile.
constexpr std::size_t kLeastBytesToWatch = 1 << 20;

/// Valid while `text` lives.
std::string_view utf8_of_str(nb::handle text) {
  if (!nb::isinstance<nb::str>(text))
    throw nb::type_error(nb::str("a text must be a str, not {}").format(nb::type_name(text.type())).c_str());
  Py_ssize_t size = 0;
  const char* bytes = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (bytes == nullptr) throw nb::python_error();
  return {bytes, static_cast<std::size_t>(size)};
}

/// Signed, which every id fits and more of PyTorch accepts.
nb::object to_id_array(std::span<const std::uint32_t> ids, nb::handle owner) {
  auto* first = const_cast<std::uint32_t*>(ids.data());  // NOLINT: the array is their only user
  return nb::ndarray<nb::numpy, std::int32_t>(first, {ids.size()}, owner).cast();
}

/// The ids, and the offsets of the texts in them.
nb::tuple encode_texts(const Tokenizer& tokenizer, const std::vector<std::string_view>& texts,
                       BatchEncoding how) {
  std::size_t bytes = 0;
  for (const std::string_view text : texts) bytes += text.size() + 1;
  std::unique_ptr<EncodedBatch> batch;
  if (bytes < kLeastBytesToWatch) {
    const nb::gil_scoped_release unlocked;
    batch = std::make_unique<EncodedBatch>(tokenizer.encode_batch(texts, how));
  } else {
    Watch watch;
    how.stop = watch.monitor().stop;
    batch = std::make_unique<EncodedBatch>(watch.run([&] { return tokenizer.encode_batch(texts, how); }));
  }
  const EncodedBatch& kept = *batch;
  const nb::capsule owner = owner_of(std::move(batch));
  const IntView offsets{kept.offsets().data(), kept.offsets().size(), sizeof(std::int64_t), true};
  return nb::make_tuple(to_id_array(kept.ids(), owner), to_array(offsets, owner));
}

nb::object encode_text(const Tokenizer& tokenizer, nb::handle given, bool add_special_tokens) {
  const std::string_view text = utf8_of_str(given);
  if (text.size() >= kLeastBytesToWatch) return encode_texts(tokenizer, {text}, {add_special_tokens})[0];
  std::optional<nb::gil_scoped_release> unlocked;
  if (text.size() >= kLeastBytesToUnlock) unlocked.emplace();
  auto ids = std::make_unique<std::vector<std::uint32_t>>(tokenizer.encode(text, add_special_tokens));
  unlocked.reset();
  ids->reserve(1);  // an empty array needs an address too
  const std::span<const std::uint32_t> kept = *ids;
  return to_id_array(kept, owner_of(std::move(ids)));
}

std::vector<std::uint32_t> to_token_ids(nb::handle given) {
  const std::vector<std::int64_t> ids = to_ids(given);
  const auto is_no_id = [](std::int64_t id) { return id >> 32 != 0; };
  if (is_no_id(std::reduce(ids.begin(), ids.end(), std::int64_t{0}, std::bit_or())))
    throw Error(ErrorKind::data, "there is no id " + std::to_string(*std::ranges::find_if(ids, is_no_id)));
  return {ids.begin(), ids.end()};
}

std::string decode_ids(const Tokenizer& tokenizer, nb::handle given, bool skip_special_tokens) {
  const std::vector<std::uint32_t> ids = to_token_ids(given);
  std::optional<nb::gil_scoped_release> unlocked;
  if (ids.size() >= kLeastBytesToUnlock) unlocked.emplace();
  return tokenizer.decode(ids, skip_special_tokens);
}

/// Works in rounds, between which Ctrl-C is heard. So the ids and the texts are never all held twice.
nb::list decode_rows_of_ids(const Tokenizer& tokenizer, nb::handle given, bool skip_special_tokens,
                            int workers) {
  constexpr std::size_t kIdsInRound = 1 << 20;
  nb::list all;
  std::vector<std::vector<std::uint32_t>> rows;
  std::size_t waiting_ids = 0;
  const auto finish_round = [&] {
    std::vector<std::string> texts;
    {
      const nb::gil_scoped_release unlocked;
      const std::vector<std::span<const std::uint32_t>> views(rows.begin(), rows.end());
      texts = tokenizer.decode_batch(views, {skip_special_tokens, workers});
    }
    for (const std::string& text : texts) all.append(text);
    rows.clear();
    waiting_ids = 0;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  };
  for (const nb::handle row : given) {
    waiting_ids += rows.emplace_back(to_token_ids(row)).size() + 1;
    if (waiting_ids >= kIdsInRound) finish_round();
  }
  finish_round();
  return all;
}

Tokenizer open_tokenizer(nb::handle given_name, const nb::kwargs& given) {
  Keywords keywords(given);
  TokenizerOptions options;
  keywords.read(options);
  keywords.finish();
  const std::string name = to_bytes(given_name);
  const nb::gil_scoped_release unlocked;
  return Tokenizer(name, options);
}

/// What open_tokenizer() makes this one from.
nb::dict keywords_of_tokenizer(const Tokenizer& tokenizer) {
  const TokenizerOptions& options = tokenizer.options();
  OptionList list;
  TokenizerOptions described = options;
  describe(list, described);
  nb::dict keywords;
  keywords["add_bos"] = options.add_bos;
  keywords["special_strings"] = to_str(list.named("special-strings").get().front());
  keywords["tiktoken_pattern"] = to_str(options.tiktoken_pattern);
  keywords["tiktoken_special_tokens"] = to_python(options.tiktoken_special_tokens);
  keywords["merge_file"] = to_str(options.merge_file);
  return keywords;
}

}  // namespace

void bind_tokenizer(nb::module_& module) {
  publish_keywords<TokenizerOptions>(module, "Tokenizer");
  nb::class_<Tokenizer>(module, "Tokenizer")
      .def_static("open", open_tokenizer)
      .def("encode", encode_text, nb::arg().none(), nb::arg())
      .def("encode_batch",
           // A tuple keeps its strings alive, whatever other threads do.
           [](const Tokenizer& self, const nb::tuple& given, bool add_special_tokens, int workers) {
             std::vector<std::string_view> texts;
             texts.reserve(given.size());
             for (const nb::handle text : given) texts.push_back(utf8_of_str(text));
             return encode_texts(self, texts, {add_special_tokens, workers});
           })
      .def("decode", decode_ids, nb::arg().none(), nb::arg())
      .def("decode_batch", decode_rows_of_ids, nb::arg().none(), nb::arg(), nb::arg())
      .def("size", &Tokenizer::size)
      .def("find",
           [](const Tokenizer& self, const nb::bytes& token) {
             return self.find({token.c_str(), token.size()});
           })
      .def("token",
           [](const Tokenizer& self, std::uint32_t id) {
             const std::string token = self.token(id);
             return nb::bytes(token.data(), token.size());
           })
      .def("is_special", &Tokenizer::is_special)
      .def("bos", &Tokenizer::bos)
      .def("eos", &Tokenizer::eos)
      .def("path", [](const Tokenizer& self) { return to_str(self.path()); })
      .def("keywords", keywords_of_tokenizer)
      .def("digest", &Tokenizer::digest)
      .def("warnings", [](const Tokenizer& self) { return to_python(self.warnings()); });
}

}  // namespace lmprep::python
