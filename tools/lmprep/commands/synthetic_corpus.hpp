#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace lmprep::cli {

/// The first is like tokenized English. Each of the others strains one part of the pipeline.
std::vector<std::string> corpus_kinds();

/// Passes about `bytes` of seeded text, in whole lines, to `write`.
void generate_corpus(std::string_view kind, std::uint64_t bytes, std::uint64_t seed,
                     const std::function<void(std::string_view)>& write);

}  // namespace lmprep::cli
