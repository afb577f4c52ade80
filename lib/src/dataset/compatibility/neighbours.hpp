#pragma once

#include <map>
#include <set>
#include <string>

#include "base/require.hpp"
#include "dataset/manifest.hpp"

namespace lmprep {

/// Compares datasets, by stem, with each other and with those in `directory` whose names make them other
/// splits of the same data. The `retired` are about to go, and damaged manifests are passed over.
///
/// A difference is a warning, since splits are made anew one at a time. It is an error only where a trainer
/// would read both as one dataset.
void compare_with_neighbours(const std::string& directory, const std::map<std::string, Manifest>& fresh,
                             const std::set<std::string>& retired, const Warn& warn);

}  // namespace lmprep
