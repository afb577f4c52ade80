#include "io/find/url.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "lmprep/error.hpp"
#include "lmprep/shell.hpp"

namespace lmprep {
namespace {

struct UrlScheme {
  std::string_view name;
  std::string_view command;  ///< Prints the file at {}.
};

constexpr std::array<UrlScheme, 7> kUrlSchemes = {{
    {"s3", "aws s3 cp {} -"},
    {"gs", "gcloud storage cat {}"},
    {"http", "curl -fL {}"},
    {"https", "curl -fL {}"},
    {"ftp", "curl -fL {}"},
    {"hdfs", "hdfs dfs -cat {}"},
    {"hf",
     "python -c 'import fsspec, shutil, sys; shutil.copyfileobj(fsspec.open(sys.argv[1]).open(), "
     "sys.stdout.buffer)' {}"},
}};

}  // namespace

void refuse_url(const std::string& path) {
  const std::size_t colon = path.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789+");
  if (colon == 0 || colon == std::string::npos || path.compare(colon, 2, ":/") != 0) return;
  const std::string scheme = path.substr(0, colon);
  const auto* const known = std::ranges::find(kUrlSchemes, scheme, &UrlScheme::name);
  // Python's pathlib makes one slash of the two.
  const bool has_two_slashes = path.compare(colon, 3, "://") == 0;
  if (!has_two_slashes && known == kUrlSchemes.end()) return;
  if (scheme == "file")
    throw Error(ErrorKind::not_found, "lmprep takes paths, not URLs; leave out file://", path);

  if (path.ends_with(".parquet"))
    throw Error(ErrorKind::not_found, "lmprep reads no URLs, and Parquet cannot be piped in; download it",
                path);

  const std::string url = scheme + "://" + path.substr(colon + (has_two_slashes ? 3 : 2));
  const std::string command =
      known != kUrlSchemes.end() ? fmt::format(fmt::runtime(known->command), shell_quote(url)) : "COMMAND";
  throw Error(ErrorKind::not_found,
              fmt::format("lmprep reads no URLs; download the file, or pipe it in and give - in its place: "
                          "{} | lmprep ... -",
                          command),
              path);
}

}  // namespace lmprep
