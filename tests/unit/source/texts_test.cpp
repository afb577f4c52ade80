#include "lmprep/texts.hpp"

#include <doctest/doctest.h>

#include <cerrno>

#include "io/arrow/c_data.hpp"
#include "lmprep/preprocess.hpp"
#include "support.hpp"

namespace lmprep::testing {
namespace {

PreprocessOptions job_into(const std::string& destdir) { return {.destdir = destdir, .only_source = true}; }

std::map<std::string, std::string> files_of_plain_job(const Scratch& scratch) {
  PreprocessOptions options = job_into(scratch.path("plain"));
  options.trainpref = scratch.write("text", "a b\n\nb\na b\n\nb\n");
  preprocess(options);
  return scratch.files("plain");
}

/// Gives the rows "a b", "" and "b" twice, and then ends with `last_code`.
struct TwoBatches {
  int last_code = 0;
  int given = 0;
  bool is_released = false;

  static TwoBatches& of(ArrowArrayStream* stream) { return *static_cast<TwoBatches*>(stream->private_data); }

  template <class Struct>
  static int hand_over(Owned<Struct> value, Struct* out) {
    *out = *value;
    Struct* const handed_over = value.get();
    handed_over->release = nullptr;
    return 0;
  }

  ArrowArrayStream stream() {
    static constexpr std::array<std::int32_t, 4> kOffsets = {0, 3, 3, 4};
    return {[](ArrowArrayStream* /*self*/, ArrowSchema* out) {
              return hand_over(make_schema({"+s", "", {{"u", "text"}}}), out);
            },
            [](ArrowArrayStream* self, ArrowArray* out) {
              out->release = nullptr;
              if (of(self).given++ == 2) return of(self).last_code;
              return hand_over(make_array({3, {}, {{3, {kOffsets.data(), "a bb"}}}}), out);
            },
            [](ArrowArrayStream* /*self*/) { return "the wire broke"; },
            [](ArrowArrayStream* self) {
              of(self).is_released = true;
              self->release = nullptr;
            },
            this};
  }
};

TEST_CASE("a callback's texts are a file's lines, and its exception comes out") {
  const Scratch scratch;
  const std::vector<std::string> texts = {"a b", "", "b\n", "a b\n\nb"};
  std::size_t given = 0;
  PreprocessOptions options = job_into(scratch.path("out"));
  options.texts.next = [&](std::string& text) {
    if (given == texts.size()) return false;
    text = texts[given++];
    return true;
  };
  preprocess(options);
  CHECK(scratch.files("out") == files_of_plain_job(scratch));

  options.overwrite = true;
  options.texts.next = [](std::string& /*text*/) -> bool { throw std::domain_error("mine"); };
  CHECK_THROWS_AS(preprocess(options), std::domain_error);
  CHECK(scratch.files("out") == scratch.files("plain"));
}

TEST_CASE("an Arrow stream is read once and released") {
  const Scratch scratch;
  TwoBatches batches;
  ArrowArrayStream stream = batches.stream();
  PreprocessOptions options = job_into(scratch.path("out"));
  options.overwrite = true;
  options.texts.stream = &stream;
  preprocess(options);
  CHECK(scratch.files("out") == files_of_plain_job(scratch));
  CHECK(batches.is_released);
  CHECK_THROWS_WITH(preprocess(options), "<texts>: the Arrow stream has been read or released already");

  batches = {.last_code = EIO};
  stream = batches.stream();
  CHECK_THROWS_WITH(preprocess(options), "<texts>: the Arrow stream has failed: the wire broke");
  CHECK(batches.is_released);
}

}  // namespace
}  // namespace lmprep::testing
