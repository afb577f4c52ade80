#include "output/tags/tag_spool.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/stop.hpp"

namespace lmprep {

TagSpool::TagSpool(Job& job, Staging& staging, const OutputSpec& spec, bool finds_types)
    : job_(job),
      staging_(staging),
      stem_(spec.stem),
      finds_types_(finds_types && !spec.kept_keys.empty()),
      delimiter_(spec.is_read_by_delimiter() ? spec.tokenizer.delimiter : std::nullopt),
      workers_(job.workers(),
               [&job, &staging] { return std::make_unique<Worker>(staging, job.spill_room()); }) {}

void TagSpool::add(const Place& place, std::string_view runs) {
  if (runs.empty()) return;
  Worker& worker = workers_.local();
  const Spill::Place stored = worker.spill.add(runs.size(), [&](char* out) { runs.copy(out, runs.size()); });
  worker.waiting.push_back({place, runs.size(), &worker.spill, stored});
  if (!finds_types_) return;
  RunDecoder decoder(runs);
  while (const std::optional<TagRun> run = decoder.next()) worker.finder.add(run->metadata);
}

void TagSpool::finish(EncodedPart& part, std::function<std::string(std::uint64_t)> name_of,
                      const std::function<void(const Place&, TagRun&)>& complete) {
  std::vector<Waiting> lists;
  workers_.visit([&](Worker& worker) {
    worker.spill.finish_writing();
    std::ranges::copy(std::exchange(worker.waiting, {}), std::back_inserter(lists));
    add_kept_types(worker.finder.types(), part.stats.tags.types);
  });
  std::ranges::sort(lists, {},
                    [](const Waiting& list) { return std::pair(list.place.section, list.place.first_row); });

  OutputFile& file = staging_.create(part_tags_name(stem_), Staging::Role::scratch);
  TagWriter writer(file, std::move(name_of));
  Buffer<char> scratch;
  for (const Waiting& list : lists) {
    throw_if_stopped(job_.stop());
    RunDecoder decoder({list.spill->read(list.stored, scratch), list.bytes});
    while (std::optional<TagRun> run = decoder.next()) {
      if (complete) complete(list.place, *run);
      writer.add(*run);
    }
  }
  writer.finish();
  file.close();
  workers_.drain(job_.workers(), [](Worker& /*freed*/) {});
  part.tags = {file.path(), file.digest()};
  part.stats.tags.delimiters = delimiters_;
}

}  // namespace lmprep
