// Keyword arguments, which follow from the options' descriptions.
#pragma once

#include <string>

#include "convert.hpp"
#include "lmprep/options.hpp"

namespace lmprep::python {

/// A call's keyword arguments. An absent one, or None, leaves its member as it is.
class Keywords {
 public:
  explicit Keywords(const nb::dict& given) : left_(nb::steal<nb::dict>(PyDict_Copy(given.ptr()))) {}

  /// For a keyword that no description can have, such as a callback. None if it was not given.
  nb::object take(const std::string& name) { return left_.attr("pop")(name.c_str(), nb::none()); }

  void read_all(const OptionList& list);

  /// Fills a struct that has a describe().
  template <class Options>
  void read(Options& options) {
    OptionList list;
    describe(list, options);
    read_all(list);
  }

  /// Raises TypeError if a keyword was not read.
  void finish() const;

 private:
  nb::dict left_;
};

void publish_keywords(nb::module_& module, const char* name, const OptionList& list);

/// Lists a struct's keywords in `_native.keywords[name]`. Signatures are generated from there, and messages
/// are spelled by it.
template <class Options>
void publish_keywords(nb::module_& module, const char* name) {
  Options options;
  OptionList list;
  describe(list, options);
  publish_keywords(module, name, list);
}

/// The library's messages name options as flags. This names them as keywords.
Message with_keywords(Message message);

}  // namespace lmprep::python
