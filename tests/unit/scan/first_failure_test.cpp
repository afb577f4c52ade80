#include "scan/first_failure.hpp"

#include <doctest/doctest.h>

#include "base/bytes.hpp"
#include "unit/dataset/datasets.hpp"

namespace lmprep::testing {
namespace {

void fail_stream(FirstFailure& failure, std::size_t stream) {
  try {
    throw Error(ErrorKind::data, "stream " + std::to_string(stream));
  } catch (const Error&) {
    failure.note(stream);
  }
}

std::string reported_by(const FirstFailure& failure) {
  return complaint_of([&] { failure.rethrow(); });
}

TEST_CASE("the earliest stream's failure is kept, whenever it happens") {
  FirstFailure failure({});
  for (std::size_t stream = 0; stream < 4; ++stream) failure.enter(stream);
  CHECK(reported_by(failure).empty());
  for (const std::size_t stream : {2U, 1U, 3U}) fail_stream(failure, stream);
  CHECK(reported_by(failure) == "stream 1");
  CHECK_FALSE(failure.stop().stop_requested());
  failure.leave(0);
  CHECK(failure.stop().stop_requested());
}

TEST_CASE("after a failure only earlier streams go on, and not far") {
  FirstFailure failure({});
  failure.enter(0);
  CHECK(failure.may_go_on(9, 1000 * kMiB));
  fail_stream(failure, 1);
  CHECK(failure.may_go_on(0, kMiB));
  CHECK_FALSE(failure.may_go_on(0, 100 * kMiB));
  CHECK_FALSE(failure.may_go_on(1, 0));
  CHECK_FALSE(failure.may_go_on(2, 0));
}

TEST_CASE("a stream that is woken by the stop does not replace its cause") {
  FirstFailure failure({});
  fail_stream(failure, 1);
  CHECK(failure.stop().stop_requested());
  fail_stream(failure, 0);
  CHECK(reported_by(failure) == "stream 1");
}

TEST_CASE("the caller's stop reaches the streams, and is reported") {
  std::stop_source caller;
  FirstFailure failure(caller.get_token());
  caller.request_stop();
  CHECK(failure.stop().stop_requested());
  fail_stream(failure, 3);
  CHECK(reported_by(failure) == "stream 3");
}

}  // namespace
}  // namespace lmprep::testing
