#include "text/not_text.hpp"

namespace lmprep {

std::optional<std::string> describe_non_text(std::string_view head, std::string_view name) {
  using namespace std::string_view_literals;
  if (head.starts_with("version https://git-lfs.github.com/spec/") &&
      head.find("oid sha256:") != std::string_view::npos) {
    return "this is a Git LFS pointer, not the file itself; fetch that with 'git lfs pull'";
  }
  if (head.starts_with("\x04\x22\x4D\x18"))
    return "this is LZ4, which lmprep does not read; pipe it through 'lz4 -dc'";
  if (head.starts_with("MMIDIDX\0\0"sv) || head.starts_with("TNTIDX\0\0"sv)) {
    return "this is a dataset's binary index, not text; 'lmprep decode' turns a dataset into text";
  }
  if (name.ends_with(".bin") && head.find('\0') != std::string_view::npos) {
    return "this is a binary dataset (.bin), not text; 'lmprep decode' turns a dataset into text";
  }
  return std::nullopt;
}

}  // namespace lmprep
