#include "output/dataset_builder.hpp"

#include <algorithm>
#include <map>

namespace lmprep {
namespace {

/// Writes begin and end at multiples of these, at which the kernel can use its largest pages and no digest
/// waits for another worker's bytes. The usual write stays in a core's own cache.
constexpr std::uint64_t kTokensInWrite = 1 << 16;
constexpr std::uint64_t kTokensInLargeWrite = 1 << 19;
/// The most chunks that a worker takes at once. It takes fewer if that keeps all workers busy.
constexpr std::size_t kMostRecordsAtOnce = 32;

std::uint32_t delimiters_per_line(const IdMapping& mapping) { return mapping.sentences ? 1 : 0; }

std::uint64_t tokens_in(const Amount& amount, const IdMapping& mapping) {
  return amount.ids + delimiters_per_line(mapping) * amount.lines;
}

void append_sizes(std::span<const std::uint32_t> line_ends, std::uint32_t carried_ids,
                  const IdMapping& mapping, Buffer<std::uint32_t>& out) {
  const std::span<std::uint32_t> sizes = out.extend(line_ends.size());
  if (sizes.empty()) return;
  const std::uint32_t delimiters = delimiters_per_line(mapping);
  sizes[0] = carried_ids + line_ends[0] + delimiters;
  for (std::size_t i = 1; i < sizes.size(); ++i) sizes[i] = line_ends[i] - line_ends[i - 1] + delimiters;
}

}  // namespace

TextStats stats_of(const ScanResult& scanned, std::size_t output, bool sentences) {
  const Amount& total = scanned.outputs[output].total;
  return {.text_bytes = scanned.bytes_read,
          .lines = total.lines,
          .tokens = total.ids + (sentences ? total.lines : 0),
          .first_lines = scanned.first_lines,
          .first_lone_cr = scanned.first_lone_cr,
          .documents = total.documents,
          .blank_lines = scanned.blank_lines,
          .endings = scanned.endings,
          .where = scanned.where};
}

DatasetBuilder::DatasetBuilder(Job& job, OutputSet& outputs, const std::string& stem,
                               const std::optional<IdMapping>& known)
    : job_(job), files_(outputs.add_part(stem)), through_(known), workers_(job.workers(), [&job, &outputs] {
        return std::make_unique<Worker>(outputs.staging(), job.spill_room(), job.kernel());
      }) {}

void DatasetBuilder::begin(bool one_stream) {
  if (!one_stream) through_.reset();
}

void DatasetBuilder::add(const ChunkPlace& place, std::string_view /*text*/, const IdChunk& chunk) {
  // If all its records were left out, it starts where the next chunk does, and could be sorted after that.
  if (chunk.ids.empty() && chunk.line_ends.empty() && chunk.document_ends.empty()) return;
  Worker& worker = workers_.local();
  PackedShape shape;
  if (through_) {
    worker.tokens.clear();
    if (through_->sentences) {
      worker.remapper.remap(chunk.ids, chunk.line_ends, through_->final_ids, worker.tokens);
    } else {
      worker.tokens.append(chunk.ids);
    }
    write_ids(files_.bin, through_->storage, tokens_in(place.start, *through_), worker.tokens);
  } else {
    shape = worker.packer.measure(chunk.ids);
  }
  const std::string_view line_ends = bytes_of(chunk.line_ends);
  const std::string_view document_ends = bytes_of(chunk.document_ends);
  const Spill::Place stored =
      worker.spill.add(line_ends.size() + document_ends.size() + shape.bytes(), [&](char* out) {
        out += line_ends.copy(out, line_ends.size());
        out += document_ends.copy(out, document_ends.size());
        if (!through_) worker.packer.pack(chunk.ids, out);
      });
  worker.records.push_back({place, shape, static_cast<std::uint32_t>(chunk.line_ends.size()),
                            static_cast<std::uint32_t>(chunk.document_ends.size()), &worker.spill, stored});
}

std::vector<DatasetBuilder::Record> DatasetBuilder::records_in_order(const Placement& scanned) {
  std::vector<Record> records;
  workers_.visit([&](Worker& worker) {
    worker.spill.finish_writing();
    for (Record& record : std::exchange(worker.records, {})) {
      record.place.start += scanned.origins[record.place.stream];
      records.push_back(record);
    }
  });
  std::ranges::sort(records, {}, [](const Record& record) { return record.place.start.text_bytes; });
  return records;
}

EncodedPart DatasetBuilder::finish(const ScanResult& scanned, std::size_t output, const IdMapping& mapping) {
  job_.begin_phase("write");
  const std::vector<Record> records = records_in_order(scanned.outputs[output]);
  TextStats stats = stats_of(scanned, output, mapping.sentences);
  const std::uint64_t bytes = stats.tokens * size_of(mapping.storage.id_type);
  job_.begin_progress(files_.bin.name(), through_ ? 0 : bytes);
  if (!through_) files_.bin.reserve(bytes, job_.workers().size());
  const IndexWriter index(files_.index, {mapping.storage, stats.lines, stats.documents}, stats.tokens);
  const std::size_t fair_share = records.size() / job_.workers().size();
  const Slices slices{records.size(), std::clamp<std::size_t>(fair_share / 2, 1, kMostRecordsAtOnce)};
  job_.workers().for_each(slices.count(), [&](std::size_t slice) {
    write_records(std::span(records).subspan(slices.begin(slice), slices.size(slice)), mapping, index);
  });
  stats.replaced = collect_replaced();
  workers_.drain(job_.workers(), [](Worker& /*freed*/) {});  // dropping a spill's pages takes a while
  files_.close();
  return files_.encoded(std::move(stats));
}

void DatasetBuilder::write_records(std::span<const Record> records, const IdMapping& mapping,
                                   const IndexWriter& index) {
  Worker& worker = workers_.local();
  worker.tokens.clear();
  worker.sizes.clear();
  worker.document_ends.clear();
  const ChunkPlace& first = records.front().place;
  const std::uint64_t first_token = tokens_in(first.start, mapping);
  const std::uint64_t alignment = files_.bin.prefers_large_writes() ? kTokensInLargeWrite : kTokensInWrite;
  std::uint64_t written = first_token;
  const auto write_until = [&](std::uint64_t end) {
    if (end <= written) return;
    const std::span<TokenId> ready(worker.tokens.data(), end - written);
    write_ids(files_.bin, mapping.storage, written, ready);
    const TokenId* kept_end = std::copy(ready.data() + ready.size(), worker.tokens.end(), ready.data());
    worker.tokens.resize(static_cast<std::size_t>(kept_end - ready.data()));
    written = end;
  };
  for (const Record& record : records) {
    const char* stored = record.spill->read(record.stored, worker.stored);
    const std::span line_ends(reinterpret_cast<const std::uint32_t*>(stored), record.lines);
    append_sizes(line_ends, record.place.carried_ids, mapping, worker.sizes);
    const std::span document_ends(line_ends.data() + record.lines, record.documents);
    for (const std::uint32_t end : document_ends)
      worker.document_ends.push_back(record.place.start.lines + end);
    if (through_) continue;
    const PackedIds ids(stored + line_ends.size_bytes() + document_ends.size_bytes(), record.shape);
    if (mapping.sentences) {
      worker.remapper.remap(ids, line_ends, mapping.final_ids, worker.tokens);
    } else {
      ids.append_to(worker.tokens);
    }
    write_until((written + worker.tokens.size()) / alignment * alignment);
  }
  write_until(written + worker.tokens.size());
  index.write(first.start.lines, first_token - first.carried_ids, worker.sizes, worker.offsets);
  if (!worker.document_ends.empty()) index.write_documents(first.start.documents, worker.document_ends);
  job_.advance((written - first_token) * size_of(mapping.storage.id_type));
}

std::uint64_t DatasetBuilder::collect_replaced() {
  std::uint64_t replaced = 0;
  std::map<WordId, std::uint64_t> counts;
  workers_.visit([&](const Worker& worker) {
    replaced += worker.remapper.replaced();
    for (const Remapper::ReplacedWord& slot : worker.remapper.often_replaced()) {
      if (slot.count != 0) counts[slot.word] += slot.count;
    }
  });
  for (const auto& entry : counts) often_replaced_.push_back(entry.first);
  std::ranges::stable_sort(often_replaced_, std::greater(), [&](WordId word) { return counts[word]; });
  return replaced;
}

}  // namespace lmprep
