#include "convert.hpp"

#include <optional>

namespace lmprep::python {
namespace {

using Code = nb::dlpack::dtype_code;

nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

/// The quickest way, for a NumPy array whose integers lie side by side, in this machine's byte order.
std::optional<std::vector<std::int64_t>> copy_plain_buffer(nb::handle ids) {
  if (PyObject_CheckBuffer(ids.ptr()) == 0) return std::nullopt;
  Py_buffer buffer;
  if (PyObject_GetBuffer(ids.ptr(), &buffer, PyBUF_FORMAT | PyBUF_C_CONTIGUOUS) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  const std::unique_ptr<Py_buffer, decltype(&PyBuffer_Release)> release(&buffer, PyBuffer_Release);
  const std::string_view format = buffer.format != nullptr ? buffer.format : "B";
  const bool is_signed = format.find_first_of("bhilq") == 0;
  const bool is_integer = format.size() == 1 && (is_signed || format.find_first_of("BHILQ") == 0);
  if (buffer.ndim != 1 || !is_integer) return std::nullopt;
  const auto count = static_cast<std::size_t>(buffer.len / buffer.itemsize);
  return IntView{buffer.buf, count, static_cast<std::uint8_t>(buffer.itemsize), is_signed}.to_vector();
}

/// The same for a tensor in main memory.
std::optional<std::vector<std::int64_t>> copy_plain_tensor(nb::handle ids) {
  nb::ndarray<nb::ro, nb::ndim<1>, nb::c_contig, nb::device::cpu> array;
  if (!nb::ndarray_check(ids) || !nb::try_cast(ids, array, false)) return std::nullopt;
  const auto code = static_cast<Code>(array.dtype().code);
  if (code != Code::Int && code != Code::UInt) return std::nullopt;
  return IntView{array.data(), array.size(), static_cast<std::uint8_t>(array.itemsize()), code == Code::Int}
      .to_vector();
}

nb::object read_only(nb::object array) {
  array.attr("flags").attr("writeable") = false;
  return array;
}

}  // namespace

std::string to_bytes(nb::handle text) {
  PyObject* converted = nullptr;
  if (PyUnicode_FSConverter(text.ptr(), &converted) == 0) throw nb::python_error();
  const auto bytes = nb::steal<nb::bytes>(converted);
  return {bytes.c_str(), bytes.size()};
}

std::vector<std::string> to_list_of_bytes(nb::handle texts) {
  if (nb::isinstance<nb::str>(texts) || nb::isinstance<nb::bytes>(texts) || nb::hasattr(texts, "__fspath__"))
    return {to_bytes(texts)};
  std::vector<std::string> all;
  for (const nb::handle text : texts) all.push_back(to_bytes(text));
  return all;
}

nb::object to_str(std::string_view bytes) {
  return checked(PyUnicode_DecodeFSDefaultAndSize(bytes.data(), std::ssize(bytes)));
}

std::vector<std::int64_t> to_ids(nb::handle ids) {
  std::vector<std::int64_t> values;
  if (nb::isinstance<nb::list>(ids)) {
    values.reserve(nb::len(ids));
  } else {
    if (auto copied = copy_plain_buffer(ids)) return std::move(*copied);
    if (auto copied = copy_plain_tensor(ids)) return std::move(*copied);
  }
  for (const nb::handle id : ids) {
    int overflow = 0;
    values.push_back(PyLong_AsLongLongAndOverflow(id.ptr(), &overflow));
    if (overflow != 0) throw Error(ErrorKind::data, "an id does not fit 64 bits");
    if (values.back() == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  }
  return values;
}

nb::object to_array(const IntView& view, nb::handle owner) {
  if (view.bias != 0) return read_only(to_array(view.to_vector()));
  const nb::dlpack::dtype type{static_cast<std::uint8_t>(view.is_signed ? Code::Int : Code::UInt),
                               static_cast<std::uint8_t>(8 * view.width), 1};
  const nb::object array = nb::ndarray<nb::numpy, nb::ro>(view.data, {view.size}, owner, {}, type).cast();
  // A program may keep any number of arrays, but not as many mappings.
  return view.owner ? read_only(array.attr("copy")()) : array;
}

nb::object to_array(std::vector<std::int64_t>& values, std::initializer_list<std::size_t> shape,
                    nb::handle owner) {
  values.reserve(1);  // an empty array needs an address too
  return nb::ndarray<nb::numpy, std::int64_t>(values.data(), shape, owner).cast();
}

nb::object to_array(std::vector<std::int64_t>&& values) {
  auto owned = std::make_unique<std::vector<std::int64_t>>(std::move(values));
  std::vector<std::int64_t>& kept = *owned;
  return to_array(kept, {kept.size()}, owner_of(std::move(owned)));
}

}  // namespace lmprep::python
