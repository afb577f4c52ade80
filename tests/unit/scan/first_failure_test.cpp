#include "scan/first_failure.hpp"

#include <doctest/doctest.h>

#include "base/bytes.hpp"
#include "unit/dataset/datasets.hpp"

namespace lmprep::testing {
namespace {

void fail_strand(FirstFailure& failure, std::size_t strand) {
  try {
    throw Error(ErrorKind::data, "strand " + std::to_string(strand));
  } catch (const Error&) {
    failure.note(strand);
  }
}

std::string reported_by(const FirstFailure& failure) {
  return complaint_of([&] { failure.rethrow(); });
}

TEST_CASE("the earliest strand's failure is kept, whenever it happens") {
  FirstFailure failure({});
  for (std::size_t strand = 0; strand < 4; ++strand) failure.enter(strand);
  CHECK(reported_by(failure).empty());
  for (const std::size_t strand : {2U, 1U, 3U}) fail_strand(failure, strand);
  CHECK(reported_by(failure) == "strand 1");
  CHECK_FALSE(failure.stop().stop_requested());
  failure.leave(0);
  CHECK(failure.stop().stop_requested());
}

TEST_CASE("after a failure only earlier strands go on, and not far") {
  FirstFailure failure({});
  failure.enter(0);
  CHECK(failure.may_go_on(9, 1000 * kMiB));
  fail_strand(failure, 1);
  CHECK(failure.may_go_on(0, kMiB));
  CHECK_FALSE(failure.may_go_on(0, 100 * kMiB));
  CHECK_FALSE(failure.may_go_on(1, 0));
  CHECK_FALSE(failure.may_go_on(2, 0));
}

TEST_CASE("a strand that is woken by the stop does not replace its cause") {
  FirstFailure failure({});
  fail_strand(failure, 1);
  CHECK(failure.stop().stop_requested());
  fail_strand(failure, 0);
  CHECK(reported_by(failure) == "strand 1");
}

TEST_CASE("the caller's stop reaches the strands, and is reported") {
  std::stop_source caller;
  FirstFailure failure(caller.get_token());
  caller.request_stop();
  CHECK(failure.stop().stop_requested());
  fail_strand(failure, 3);
  CHECK(reported_by(failure) == "strand 3");
}

}  // namespace
}  // namespace lmprep::testing
