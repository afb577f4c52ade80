// Python's iterables and Arrow streams as a job's texts. An iterable is advanced only by the thread that made
// the call, since some, such as a database's cursor, belong to their thread.
#include "texts.hpp"

#include <memory>
#include <string_view>
#include <vector>

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE
struct ArrowArrayStream {
  int (*get_schema)(ArrowArrayStream*, struct ArrowSchema*);
  int (*get_next)(ArrowArrayStream*, struct ArrowArray*);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};
#endif

namespace lmprep::python {
namespace {

/// Each lone surrogate becomes one byte that is not UTF-8, so that `errors` treats it as in JSON Lines.
void append_with_surrogates(nb::handle text, std::string& out) {
  const auto encoded = nb::cast<nb::bytes>(text.attr("encode")("utf-8", "surrogatepass"));
  const std::string_view bytes(encoded.c_str(), encoded.size());
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    out += bytes[at];
    if (bytes[at] == '\xED' && static_cast<unsigned char>(bytes[at + 1]) >= 0xA0) at += 2;
  }
}

// PyUnicode_AsUTF8AndSize() would keep a copy in each string that is not ASCII, for as long as that lives.
void append_as_utf8(nb::handle text, std::string& out) {
  if (PyUnicode_IS_ASCII(text.ptr())) {
    out.append(static_cast<const char*>(PyUnicode_DATA(text.ptr())), PyUnicode_GET_LENGTH(text.ptr()));
  } else if (const nb::object bytes = nb::steal(PyUnicode_AsUTF8String(text.ptr())); bytes.is_valid()) {
    out.append(PyBytes_AS_STRING(bytes.ptr()), PyBytes_GET_SIZE(bytes.ptr()));
  } else {
    PyErr_Clear();
    append_with_surrogates(text, out);
  }
}

/// Takes strings from Python a block at a time, so that the two threads seldom meet.
class StringFeed {
 public:
  StringFeed(nb::handle iterable, const char* keyword, Watch& watch)
      : iterator_(nb::iter(iterable)), keyword_(keyword), watch_(watch) {}

  bool next(std::string& text) {
    if (given_ == ends_.size() && !has_ended_) watch_.on_calling_thread([this] { refill(); });
    if (given_ == ends_.size()) return false;
    const std::size_t begin = given_ == 0 ? 0 : ends_[given_ - 1];
    text.assign(block_, begin, ends_[given_++] - begin);
    return true;
  }

 private:
  void refill() {
    constexpr std::size_t kBlockBytes = std::size_t{1} << 19;
    block_.clear();
    ends_.clear();
    given_ = 0;
    for (; block_.size() + sizeof(std::size_t) * ends_.size() < kBlockBytes; ++taken_) {
      const nb::object item = nb::steal(PyIter_Next(iterator_.ptr()));
      if (PyErr_Occurred() != nullptr) throw nb::python_error();
      has_ended_ = !item.is_valid();
      if (has_ended_) return;
      if (!nb::isinstance<nb::str>(item)) {
        const nb::str complaint("{} takes strings, but the item at index {} is of type {}");
        throw nb::type_error(complaint.format(keyword_, taken_, nb::inst_name(item)).c_str());
      }
      append_as_utf8(item, block_);
      ends_.push_back(block_.size());
    }
  }

  nb::object iterator_;
  const char* keyword_;
  Watch& watch_;
  std::string block_;
  std::vector<std::size_t> ends_;
  std::size_t given_ = 0;
  std::size_t taken_ = 0;
  bool has_ended_ = false;
};

void export_stream(nb::handle table, ArrowArrayStream* out) {
  const nb::object capsule = table.attr("__arrow_c_stream__")();
  auto* stream = static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream"));
  if (stream == nullptr) throw nb::python_error();
  *out = *stream;
  stream->release = nullptr;
}

}  // namespace

Texts to_texts(nb::handle given, const char* keyword, Watch& watch) {
  if (given.is_none()) return {};
  if (nb::hasattr(given, "__arrow_c_stream__")) {
    return {.open_stream = [given, &watch](ArrowArrayStream* out) {
      watch.on_calling_thread([&] { export_stream(given, out); });
    }};
  }
  const auto feed = std::make_shared<StringFeed>(given, keyword, watch);
  return {.next = [feed](std::string& text) { return feed->next(text); }};
}

}  // namespace lmprep::python
