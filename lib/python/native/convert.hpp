// Strings and ids between Python and the library.
#pragma once

#include <nanobind/ndarray.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lmprep/dataset.hpp"
#include "module.hpp"

namespace lmprep::python {

/// As os.fsencode(): from a str, bytes or a path.
std::string to_bytes(nb::handle text);
std::vector<std::string> to_list_of_bytes(nb::handle texts);
/// As os.fsdecode(), so that any file name makes the way back.
nb::object to_str(std::string_view bytes);

/// From an array, a tensor or any iterable of integers. Anything else is a TypeError, never rounded.
std::vector<std::int64_t> to_ids(nb::handle ids);

/// A read-only array, which keeps `owner` alive. Only values with a bias or an owner of their own are copied.
nb::object to_array(const IntView& view, nb::handle owner);
/// A writable array on the memory of `values`, which `owner` keeps alive.
nb::object to_array(std::vector<std::int64_t>& values, std::initializer_list<std::size_t> shape,
                    nb::handle owner);
nb::object to_array(std::vector<std::int64_t>&& values);

/// Hands `value` to Python's reference counting.
template <class T>
nb::capsule owner_of(std::unique_ptr<T> value) {
  return nb::capsule(value.release(), [](void* owned) noexcept { delete static_cast<T*>(owned); });
}

}  // namespace lmprep::python
