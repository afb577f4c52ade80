#include "io/output_file.hpp"

#include <doctest/doctest.h>

#include <cerrno>

#include "support.hpp"

namespace lmprep::testing {
namespace {

TEST_CASE("large writes and small ones fill a reserved file alike, at any offset") {
  const Scratch scratch;
  std::string content(5 * kMiB + 3, '\0');
  for (std::size_t i = 0; i < content.size(); ++i) content[i] = static_cast<char>(i % 251);
  OutputFile file(scratch.path("x"), "x", false);
  file.reserve(content.size(), 48);
  if (!file.prefers_large_writes()) MESSAGE("skipped in part: this file system gets no mapped writes");
  const std::array<std::size_t, 5> cuts = {0, 5, 2 * kMiB + 1, 2 * kMiB + 77, content.size()};
  for (const std::size_t piece : {3, 1, 2, 0})
    file.write_at(cuts[piece], std::string_view(content).substr(cuts[piece], cuts[piece + 1] - cuts[piece]));
  file.close();
  CHECK((read_file(file.path()) == content));
  CHECK(file.digest() == digest_file(file.path()));
}

TEST_CASE("a file whose blocks could not be reserved is never mapped") {
  const Scratch scratch;
  OutputFile file(scratch.path("x"), "x", false);
  os::set_interceptor(
      [](os::Call call, const std::string&) { return call == os::Call::reserve ? ENOTSUP : 0; });
  file.reserve(8 * kMiB, 48);
  os::set_interceptor(nullptr);
  CHECK_FALSE(file.prefers_large_writes());
}

TEST_CASE("a mapped write that would raise SIGBUS declines instead") {
  const Scratch scratch;
  const os::File empty = os::File::create(scratch.path("x"), "x");
  const auto mapped = os::MappedWrites::of(empty, kMiB);
  if (!mapped) MESSAGE("skipped: this file system gets no mapped writes");
  if (mapped) CHECK_FALSE(mapped->try_write(0, "past the end"));
}

}  // namespace
}  // namespace lmprep::testing
