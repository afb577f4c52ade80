// The jobs, which lmprep/jobs.py gives their signatures.
#include <algorithm>
#include <deque>

#include "chats.hpp"
#include "keywords.hpp"
#include "lmprep/examine.hpp"
#include "reports.hpp"
#include "texts.hpp"
#include "watch.hpp"

namespace lmprep::python {
namespace {

/// Keywords that are no flags. The call's arguments keep their objects alive.
template <class Options>
void take_texts(Keywords& keywords, Options& options, Watch& watch) {
  const auto take = [&](const char* keyword) { return to_texts(keywords.take(keyword), keyword, watch); };
  if constexpr (requires { options.texts; }) options.texts = take("texts");
  if constexpr (requires { options.chats; }) options.chats = to_chat_renderer(keywords.take("chats"), watch);
  if constexpr (requires { options.valid_texts; }) {
    options.valid_texts = take("valid_texts");
    options.test_texts = take("test_texts");
  }
}

template <class Options, class Report>
void bind_job(nb::module_& module, const char* name, Report (*job)(const Options&, const Monitor&),
              Effect effect = Effect::publishes) {
  publish_keywords<Options>(module, name);
  module.def(name, [job, effect](const nb::kwargs& given) {
    Keywords keywords(given);
    Options options;
    keywords.read(options);
    Watch watch(keywords.take("on_progress"));
    take_texts(keywords, options, watch);
    keywords.finish();
    return to_python(watch.run([&] { return job(options, watch.monitor()); }, effect));
  });
}

nb::object to_decoded_text(const std::string& bytes) {
  PyObject* text = PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace");
  if (text == nullptr) throw nb::python_error();
  return nb::steal(text);
}

nb::object to_decoded_row(const std::vector<std::string>& texts) {
  if (texts.size() == 1) return to_decoded_text(texts.front());
  nb::list several;
  for (const std::string& text : texts) several.append(to_decoded_text(text));
  return nb::tuple(several);
}

/// Each piece is freed once it is converted, so that the text is never held twice.
nb::list parse_json_lines(std::deque<std::string> pieces) {
  const nb::object parse = nb::module_::import_("json").attr("loads");
  nb::list records;
  for (; !pieces.empty(); pieces.pop_front()) {
    std::string& lines = pieces.front();
    lines.back() = ']';
    std::ranges::replace(lines, '\n', ',');
    records.attr("extend")(parse(to_decoded_text("[" + lines)));
  }
  return records;
}

nb::list decode_to_records(const DecodeOptions& options, Watch& watch) {
  return parse_json_lines(watch.run([&] {
    std::deque<std::string> pieces;
    decode(
        options, [&](std::string_view lines) { pieces.emplace_back(lines); }, watch.monitor());
    return pieces;
  }));
}

nb::object search_dataset(const nb::kwargs& given) {
  Keywords keywords(given);
  SearchOptions options;
  keywords.read(options);
  const bool only_counts = nb::cast<bool>(keywords.take("count"));
  Watch watch;
  keywords.finish();
  if (only_counts) return nb::int_(watch.run([&] { return search(options, {}, watch.monitor()); }));
  return parse_json_lines(watch.run([&] {
    std::deque<std::string> pieces;
    const auto keep = [&](std::span<const SearchMatch> matches) {
      std::string& lines = pieces.emplace_back();
      for (const SearchMatch& match : matches) append_json_line(match, lines);
    };
    search(options, keep, watch.monitor());
    return pieces;
  }));
}

nb::list decode_to_list(const nb::kwargs& given) {
  Keywords keywords(given);
  DecodeOptions options;
  keywords.read(options);
  Watch watch;
  keywords.finish();
  if (options.origins) return decode_to_records(options, watch);
  auto rows = watch.run([&] {
    std::deque<std::vector<std::string>> all;
    decode_rows(
        options, [&](std::vector<std::string> texts) { all.push_back(std::move(texts)); }, watch.monitor());
    return all;
  });
  // Each row is freed once it is converted, so that the text is never held twice.
  nb::list converted;
  for (; !rows.empty(); rows.pop_front()) converted.append(to_decoded_row(rows.front()));
  return converted;
}

}  // namespace

void bind_jobs(nb::module_& module) {
  bind_job(module, "preprocess", preprocess);
  bind_job(module, "tokenize", tokenize);
  bind_job(module, "learn_bpe", learn_bpe);
  bind_job(module, "verify", verify, Effect::reads);
  bind_job(module, "inspect", inspect, Effect::reads);
  bind_job(module, "data_card", data_card, Effect::reads);
  publish_keywords<DecodeOptions>(module, "decode");
  module.def("decode", decode_to_list);
  publish_keywords<SearchOptions>(module, "search");
  module.def("search", search_dataset);
  bind_job(module, "merge", merge);
  bind_job(module, "select", lmprep::select);
  bind_job(module, "merge_dictionaries", merge_dictionaries);
  bind_job(module, "convert_dictionary", convert_dictionary);
}

}  // namespace lmprep::python
