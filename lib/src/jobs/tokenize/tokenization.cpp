#include "jobs/tokenize/tokenization.hpp"

#include <fmt/core.h>

#include <deque>
#include <functional>
#include <set>

#include "dataset/flat_files.hpp"
#include "dataset/names.hpp"
#include "io/path.hpp"
#include "io/unpacker.hpp"
#include "store/dataset_builder.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kShardNumberDigits = 6;

std::string shard_stem(const std::string& stem, std::size_t number) {
  return fmt::format("{}_{:0{}}", stem, number, kShardNumberDigits);
}

bool is_shard_of(const std::string& stem, const std::string& other) {
  return other.starts_with(stem + "_") && other.size() >= stem.size() + 1 + kShardNumberDigits &&
         other.find_first_not_of("0123456789", stem.size() + 1) == std::string::npos;
}

/// Files as one run of bytes. It opens one at a time, since there may be thousands.
class FileSeries {
 public:
  explicit FileSeries(std::span<const std::string> paths) : paths_(paths) {}

  void copy_next(std::uint64_t bytes, OutputFile& output, std::uint64_t offset,
                 const ParallelFor& parallel_for) {
    while (bytes != 0) {
      if (!rest_ || rest_->size() == 0) {
        if (paths_.empty())
          throw Error(ErrorKind::data, "a part has shrunk since it was counted", output.name());
        rest_.emplace(os::File::open(paths_.front()));
        paths_ = paths_.subspan(1);
      }
      const std::uint64_t size = std::min(bytes, rest_->size());
      copy_into(output, offset, rest_->part(0, size), parallel_for);
      rest_ = rest_->part(size, rest_->size() - size);
      offset += size;
      bytes -= size;
    }
  }

 private:
  std::span<const std::string> paths_;
  std::optional<FileRange> rest_;
};

}  // namespace

std::vector<std::string> Tokenization::present_stems(const std::string& stem) const {
  std::vector<std::string> stems = stems_in(destination_.staging().destination(), ".bin");
  std::erase_if(stems, [&](const std::string& other) {
    return other == stem ? options_.format == OutputFormat::llmc
                         : options_.format == OutputFormat::nanogpt || !is_shard_of(stem, other);
  });
  return stems;
}

std::vector<std::string> Tokenization::stale_held_out_stems(const TokenizePlan::Dataset& dataset) const {
  if (dataset.unused_held_out_stem.empty()) return {};
  std::vector<std::string> stems = present_stems(dataset.unused_held_out_stem);
  // A run of its own, with the prefix P_valid, gives the same names.
  std::erase_if(stems, [&](const std::string& stem) {
    const auto manifest = read_manifest(join_path(destination_.staging().destination(), stem));
    return !manifest || !manifest->held_out;
  });
  return stems;
}

void Tokenization::check_destination() const {
  for (const TokenizePlan::Dataset& dataset : plan_.datasets) {
    destination_.refuse_existing(dataset.stem + ".idx");
    for (const std::string& stem : present_stems(dataset.stem)) destination_.refuse_existing(stem + ".bin");
    for (const std::string& stem : stale_held_out_stems(dataset)) destination_.refuse_existing(stem + ".bin");
  }
}

TokenizeReport Tokenization::encode(const Input& input) {
  if (options_.format == OutputFormat::megatron) return encode_part(input);
  std::vector<StagedDataset> scratch;
  for (const TokenizePlan::Dataset& dataset : plan_.datasets)
    scratch.push_back(destination_.add_dataset(dataset.stem, false));
  TokenizeReport report = scan_into(input, scratch);
  for (std::size_t i = 0; i < scratch.size(); ++i) {
    const std::string& stem = plan_.datasets[i].stem;
    supersede(plan_.datasets[i],
              add_flat(input, stem, std::span(&scratch[i].bin.path(), 1), report.datasets[i]),
              report.datasets[i]);
  }
  return report;
}

TokenizeReport Tokenization::encode_part(const Input& input) {
  std::vector<StagedDataset> outputs;
  for (const TokenizePlan::Dataset& dataset : plan_.datasets)
    outputs.push_back(destination_.add_dataset(dataset.stem));
  TokenizeReport report = scan_into(input, outputs);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::string& stem = plan_.datasets[i].stem;
    supersede(plan_.datasets[i], add_indexed(input, stem, outputs[i], report.datasets[i]),
              report.datasets[i]);
  }
  return report;
}

TokenizedDataset Tokenization::assemble(const Input& input, const TokenizePlan::Dataset& dataset,
                                        std::span<const EncodedShard> shards, bool keep) {
  job_.begin_phase("write");
  Tally sum;
  std::vector<std::string> id_files;
  for (const EncodedShard& shard : shards) {
    sum += shard.tally;
    id_files.push_back(shard.prefix + ".bin");
  }
  TokenizedDataset counts{dataset.key, dataset.held_out, {}, sum.documents, sum.lines, sum.tokens};
  std::vector<std::string> staged;
  if (keep) {
    staged = keep_shards(job_, shards, std::bind_front(shard_stem, dataset.stem), manifest_for(input, counts),
                         destination_);
  } else if (options_.format == OutputFormat::megatron) {
    const StagedDataset output = destination_.add_dataset(dataset.stem);
    join_shards(job_, shards, output);
    staged = add_indexed(input, dataset.stem, output, counts);
  } else {
    staged = add_flat(input, dataset.stem, id_files, counts);
  }
  supersede(dataset, staged, counts);
  return counts;
}

