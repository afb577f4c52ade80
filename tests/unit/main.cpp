#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include "lmprep/job.hpp"

int main(int argc, char** argv) {
  const lmprep::ThreadAllowance allowance(48);
  return doctest::Context(argc, argv).run();
}
