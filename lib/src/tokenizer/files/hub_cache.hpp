// Hugging Face's cache of downloaded models. lmprep only reads it, and never opens a connection.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace lmprep {

/// Whether this could be `MODEL` or `OWNER/MODEL`, perhaps with `@REVISION`.
bool is_hub_name(std::string_view name);

/// The folder of that model's files.
std::optional<std::string> find_in_hub_cache(std::string_view name);

/// `OWNER/MODEL@COMMIT`, if the path is that of a model's folder in such a cache, even one that is gone.
std::optional<std::string> hub_name_of(std::string_view path);

/// The name under which AutoTokenizer finds a tokenizer on other machines: that on the Hub, or else its
/// folder. A file that it would not find there keeps its path.
std::string portable_name(const std::string& path);

/// The command that fetches the model's tokenizer, and not its weights.
std::string hub_download_command(std::string_view name);

}  // namespace lmprep