TokenizeReport Tokenization::scan_into(const Input& input, std::span<const StagedDataset> outputs) {
  const std::uint64_t window_bytes = probe(job_, input, plan_.reading);
  job_.begin_phase("scan");
  // Only decoders gain from reading several files at once, and that makes the ids wait for their place.
  const bool files_in_turn = input.files.size() == 1 || window_bytes == 0;
  const IdMapping mapping{plan_.format, nullptr, false};
  std::deque<DatasetBuilder> builders;
  for (const StagedDataset& output : outputs) {
    builders.emplace_back(job_, destination_.staging(), output.bin, output.index,
                          job_.budget().spill_bytes / outputs.size());
    if (files_in_turn) builders.back().write_through(mapping);
  }
  const EncoderOptions encoding{job_.kernel(),
                                cache_bytes_for(input, window_bytes, 2 * job_.budget().cache_bytes),
                                options_.format == OutputFormat::megatron, job_.stop()};
  const ScanResult scanned = scan(
      job_,
      {.input = read_archives_once(input, [&] { return destination_.staging().create_temporary(); }),
       .options = plan_.reading,
       .make_encoder =
           [&] {
             return std::make_unique<DocumentEncoder>(plan_.rules, plan_.tokenizer->make_encoder(encoding));
           },
       .files_in_turn = files_in_turn,
       .datasets = outputs.size(),
       .dataset_sink = [&](std::size_t dataset, const ChunkPlace& place,
                           const IdChunk& ids) { builders[dataset].add(place, ids); }},
      window_bytes);

  job_.begin_phase("write");
  TokenizeReport report{.skipped_records = plan_.rules.skips_invalid ? scanned.repairs : 0,
                        .text_bytes = scanned.bytes_read};
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    builders[i].finish(scanned.datasets[i], mapping);
    const Amount& total = scanned.datasets[i].total;
    report.datasets.push_back(
        {plan_.datasets[i].key, plan_.datasets[i].held_out, {}, total.documents, total.lines, total.ids});
  }
  return report;
}

Manifest Tokenization::manifest_for(const Input& input, const TokenizedDataset& counts) const {
  Manifest manifest = plan_.manifest;
  manifest.options["json-keys"] = counts.key;
  for (const InputFile& file : input.files) manifest.inputs.push_back({file.name, file.stored_size()});
  manifest.sentences = counts.sentences;
  manifest.tokens = counts.tokens;
  manifest.held_out = counts.held_out;
  return manifest;
}

std::vector<std::string> Tokenization::add_indexed(const Input& input, const std::string& stem,
                                                   const StagedDataset& files,
                                                   const TokenizedDataset& counts) {
  Manifest manifest = manifest_for(input, counts);
  manifest.files = files.digests();
  destination_.add_manifest(stem, manifest);
  return {stem};
}

std::vector<std::string> Tokenization::add_flat(const Input& input, const std::string& stem,
                                                std::span<const std::string> id_files,
                                                const TokenizedDataset& counts) {
  const bool llmc = options_.format == OutputFormat::llmc;
  const std::size_t width = size_of(plan_.format.id_type);
  const Slices shards{counts.tokens, llmc ? options_.shard_tokens : UINT64_MAX};
  Manifest manifest = manifest_for(input, counts);
  if (llmc) manifest.sentences = 0;  // a shard may end within a document
  std::vector<std::string> stems;
  FileSeries ids(id_files);
  job_.begin_progress(stem, counts.tokens * width);
  for (std::size_t shard = 0; shard < std::max<std::size_t>(shards.count(), 1); ++shard) {
    stems.push_back(llmc ? shard_stem(stem, shard) : stem);
    manifest.tokens = shards.size(shard);
    OutputFile& file = destination_.staging().create(stems.back() + ".bin", Staging::Role::marker);
    if (llmc) file.write_at(0, bytes_of(llmc_header(plan_.format.id_type, manifest.tokens)));
    ids.copy_next(manifest.tokens * width, file, llmc ? sizeof(LlmcHeader) : 0, job_.workers().loop());
    file.close();
    job_.advance(manifest.tokens * width);
    manifest.files = {{".bin", file.digest()}};
    destination_.add_manifest(stems.back(), manifest);
  }
  return stems;
}

void Tokenization::supersede(const TokenizePlan::Dataset& dataset, const std::vector<std::string>& staged,
                             TokenizedDataset& counts) {
  for (const std::string& name : staged) counts.prefixes.push_back(sibling_of(options_.output_prefix, name));
  const std::set<std::string> fresh(staged.begin(), staged.end());
  for (const std::string& name : present_stems(dataset.stem)) {
    if (!fresh.contains(name)) destination_.retire_dataset(name);
  }
  for (const std::string& name : stale_held_out_stems(dataset)) destination_.retire_dataset(name);
}

TokenizeReport tokenize(const TokenizeOptions& options, const Monitor& monitor) {
  return run_job(options.resources, monitor, [&](Job& job) {
    TokenizeReport report;
    {
      const TokenizePlan plan = plan_tokenizing(job, options);
      const Input input = find_documents(job, options);
      Destination destination(job, plan.directory, {options.overwrite, options.sync});
      Tokenization tokenization(job, options, plan, destination);
      tokenization.check_destination();
      report = tokenization.encode(input);
      check_documents(job, input, report);
      job.begin_phase("publish");
      destination.publish([&] { tokenization.check_destination(); });
    }  // cleaning up is part of the time
    report.warnings = job.warnings();
    report.timings = job.finish();
    return report;
  });
}

void check_documents(Job& job, const Input& input, const TokenizeReport& report) {
  if (report.skipped_records != 0 && std::ranges::none_of(report.datasets, &TokenizedDataset::documents)) {
    throw Error(ErrorKind::data, "every record is invalid; run without --errors skip to see why", input.name);
  }
  for (const TokenizedDataset& dataset : report.datasets) {
    if (dataset.tokens == 0 && report.text_bytes != 0)
      job.warn({"the dataset has no tokens", dataset.prefixes[0]});
  }
}

}  // namespace lmprep
