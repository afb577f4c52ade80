#include "convert.hpp"

#include <optional>

namespace lmprep::python {
namespace {

using Code = nb::dlpack::dtype_code;

nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

/// The quick way, for an array of integers that lie side by side in main memory.
std::optional<std::vector<std::int64_t>> copy_plain_array(nb::handle ids) {
  nb::ndarray<nb::ro, nb::ndim<1>, nb::c_contig, nb::device::cpu> array;
  if (!nb::ndarray_check(ids) || !nb::try_cast(ids, array, false)) return std::nullopt;
  const auto code = static_cast<Code>(array.dtype().code);
  if (code != Code::Int && code != Code::UInt) return std::nullopt;
  return IntView{array.data(), array.size(), static_cast<std::uint8_t>(array.itemsize()), code == Code::Int}
      .to_vector();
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
  if (auto copied = copy_plain_array(ids)) return std::move(*copied);
  std::vector<std::int64_t> values;
  for (const nb::handle id : ids) {
    int overflow = 0;
    values.push_back(PyLong_AsLongLongAndOverflow(id.ptr(), &overflow));
    if (overflow != 0) throw Error(ErrorKind::data, "an id does not fit 64 bits");
    if (values.back() == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  }
  return values;
}

nb::object to_array(const IntView& view, nb::handle owner) {
  if (view.bias != 0) {
    nb::object copy = to_array(view.to_vector());
    copy.attr("flags").attr("writeable") = false;
    return copy;
  }
  const nb::dlpack::dtype type{static_cast<std::uint8_t>(view.is_signed ? Code::Int : Code::UInt),
                               static_cast<std::uint8_t>(8 * view.width), 1};
  return nb::ndarray<nb::numpy, nb::ro>(view.data, {view.size}, owner, {}, type).cast();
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
