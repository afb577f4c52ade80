// Warnings for defaults that give a batch fewer rows than the user asked for.
#pragma once

#include <cstdint>
#include <vector>

#include "lmprep/loader.hpp"

namespace lmprep {

/// For a batch of samples of `length` tokens.
void warn_of_default_max_tokens(const LoaderOptions& options, std::uint32_t length,
                                std::vector<Message>& warnings);
void warn_of_default_multiple(const LoaderOptions& options, std::uint32_t length,
                              std::vector<Message>& warnings);

}  // namespace lmprep
