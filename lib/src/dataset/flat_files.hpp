// The files of nanoGPT and llm.c: ids without an index. docs/subwords.md describes them.
#pragma once

#include <array>
#include <cstdint>

#include "dataset/format.hpp"

namespace lmprep {

using LlmcHeader = std::array<std::int32_t, 256>;

/// llm.c tells GPT-2's 16-bit ids from Llama's 32-bit ones by the magic number and the version.
inline LlmcHeader llmc_header(IdType type, std::uint64_t tokens) {
  const bool narrow = type == IdType::uint16;
  return {narrow ? 20240520 : 20240801, narrow ? 1 : 7, static_cast<std::int32_t>(tokens)};
}

}  // namespace lmprep
