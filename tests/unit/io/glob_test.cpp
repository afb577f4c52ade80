#include "io/find/glob.hpp"

#include <doctest/doctest.h>

#include "io/find/file_kinds.hpp"

namespace lmprep::testing {
namespace {

bool glob_matches(std::string_view pattern, std::string_view path) {
  const Glob glob(pattern);
  return glob.matches(glob.after_path(path));
}

TEST_CASE("two stars stand for any number of visible folders") {
  CHECK(glob_matches("a/**/*.txt", "a/b.txt"));
  CHECK(glob_matches("a/**/*.txt", "a/b/c/d.txt"));
  CHECK(glob_matches("a/**", "a/b/c"));
  CHECK_FALSE(glob_matches("a/**/*.txt", "a/.git/d.txt"));
  CHECK_FALSE(glob_matches("a/x**/c", "a/x/b/c"));
  CHECK(glob_matches(escape_wildcards("a[1]*") + "/*", "a[1]*/b"));
}

TEST_CASE("a file's kind is its extension, without codec and number") {
  CHECK(kind_of_file("d.e/a.jsonl.03.gz") == ".jsonl");
  CHECK(kind_of_file("news.en-00001-of-00100") == kind_of_file("news.en-00002-of-00100"));
  CHECK(kind_of_file("d.e/part-1").empty());
}

}  // namespace
}  // namespace lmprep::testing
