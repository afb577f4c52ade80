// Each stage of the main job, and the whole job, over worker counts. The corpus is the file that
// LMPREP_BENCH_CORPUS names, or 64 MB of seeded text.
#include <benchmark/benchmark.h>
#include <zlib.h>

#include "commands/synthetic_corpus.hpp"
#include "dataset/writer.hpp"
#include "io/compression/decompress.hpp"
#include "io/find/finder.hpp"
#include "lmprep/preprocess.hpp"
#include "output/remap.hpp"
#include "run/job.hpp"
#include "scan/word_encoder.hpp"
#include "support.hpp"
#include "text/separators.hpp"
#include "text/splitter.hpp"

namespace lmprep {
namespace {

std::size_t workers_of(const benchmark::State& state) { return static_cast<std::size_t>(state.range(0)); }

/// The corpus as each stage receives it.
struct Corpus {
  Corpus() {
    if (const char* given = std::getenv("LMPREP_BENCH_CORPUS")) {
      text = testing::read_file(given);
    } else {
      cli::generate_corpus("english", 64'000'000, 1, [&](std::string_view lines) { text += lines; });
    }
    path = scratch.write("corpus.txt", text);
    for (std::string_view rest = text; !rest.empty(); rest.remove_prefix(chunks.back().size())) {
      chunks.emplace_back().append(rest.substr(0, Cuts()(rest, plan_budget({}).chunk_bytes)));
      pad_with_spaces(chunks.back());
    }
    WordEncoder encoder(vocabulary.table(), choose_kernel(""), plan_budget({}).cache_bytes);
    for (const Buffer<char>& chunk : chunks) {
      encoder.encode_padded(bytes_of(chunk), encoded.emplace_back());
      first_tokens.push_back(tokens);
      tokens += encoded.back().ids.size() + encoded.back().line_ends.size();
    }
    encoder.finish();
    vocabulary.rank({}, serial_for);
  }

