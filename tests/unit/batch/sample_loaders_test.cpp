#include <doctest/doctest.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <future>
#include <random>
#include <string>
#include <tuple>

#include "batch/batch_memory.hpp"
#include "batch/megatron/weights.hpp"
#include "batch/order.hpp"
#include "batch/packed/best_fit.hpp"
#include "batch/sampler.hpp"
#include "dataset/mapped/shard_source.hpp"
#include "dataset/mapped/tables.hpp"
#include "lmprep/packed_loader.hpp"
#include "lmprep/token_loader.hpp"
#include "lmprep/writer.hpp"
#include "support.hpp"
#include "unit/dataset/datasets.hpp"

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
  megatron::BlendPicker picker({0.25, 0.75}, 6);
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
    const TableCache cache{scratch.path("cache")};
    const auto give_key = [&] { return key; };
    return cache.get("numbers", give_key, build).get<std::uint32_t>(0)[0];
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

TEST_CASE("a schedule changes the mix, and a trace names each row's document") {
  const Scratch first;
  const Scratch second;
  const std::string web = write_documents_for_rows(first, {{1, 2, 3}});
  const std::string math = write_documents_for_rows(second, {{}, {7, 8, 9}});
  TokenLoaderOptions options{.data = {web}, .sequence_length = 2};
  const LoaderState at_end = TokenLoader(options).batches().state_after(1);
  options.schedule = {{.first_sample = 1, .data = {math}, .weights = {1}}};
  options.total_samples = 3;
  const Batches<TokenBatch> rest = TokenLoader(options).resume(at_end);
  REQUIRE(rest.size() == 2);
  CHECK(copy_of_row_ids(rest[1].tokens) == RowIds{7, 8});
  CHECK(rest[1].dataset_id == std::vector<std::int16_t>{1});

  const Span span = TokenLoader(options).trace(1).at(0).at(0);
  CHECK(span.dataset == math);
  CHECK(std::tuple(span.document, span.start, span.stop) == std::tuple(1U, 0U, 2U));
  options.schedule.push_back(options.schedule.front());
  CHECK(mentions(complaint_of([&] { return TokenLoader(options); }), "must ascend"));
}

TEST_CASE("a computed shuffle gives each number once") {
  for (const std::uint64_t count : {1, 2, 3, 16, 17, 1000}) {
    Order order;
    for (std::uint64_t number = 0; number < count; ++number)
      order.push_back(static_cast<std::uint32_t>(permuted(number, count, 1, 2)));
    CHECK((count < 16 || order != natural_order(count)));
    std::ranges::sort(order);
    CHECK(order == natural_order(count));
  }
}

/// Lets shards keep only so many mappings while it lives.
class FewMappings {
 public:
  explicit FewMappings(std::int64_t left) : withheld_(spare_mappings() - left) {
    spare_mappings() -= withheld_;
  }
  FewMappings(const FewMappings&) = delete;
  FewMappings& operator=(const FewMappings&) = delete;
  ~FewMappings() { spare_mappings() += withheld_; }

 private:
  std::int64_t withheld_;
};

std::size_t mappings_under(const std::string& folder) {
  std::ifstream maps("/proc/self/maps");
  std::size_t count = 0;
  for (std::string line; std::getline(maps, line);) count += mentions(line, folder) ? 1 : 0;
  return count;
}

/// Shard n has one sentence, of the id n three times, of which the last is trained on.
std::vector<std::string> write_masked_shards(const Scratch& scratch, std::int64_t count) {
  std::vector<std::string> prefixes;
  for (std::int64_t id = 0; id < count; ++id) {
    prefixes.push_back(scratch.path("shard" + std::to_string(id) + "x"));
    Writer writer({.prefix = prefixes.back(), .vocab_size = 100, .layout = Layout::megatron});
    writer.add(RowIds(3, id), std::vector<std::uint8_t>{0, 0, 1});
    writer.finish();
  }
  return prefixes;
}

template <class AnyLoader>
RowIds all_labels_of(const AnyLoader& loader) {
  RowIds labels;
  for (const auto& batch : loader.batches())
    labels.insert(labels.end(), batch.labels.begin(), batch.labels.end());
  return labels;
}

TEST_CASE("threads: shards beyond the limit on mappings are mapped when they are read") {
  const Scratch scratch;
  const std::vector<std::string> prefixes = write_masked_shards(scratch, 40);
  const PackedLoaderOptions packing{.data = {prefixes}, .sequence_length = 9, .batch_size = 8};
  const TokenLoaderOptions blending{.data = prefixes, .sequence_length = 2, .batch_size = 40};
  const RowIds packed = all_labels_of(PackedLoader(packing));
  const RowIds blended = all_labels_of(TokenLoader(blending));

  const FewMappings few(6);
  const Dataset dataset(prefixes);
  CHECK(mappings_under(scratch.path("shard")) == 3 * (2 + 4));  // two that stay, and four read last
  const IntView kept = dataset[20];
  auto other = std::async(std::launch::async, [&] { return all_labels_of(PackedLoader(packing)); });
  CHECK(all_labels_of(TokenLoader(blending)) == blended);
  CHECK(other.get() == packed);
  for (std::int64_t id = 0; id < 40; ++id) {
    CHECK(dataset[id].to_vector() == RowIds(3, id));
    CHECK(dataset.mask(id).to_vector() == RowIds{0, 0, 1});
  }
  CHECK(kept.to_vector() == RowIds(3, 20));

  Writer again({.prefix = prefixes[9], .vocab_size = 100, .layout = Layout::megatron, .overwrite = true});
  again.add(RowIds(3, 0), std::vector<std::uint8_t>{0, 0, 1});
  again.finish();
  CHECK(mentions(complaint_of([&] { return dataset[9]; }), "replaced"));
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
