// Python's iterables and Arrow streams as a job's texts. An iterable is advanced only by the thread that made
// the call, since some, such as a database's cursor, belong to their thread.
#include "texts.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <span>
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

/// A lone surrogate becomes one byte that is not UTF-8, so that `errors` treats it as in JSON Lines.
char* put_code_point(char32_t c, char* out) {
  const int tail = c < 0x80 ? 0 : c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;
  constexpr std::array<unsigned, 4> kLeads = {0x00, 0xC0, 0xE0, 0xF0};
  *out++ = static_cast<char>(kLeads[tail] | c >> 6 * tail);
  if (c >= 0xD800 && c < 0xE000) return out;
  for (int left = tail - 1; left >= 0; --left) *out++ = static_cast<char>(0x80 | (c >> 6 * left & 0x3F));
  return out;
}

/// Runs of ASCII are narrowed a block at a time, in loops that the compiler turns into vector code.
template <class Unit>
char* put_code_points(std::span<const Unit> text, char* out) {
  constexpr std::size_t kRun = 32;
  for (; text.size() >= kRun; text = text.subspan(kRun)) {
    std::array<char, kRun> narrow;
    Unit all_bits = 0;
    for (std::size_t i = 0; i < kRun; ++i) {
      all_bits |= text[i];
      narrow[i] = static_cast<char>(text[i]);
    }
    if (all_bits < 0x80) {
      out = std::ranges::copy(narrow, out).out;
    } else {
      for (const Unit c : text.first(kRun)) out = put_code_point(c, out);
    }
  }
  for (const Unit c : text) out = put_code_point(c, out);
  return out;
}

template <class Unit>
void append_code_points(const Unit* data, std::size_t size, std::string& out) {
  constexpr std::size_t kAtOnce = 2048;
  std::array<char, 4 * kAtOnce> bytes;
  for (std::size_t at = 0; at < size; at += kAtOnce)
    out.append(bytes.data(), put_code_points<Unit>({data + at, std::min(kAtOnce, size - at)}, bytes.data()));
}

// Python's own encoder goes a character at a time, which for English takes a third as long as tokenizing.
// PyUnicode_AsUTF8AndSize() would also keep a copy in each string that is not ASCII.
void append_as_utf8(nb::handle text, std::string& out) {
  PyObject* string = text.ptr();
  const auto size = static_cast<std::size_t>(PyUnicode_GET_LENGTH(string));
  if (PyUnicode_IS_ASCII(string)) {
    out.append(static_cast<const char*>(PyUnicode_DATA(string)), size);
  } else if (PyUnicode_KIND(string) == PyUnicode_1BYTE_KIND) {
    append_code_points(PyUnicode_1BYTE_DATA(string), size, out);
  } else if (PyUnicode_KIND(string) == PyUnicode_2BYTE_KIND) {
    append_code_points(PyUnicode_2BYTE_DATA(string), size, out);
  } else {
    append_code_points(PyUnicode_4BYTE_DATA(string), size, out);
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