  testing::Scratch scratch;
  std::string text;
  std::string path;
  std::vector<Buffer<char>> chunks;
  std::vector<IdChunk> encoded;
  std::vector<std::uint64_t> first_tokens;
  Vocabulary vocabulary;
  std::uint64_t tokens = 0;
};

const Corpus& corpus() {
  static const Corpus instance;
  return instance;
}

/// Times `body`. Rates count the corpus's bytes and tokens for every stage, so that they compare.
template <class Body>
void measure(benchmark::State& state, Body body) {
  const Corpus& input = corpus();
  Workers workers(static_cast<int>(workers_of(state)), {});
  for ([[maybe_unused]] auto iteration : state) body(input, workers);
  state.SetBytesProcessed(state.iterations() * std::ssize(input.text));
  state.counters["tokens"] = {static_cast<double>(input.tokens),
                              benchmark::Counter::kIsIterationInvariantRate};
}

void split(benchmark::State& state, Kernel kernel) {
  measure(state, [&](const Corpus& input, Workers& workers) {
    PerWorker<Buffer<std::uint32_t>> line_ends(workers);
    workers.for_each(input.chunks.size(), [&](std::size_t i) {
      line_ends.local().clear();
      for (Splitter splitter(kernel, bytes_of(input.chunks[i]), line_ends.local()); !splitter.done();) {
        benchmark::DoNotOptimize(splitter.next_batch().data());
      }
    });
  });
}

void split_and_count(benchmark::State& state) {
  measure(state, [](const Corpus& input, Workers& workers) {
    WordTable table;
    PerWorker<IdChunk> outputs(workers);
    PerWorker<WordEncoder> encoders(workers, [&] {
      return std::make_unique<WordEncoder>(table, choose_kernel(""), plan_budget({}).cache_bytes);
    });
    workers.for_each(input.chunks.size(), [&](std::size_t i) {
      outputs.local().ids.clear();
      outputs.local().line_ends.clear();
      encoders.local().encode_padded(bytes_of(input.chunks[i]), outputs.local());
    });
    encoders.drain(workers, [](WordEncoder& encoder) { encoder.finish(); });
  });
}

void merge_and_sort(benchmark::State& state) {
  measure(state, [&](const Corpus& input, Workers& workers) {
    state.PauseTiming();
    Vocabulary vocabulary;
    PerWorker<WordEncoder> encoders(workers, [&] {
      return std::make_unique<WordEncoder>(vocabulary.table(), choose_kernel(""),
                                           plan_budget({}).cache_bytes);
    });
    workers.for_each(input.chunks.size(), [&](std::size_t i) {
      IdChunk unused;
      encoders.local().encode_padded(bytes_of(input.chunks[i]), unused);
    });
    state.ResumeTiming();
    encoders.drain(workers, [](WordEncoder& encoder) { encoder.finish(); });
    vocabulary.rank({}, workers.loop());
  });
}

void remap(benchmark::State& state) {
  measure(state, [](const Corpus& input, Workers& workers) {
    PerWorker<std::pair<Remapper, Buffer<TokenId>>> locals(workers);
    workers.for_each(input.encoded.size(), [&](std::size_t i) {
      auto& [remapper, tokens] = locals.local();
      tokens.clear();
      remapper.remap(input.encoded[i].ids, input.encoded[i].line_ends, input.vocabulary.final_ids(), tokens);
    });
  });
}

void digest_and_write(benchmark::State& state) {
  measure(state, [&](const Corpus& input, Workers& workers) {
    OutputFile bin(input.scratch.path("out.bin"), "out.bin", false);
    bin.reserve(4 * input.tokens);
    PerWorker<Buffer<TokenId>> buffers(workers);
    workers.for_each(input.encoded.size(), [&](std::size_t i) {
      buffers.local().resize(input.encoded[i].ids.size() + input.encoded[i].line_ends.size());
      write_ids(bin, {}, input.first_tokens[i], buffers.local());
    });
    bin.close();
    state.PauseTiming();
    os::try_remove(bin.path());
    state.ResumeTiming();
  });
}

void whole_job(benchmark::State& state) {
  measure(state, [&](const Corpus& input, Workers& workers) {
    PreprocessOptions options;
    options.trainpref = input.path;
    options.destdir = input.scratch.path("out");
    options.only_source = true;
    options.resources.workers = static_cast<int>(workers.size());
    preprocess(options);
    state.PauseTiming();
    std::filesystem::remove_all(options.destdir);
    state.ResumeTiming();
  });
}

/// The library's gzip decoder, ISA-L, beside zlib.
void gunzip(benchmark::State& state, bool with_zlib) {
  const std::string path = corpus().path + ".gz";
  if (!os::exists(path)) {
    gzFile file = gzopen(path.c_str(), "wb");
    gzfwrite(corpus().text.data(), 1, corpus().text.size(), file);
    gzclose(file);
  }
  Buffer<char> out(256 * kKiB);
  measure(state, [&](const Corpus& /*input*/, Workers& /*workers*/) {
    if (with_zlib) {
      gzFile file = gzopen(path.c_str(), "rb");
      gzbuffer(file, 64 * kKiB);
      while (gzfread(out.data(), 1, out.size(), file) != 0) benchmark::ClobberMemory();
      gzclose(file);
    } else {
      BufferedStream stream = open_input(InputFinder({}).find_one(path), {}).stream;
      while (stream.read(out) != 0) benchmark::ClobberMemory();
    }
  });
}

template <class... Arguments>
void add(const std::string& name, int most_workers, Arguments... arguments) {
  auto* added = benchmark::RegisterBenchmark(name.c_str(), arguments...);
  added->ArgName("workers")->UseRealTime()->Unit(benchmark::kMillisecond);
  for (int workers = 1; workers < most_workers; workers *= 2) added->Arg(workers);
  added->Arg(most_workers);
}

}  // namespace
}  // namespace lmprep

int main(int argc, char** argv) {
  using namespace lmprep;
  const int cpus = available_cpus();
  for (const Kernel kernel : supported_kernels())
    add("split/" + std::string(name_of(kernel)), cpus, split, kernel);
  add("split_and_count", cpus, split_and_count);
  add("merge_and_sort", cpus, merge_and_sort);
  add("remap", cpus, remap);
  add("digest_and_write", cpus, digest_and_write);
  add("whole_job", cpus, whole_job);
  add("gunzip/isa-l", 1, gunzip, false);
  add("gunzip/zlib", 1, gunzip, true);
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
