// Small datasets for the tests of their readers.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "lmprep/writer.hpp"
#include "support.hpp"

namespace lmprep::testing {

using IdList = std::vector<std::int64_t>;

inline std::string write_dataset(const Scratch& scratch, const std::string& stem,
                                 const std::vector<IdList>& sentences, Layout layout = Layout::mmap) {
  Writer writer({.prefix = scratch.path(stem), .vocab_size = 100, .layout = layout, .overwrite = true});
  for (const IdList& ids : sentences) writer.add(ids);
  writer.finish();
  return scratch.path(stem);
}

inline std::string narrow_bytes(const std::vector<std::uint16_t>& ids) { return std::string(bytes_of(ids)); }

/// With the header that llm.c's scripts write.
inline std::string llmc_bytes(const std::vector<std::uint16_t>& ids) {
  std::vector<std::int32_t> header = {20240520, 1, static_cast<std::int32_t>(ids.size())};
  header.resize(256);
  return std::string(bytes_of(header)) + narrow_bytes(ids);
}

/// What `action` throws, or an empty text.
template <class Action>
std::string complaint_of(Action action) {
  const std::optional<Error> error = error_of(action);
  return error ? error->message().text : "";
}

inline bool mentions(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

}  // namespace lmprep::testing
