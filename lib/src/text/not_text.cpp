#include "text/not_text.hpp"

#include <algorithm>

namespace lmprep {

std::optional<std::string> describe_non_text(std::string_view head, std::string_view name) {
  using namespace std::string_view_literals;
  if (head.starts_with("version https://git-lfs.github.com/spec/") &&
      head.find("oid sha256:") != std::string_view::npos) {
    return "this is a Git LFS pointer, not the file itself; fetch that with 'git lfs pull'";
  }
  // Text may begin with "PAR1" too, but not with control characters after it.
  const auto is_binary = [](char c) { return c == '\0' || c == '\x15'; };
  if (head.starts_with("PAR1") && std::ranges::any_of(head, is_binary)) {
    return "this is a Parquet file, not text; export its text column with one sentence a line";
  }
  if (head.starts_with("ARROW1\0"sv) || (name.ends_with(".arrow") && head.starts_with("\xFF\xFF\xFF\xFF"))) {
    return "this is an Arrow file, not text; export its text column with one sentence a line";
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
