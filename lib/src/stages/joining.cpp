#include "stages/joining.hpp"

#include <algorithm>
#include <atomic>

#include "base/hash.hpp"
#include "io/path.hpp"

namespace lmprep {
namespace {

/// The largest page in common use, and a multiple of the digest's block.
constexpr std::uint64_t kCutBytes = 64 * kKiB;
constexpr std::uint64_t kSampleBytes = 256;

/// A file of `bytes` takes up so many cuts of the line. An empty one needs a task too.
std::uint64_t cuts_in(std::uint64_t bytes) { return std::max<std::uint64_t>(divide_up(bytes, kCutBytes), 1); }

std::uint64_t sample_of(const os::File& file, const JoinedRange& range) {
  std::string sample(std::min(kSampleBytes, range.end - range.begin), '\0');
  file.read_at(range.end - sample.size(), sample);
  return hash_block(sample, 0);
}

bool looks_untouched(const std::string& path, std::uint64_t bytes, const std::vector<JoinedRange>& ranges) {
  const std::optional<os::Status> found = os::status(path);
  const std::int64_t last_seen = std::ranges::max(ranges, {}, &JoinedRange::modified_ns).modified_ns;
  if (!found || found->size != bytes || found->modified_ns != last_seen) return false;
  const os::File file = os::File::open(path);
  return std::ranges::all_of(
      ranges, [&](const JoinedRange& range) { return sample_of(file, range) == range.sample; });
}

}  // namespace

void stage_part(const RunningTask& running, const std::string& stem, const EncodedPart& part,
                TaskRecord& record) {
  Staging& staging = running.output.staging();
  staging.adopt(stem + ".bin", Staging::Role::content, part.bin.path, part.bin.digest, serial_for);
  staging.adopt(stem + ".idx", Staging::Role::content, part.index.path, part.index.digest, serial_for);
  for (const auto& [column, file] : part.columns)
    staging.adopt(column_name(stem, column), Staging::Role::content, file.path, file.digest, serial_for);
  if (const std::optional<ExistingFile>& tags = part.tags)
    staging.adopt(part_tags_name(stem), Staging::Role::content, tags->path, tags->digest, serial_for);
  record.texts[stem] = part.stats;
}

Joining::Joining(const RunningTask& running, const std::vector<OutputSpec>& specs)
    : running_(running), encoded_(running.records(Stage::encode)) {
  for (const OutputSpec& spec : specs) outputs_.push_back(plan_from_parts(spec));
  for (OutputPlan& output : outputs_) {
    for (DatasetPlan& dataset : output.datasets) {
      for (FilePlan& file : dataset.files) files_.push_back(&file);
    }
  }
}

// Cutting between documents reads parts that are not checked yet. The check has a damaged one made again.
OutputPlan Joining::plan_from_parts(const OutputSpec& spec) {
  const std::vector<EncodedPart> parts = list_parts(spec.stem);
  try {
    return plan_files(parts, spec);
  } catch (const Error&) {
    for (const auto& part : part_files_) check_part(part.first);
    throw;
  }
}

std::vector<EncodedPart> Joining::list_parts(const std::string& stem) {
  std::vector<EncodedPart> parts;
  for (std::size_t shard = 0; shard < encoded_.size(); ++shard) {
    const auto file_of = [&](const std::string& name) {
      const std::string path = join_path(running_.ledger.output_of(Stage::encode, shard), name);
      part_files_[path] = {shard, name};
      return ExistingFile{path, encoded_[shard].files.at(name)};
    };
    parts.push_back({encoded_[shard].texts.at(stem), file_of(stem + ".bin"), file_of(stem + ".idx")});
    for (const Column column : kColumns) {
      const std::string name = column_name(stem, column);
      if (encoded_[shard].files.contains(name)) parts.back().columns[column] = file_of(name);
    }
    if (encoded_[shard].files.contains(part_tags_name(stem)))
      parts.back().tags = file_of(part_tags_name(stem));
  }
  return parts;
}

void Joining::check_part(const std::string& path) {
  PartFile& part = part_files_.at(path);
  if (std::exchange(part.is_checked, true)) return;
  try {
    running_.ledger.checked_file(running_.job, Stage::encode, part.shard, encoded_[part.shard], part.name);
  } catch (const Error&) {
    forget_lost_parts();
    throw;
  }
}

// A purge of a scratch disk takes many at once, and each should not cost a run of its own.
void Joining::forget_lost_parts() const {
  for (const auto& [path, part] : part_files_) {
    const std::optional<os::Status> found = os::status(path);
    if (!found || found->size != encoded_[part.shard].files.at(part.name).bytes)
      running_.ledger.forget(Stage::encode, part.shard);
  }
}

std::string Joining::joined_path(std::size_t file) const {
  return join_path(running_.ledger.joined_folder(), std::to_string(file));
}

void Joining::write_range() {
  running_.job.begin_phase("join");
  std::uint64_t all_cuts = 0;
  for (const FilePlan* file : files_) all_cuts += cuts_in(file->bytes());
  const std::uint64_t tasks = running_.ledger.tasks(Stage::join);
  const std::uint64_t own_first = all_cuts * running_.task.shard / tasks;
  const std::uint64_t own_last = all_cuts * (running_.task.shard + 1) / tasks;

  TaskRecord record;
  std::uint64_t last = 0;
  for (std::size_t number = 0; number < files_.size(); ++number) {
    const FilePlan& file = *files_[number];
    const std::uint64_t first = std::exchange(last, last + cuts_in(file.bytes()));
    if (std::max(first, own_first) >= std::min(last, own_last)) continue;
    const bool is_indivisible = file.existing || file.generator;
    if (is_indivisible && first < own_first) continue;  // it belongs to the task in whose range it begins
    const std::uint64_t begin = (std::max(first, own_first) - first) * kCutBytes;
    const std::uint64_t end = std::min((own_last - first) * kCutBytes, file.bytes());
    record.ranges.push_back(write(number, begin, end));
  }
  running_.commit(std::move(record));
}

JoinedRange Joining::write(std::size_t number, std::uint64_t begin, std::uint64_t end) {
  const FilePlan& plan = *files_[number];
  JoinedRange range{number, begin, end};
  const std::string path = plan.existing ? plan.existing->path : joined_path(number);
  if (plan.existing) {
    check_part(path);
  } else if (plan.generator) {
    generate(*plan.generator, path, range);
  } else {
    Job& job = running_.job;
    os::make_directories(running_.ledger.joined_folder());
    os::File file = os::File::open_shared(path);
    file.reserve(begin, end - begin);
    for (const Segment& segment : plan.segments_within(begin, end)) {
      if (!segment.path.empty()) check_part(segment.path);
    }
    job.begin_progress(path, end - begin);
    std::atomic<std::uint64_t> hash = 0;
    plan.for_each_piece(begin, end, job.workers().loop(), [&](std::uint64_t at, std::string_view bytes) {
      file.write_at(at, bytes);
      hash += hash_of_blocks(at, bytes);
      job.advance(bytes.size());
    });
    if (running_.output.policy().sync) file.sync();
    file.close();
    range.hash = hash;
  }
  const os::File written = os::File::open(path);
  range.sample = sample_of(written, range);
  range.modified_ns = written.status().modified_ns;
  return range;
}

// By way of a private file, since an earlier attempt at the task may still be running.
void Joining::generate(const Generator& generator, const std::string& path, JoinedRange& range) {
  for (const std::string& source : generator.sources) check_part(source);
  OutputFile& file = running_.output.staging().create(file_name_of(path), Staging::Role::scratch);
  generator.write(file, crew_for(running_.job, 1));
  file.close();
  if (running_.output.policy().sync) os::File::open(file.path()).sync();
  os::make_directories(running_.ledger.joined_folder());
  if (!os::rename(file.path(), path))
    throw Error(ErrorKind::io, "the staged file was removed during the run", path);
  range.end = file.digest().bytes;
  range.hash = file.digest().hash;
}

std::vector<OutputPlan> Joining::collect() && {
  running_.job.begin_phase("verify");
  std::vector<std::vector<JoinedRange>> ranges(files_.size());
  for (const TaskRecord& record : running_.records(Stage::join)) {
    for (const JoinedRange& range : record.ranges) ranges.at(range.file).push_back(range);
  }
  for (std::size_t number = 0; number < files_.size(); ++number) {
    files_[number]->existing = collect_file(number, ranges[number]);
    files_[number]->segments.clear();
  }
  return std::move(outputs_);
}

ExistingFile Joining::collect_file(std::size_t number, const std::vector<JoinedRange>& ranges) {
  if (const std::optional<ExistingFile>& part = files_[number]->existing) {
    if (!looks_untouched(part->path, part->digest.bytes, ranges)) check_part(part->path);
    return *part;
  }
  const std::uint64_t bytes = files_[number]->generator ? ranges.at(0).end : files_[number]->bytes();
  ExistingFile file{joined_path(number), {bytes}};
  for (const JoinedRange& range : ranges) file.digest.hash += range.hash;
  if (looks_untouched(file.path, file.digest.bytes, ranges)) return file;
  if (os::exists(file.path) && digest_file(file.path, running_.job.workers().loop()) == file.digest)
    return file;
  const Ledger& ledger = running_.ledger;
  for (std::size_t task = 0; task < ledger.tasks(Stage::join); ++task) ledger.forget(Stage::join, task);
  remove_tree(ledger.joined_folder());
  ledger.fail_damaged(Stage::join, 0, file.path);
}

}  // namespace lmprep
