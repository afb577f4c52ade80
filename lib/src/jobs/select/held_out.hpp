// Where a dataset's held-out rows lie.
#pragma once

#include <optional>
#include <string>

#include "dataset/view.hpp"

namespace lmprep {

/// `name` without the word `train` at its end.
std::string name_before_train(const std::string& name);

/// As the format's own tools would have it beside `name`.
std::string held_out_name(const std::string& name, const Format& format);

/// The dataset of that name beside `input`, if its manifest says that it is held out.
std::optional<DatasetView> open_held_out_of(const DatasetView& input);

}  // namespace lmprep
