#pragma once

#include <nanobind/nanobind.h>

namespace lmprep::python {

namespace nb = nanobind;

void bind_jobs(nb::module_& module);
void bind_data(nb::module_& module);
void bind_tokenizer(nb::module_& module);
void bind_loaders(nb::module_& module);

}  // namespace lmprep::python
