#include "jobs/tokenize/column_builder.hpp"

namespace lmprep {

ColumnBuilder::ColumnBuilder(Job& job, OutputSet& outputs, const std::string& stem, Column column)
    : job_(job),
      column_(column),
      file_(outputs.staging().create(column_name(stem, column), Staging::Role::scratch)),
      workers_(job.workers(),
               [&job, &outputs] { return std::make_unique<Worker>(outputs.staging(), job.spill_room()); }) {}

void ColumnBuilder::add(const ChunkPlace& place, std::string_view /*text*/, const IdChunk& chunk) {
  const std::string_view bytes = bytes_of(chunk.columns[column_]);
  if (bytes.empty()) return;
  if (places_are_final_) return file_.write_at(place.start.ids, bytes);
  Worker& worker = workers_.local();
  const Spill::Place stored =
      worker.spill.add(bytes.size(), [&](char* out) { bytes.copy(out, bytes.size()); });
  worker.waiting.push_back({place, bytes.size(), stored});
}

ExistingFile ColumnBuilder::finish(const Placement& placement) {
  workers_.drain(job_.workers(), [&](const Worker& worker) {
    worker.spill.finish_writing();
    Buffer<char> scratch;
    for (const Waiting& chunk : worker.waiting) {
      const std::uint64_t first_token = placement.origins[chunk.place.stream].ids + chunk.place.start.ids;
      file_.write_at(first_token, {worker.spill.read(chunk.stored, scratch), chunk.bytes});
    }
  });
  file_.close();
  return {file_.path(), file_.digest()};
}

}  // namespace lmprep
