#include <doctest/doctest.h>

#include "dataset/names.hpp"
#include "dataset/writer.hpp"
#include "reference.hpp"
#include "run/machine.hpp"
#include "support.hpp"

namespace lmprep::testing {
namespace {

TEST_CASE("the tightest limit of a cgroup and its parents counts") {
  const Scratch root;
  SUBCASE("version 2") {
    root.write("proc/self/cgroup", "0::/job/step\n");
    root.write("sys/fs/cgroup/job/cpu.max", "250000 100000\n");
    root.write("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
    root.write("sys/fs/cgroup/job/memory.max", "9000\n");
    root.write("sys/fs/cgroup/job/step/memory.max", "5000\n");
  }
  SUBCASE("version 1, in a container that sees only its own group") {
    root.write("proc/self/cgroup", "4:cpu,cpuacct:/docker/abc\n3:memory:/docker/abc\n");
    root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "300000\n");
    root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n");
  }
  CHECK(cgroup_limits(root.path("")).cpus == 3);
  CHECK(cgroup_limits(root.path("")).memory_bytes == 5000);
}

TEST_CASE("a dataset's name leads to its dictionary") {
  CHECK(dictionary_name_for("train") == "dict.txt");
  CHECK(dictionary_name_for("valid1.None-None") == "dict.txt");
  CHECK(dictionary_name_for("train.de-en.en") == "dict.en.txt");
  CHECK(dictionary_name_for("train.zh-TW-en.zh-TW") == "dict.zh-TW.txt");
  CHECK(dictionary_name_for("train.bpe.de-bpe.en.bpe.en") == "dict.bpe.en.txt");
  CHECK_FALSE(dictionary_name_for("train.align.de-en"));
}

TEST_CASE("offsets past 4 GiB are stored whole") {
  const Scratch scratch;
  OutputFile file(scratch.path("x.idx"), "x.idx", false);
  Buffer<std::uint64_t> offsets;
  IndexWriter(file, {{}, 3}, 0).write(0, 0, std::array<std::uint32_t, 3>{INT32_MAX, INT32_MAX, 1}, offsets);
  file.close();
  CHECK(read_file(file.path()).ends_with(reference::little_endian(8ULL * INT32_MAX, 8)));
}

TEST_CASE("messages escape what would steer a terminal") {
  // NOLINTNEXTLINE(misc-misleading-bidirectional): that is the input
  CHECK(printable("a\x1B[2J\n\xFF\u009B\u202Eé") == R"(a\x1B[2J\x0A\xFF\u009B\u202Eé)");
  CHECK(to_string({"cause", "file", 7}, "error") == "file:7: error: cause");
}

}  // namespace
}  // namespace lmprep::testing
