#include <doctest/doctest.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <random>

#include "batch/batch_memory.hpp"
#include "batch/megatron/weights.hpp"
#include "batch/order.hpp"
#include "batch/packed/best_fit.hpp"
#include "batch/sampler.hpp"
#include "batch/tables.hpp"
#include "lmprep/packed_loader.hpp"
#include "lmprep/token_loader.hpp"
#include "lmprep/writer.hpp"
#include "support.hpp"

namespace lmprep::testing {
namespace {

using RowIds = std::vector<std::int64_t>;

RowIds copy_of_row_ids(std::span<const std::int64_t> ids) { return {ids.begin(), ids.end()}; }

std::string write_documents_for_rows(const Scratch& scratch, const std::vector<RowIds>& documents) {
  Writer writer({.prefix = scratch.path("rows"), .vocab_size = 100, .layout = Layout::megatron});
  for (const RowIds& ids : documents) writer.add(ids);
  writer.finish();
  return scratch.path("rows");
}

/// The room left in each row, by a search of all rows for each item.
Order rooms_by_plain_best_fit(Order lengths, std::uint32_t capacity) {
  std::sort(lengths.rbegin(), lengths.rend());
  Order rooms;
  for (const std::uint32_t length : lengths) {
    auto best = std::ranges::lower_bound(rooms, length);
    if (best == rooms.end()) best = rooms.insert(best, capacity);
    *best -= length;
    std::ranges::sort(rooms);
  }
  return rooms;
}

TEST_CASE("the shuffle is NumPy's") {
  CHECK(numpy_permutation(10, 1234, {}) == Order{7, 2, 9, 1, 0, 8, 4, 5, 6, 3});
}

TEST_CASE("a sampler gives each item to one rank, and spreads a short last step") {
  for (std::uint64_t done = 0; done <= 23; ++done) {
    Sampler sampler{.items = 23, .done = done, .per_rank = 3, .world_size = 4};
    std::uint64_t next = done;
    for (std::uint64_t step = 0; step < sampler.steps(); ++step) {
      const std::uint64_t least = std::min<std::uint64_t>(3, (23 - next) / 4);
      for (sampler.rank = 0; sampler.rank < 4; ++sampler.rank) {
        CHECK(sampler.items_of(step).first == next);
        CHECK(sampler.items_of(step).count - least <= 1);
        next += sampler.items_of(step).count;
      }
      CHECK(sampler.done_after(step + 1) == next);
    }
    CHECK(next == 23);
    CHECK_THROWS_AS(sampler.items_of(sampler.steps()), Error);
  }
}

TEST_CASE("a sampler can give every rank an item, and repeats one only if it must") {
  for (const std::uint32_t per_rank : {1U, 2U, 3U}) {
    for (std::uint64_t items = 1; items <= 30; ++items) {
      Sampler sampler{
          .items = items, .per_rank = per_rank, .world_size = 4, .last_step = LastStep::one_for_each_rank};
      std::vector<std::uint64_t> uses(items);
      for (std::uint64_t step = 0; step < sampler.steps(); ++step) {
        for (sampler.rank = 0; sampler.rank < 4; ++sampler.rank) {
          const ItemRange range = sampler.items_of(step);
          CHECK((range.count >= 1 && range.count <= per_rank));
          for (std::uint64_t i = 0; i < range.count; ++i) ++uses.at(range.first + i);

          Sampler resumed = sampler;
          resumed.done = sampler.done_after(step);
          CHECK(resumed.items_of(0).first == range.first);
          CHECK(resumed.items_of(0).count == range.count);
        }
      }
      CHECK(std::ranges::min(uses) >= 1);
      if (items >= 4 * sampler.steps()) CHECK(std::ranges::max(uses) == 1);
    }
  }
}

TEST_CASE("a split rounds halves to even") {
  CHECK(megatron::SplitRange("1,1", SplitPart::train).within(5).end == 2);
  CHECK(megatron::SplitRange("1,1", SplitPart::valid).within(7).begin == 4);
  CHECK_THROWS_AS(megatron::SplitRange("1.2.3", SplitPart::train), Error);
}

TEST_CASE("a blend picks the dataset that is furthest behind, until that retires") {
  megatron::BlendPicker picker({0.25, 0.75});
  std::vector<std::size_t> picks(5);
  std::ranges::generate(picks, [&] { return picker.next(); });
  CHECK(picks == std::vector<std::size_t>{1, 0, 1, 1, 0});
  picker.retire(1);
  CHECK(picker.next() == 0);
}

TEST_CASE("best fit leaves the rooms that a plain search leaves") {
  std::mt19937 random(1);
  for (const std::uint32_t capacity : {1U, 7U, 64U, 100'000U}) {
    Order lengths(200);
    std::ranges::generate(lengths, [&] { return static_cast<std::uint32_t>(1 + random() % capacity); });
    packed::RowsOfItems rows = packed::best_fit_decreasing(lengths, capacity, {});
    Order rooms(rows.size(), capacity);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      for (const std::uint32_t item : rows[row]) rooms[row] -= lengths[item];
    }
    std::ranges::sort(rooms);
    CHECK(rooms == rooms_by_plain_best_fit(lengths, capacity));
    std::ranges::sort(rows.items);
    CHECK(rows.items == natural_order(lengths.size()));
  }
}

TEST_CASE("threads: a pool lends a block to one holder at a time, and again when that is done") {
  const auto pool = std::make_shared<BlockPool>(sizeof(int));
  const void* const first = pool->take(sizeof(int)).get();
  CHECK(pool->take(sizeof(int)).get() == first);
  const auto keeps_its_values = [&](int mark) {
    for (int round = 0; round < 1000; ++round) {
      std::vector<std::shared_ptr<int>> held;
      for (int i = 0; i < 6; ++i) {
        held.push_back(std::static_pointer_cast<int>(pool->take(sizeof(int))));
        *held.back() = mark + i;
      }
      for (int i = 0; i < 6; ++i) {
        if (*held[i] != mark + i) return false;
      }
    }
    return true;
  };
  auto other = std::async(std::launch::async, keeps_its_values, 100);
  CHECK(keeps_its_values(200));
  CHECK(other.get());
}

TEST_CASE("threads: tables are built once for a key") {
  const Scratch scratch;
  std::atomic<int> builds = 0;
  const auto build = [&] {
    ++builds;
    Buffer<std::uint32_t> numbers(1);
    numbers[0] = 42;
    Tables tables;
    tables.add(std::move(numbers));
    return tables;
  };
  const auto read = [&](std::uint64_t key) {
    return cached_tables(scratch.path("cache"), key, build, {}, {}).get<std::uint32_t>(0)[0];
  };
  auto other = std::async(std::launch::async, read, 1);
  CHECK(read(1) == 42);
  CHECK(other.get() == 42);
  CHECK(builds == 1);
  read(2);
  CHECK(builds == 2);
}

TEST_CASE("a TokenLoader's batch, and its state") {
  const Scratch scratch;
  TokenLoaderOptions options{.data = {write_documents_for_rows(scratch, {{5, 0, 6, 7, 0}})},
                             .sequence_length = 4,
                             .num_samples = 1,
                             .eod = 0,
                             .eod_mask_loss = true,
                             .reset_position_ids = true,
                             .cu_seqlens = true};
  const Batches<TokenBatch> batches = TokenLoader(options).batches();
  REQUIRE(batches.size() == 1);
  const TokenBatch batch = batches[0];
  CHECK(copy_of_row_ids(batch.tokens) == RowIds{5, 0, 6, 7});
  CHECK(copy_of_row_ids(batch.labels) == RowIds{0, 6, 7, 0});
  CHECK(copy_of_row_ids(batch.position_ids) == RowIds{0, 1, 0, 1});
  CHECK(std::ranges::equal(batch.loss_mask, std::vector<float>{1, 0, 1, 1}));
  CHECK(batch.cu_seqlens == std::vector<std::int32_t>{0, 2, 4});
  CHECK(TokenLoader(options).resume(batches.state_after(1)).size() == 0);
  ++options.seed;
  CHECK_THROWS_AS(TokenLoader(options).resume(batches.state_after(1)), Error);
}

TEST_CASE("a PackedLoader's batch, and its state") {
  const Scratch scratch;
  const std::string prefix = write_documents_for_rows(scratch, {{1}, {2, 3, 4}, {5, 6}});
  const PackedLoader loader({.data = {prefix}, .sequence_length = 4, .shuffle = false});
  const Batches<PackedBatch> epoch = loader.epoch(2);
  CHECK(copy_of_row_ids(epoch[0].input_ids) == RowIds{2, 3, 4, 1});
  CHECK(copy_of_row_ids(loader.resume(epoch.state_after(1))[0].labels) == RowIds{-100, 6, -100, -100});
  CHECK(loader.report().padding() == 0.25);
  std::vector<std::int32_t> longest;
  for (const PackedBatch& batch : loader.epoch(1)) longest.push_back(batch.max_length);
  CHECK(longest == std::vector<std::int32_t>{3, 2});
}

}  // namespace
}  // namespace lmprep::testing
