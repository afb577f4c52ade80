// lmprep._native, which the package's Python files wrap with signatures, documentation and pickling.
#include "module.hpp"

#include "keywords.hpp"
#include "lmprep/job.hpp"

namespace lmprep::python {
namespace {

/// The class in lmprep.errors.
const char* class_for(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::usage:
      return "UsageError";
    case ErrorKind::not_found:
      return "NotFoundError";
    case ErrorKind::exists:
      return "ExistsError";
    case ErrorKind::data:
      return "DataError";
    case ErrorKind::io:
      return "FileError";
    case ErrorKind::memory:
      return "OutOfMemoryError";
    case ErrorKind::stopped:
      break;
  }
  return "Error";
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object kind = nb::module_::import_("lmprep.errors").attr(class_for(error.kind()));
    const nb::object raised = kind(to_string(with_keywords(error.message())).c_str());
    raised.attr("path") = to_str(error.message().path);
    raised.attr("line") = error.message().line;
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

}  // namespace
}  // namespace lmprep::python

NB_MODULE(_native, module) {  // NOLINT: nanobind's macro
  using namespace lmprep::python;
  nb::set_leak_warnings(false);  // a daemon thread or a traceback may hold a dataset to the end
  nb::register_exception_translator(translate);
  module.attr("version") = to_str(lmprep::version());
  module.attr("keywords") = nb::dict();
  bind_jobs(module);
  bind_tokenizer(module);
  bind_data(module);
  bind_loaders(module);
}
