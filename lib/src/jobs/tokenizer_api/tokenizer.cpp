// The tokenizer for programs. Unlike a job, it may be used after a fork, so its threads are plain ones.
#include "lmprep/tokenizer.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <numeric>

#include "base/fork_safe_lock.hpp"
#include "base/plain_threads.hpp"
#include "base/require.hpp"
#include "base/stop.hpp"
#include "base/utf8.hpp"
#include "lmprep/job.hpp"
#include "options/described.hpp"
#include "run/machine.hpp"
#include "tokenizer/decoders.hpp"
#include "tokenizer/tokenizer.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kProgramCacheBytes = 32 * kMiB;
constexpr std::size_t kLongestProgramText = 1024 * kMiB;
/// A thread takes texts of about this many bytes at a time.
constexpr std::size_t kBytesPerSlice = 128 * kKiB;

/// Texts of a batch that are encoded together.
struct BatchSlice {
  std::size_t first = 0;
  std::size_t count = 0;
  std::vector<std::uint32_t> ids = {};
};

struct EncodedBatchMemory {
  Buffer<std::uint32_t> ids;
  std::vector<std::uint64_t> offsets;
};

/// `texts` are strings, or their ids.
template <class Text>
std::vector<BatchSlice> plan_slices(std::span<const Text> texts) {
  std::vector<BatchSlice> slices;
  std::size_t bytes = kBytesPerSlice;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    if (bytes >= kBytesPerSlice) {
      slices.push_back({i});
      bytes = 0;
    }
    ++slices.back().count;
    bytes += bytes_of(texts[i]).size() + 1;
  }
  return slices;
}

std::size_t threads_for_slices(std::size_t slices, int most) {
  if (slices <= 1) return 1;
  const int threads = most > 0 ? std::min(most, available_cpus()) : available_cpus();
  return std::min(slices, static_cast<std::size_t>(threads));
}

TokenizerOptions checked_and_absolute(TokenizerOptions options) {
  check_options(options);
  if (!options.merge_file.empty()) options.merge_file = std::filesystem::absolute(options.merge_file);
  return options;
}

}  // namespace

/// What one thread encodes with.
struct ThreadEncoder {
  std::unique_ptr<TextEncoder> text_encoder;
  MarkedText texts = {};
  EncodedTexts encoded = {};

  /// An Error's line is the number of the text at fault, from 1.
  void encode(std::span<const std::string_view> given) {
    texts.clear();
    for (const std::string_view text : given) {
      const std::uint64_t number = texts.marks.size() + 1;
      if (text.size() > kLongestProgramText)
        throw Error(ErrorKind::data, "the text is longer than the limit of 1 GiB", "", number);
      if (const std::size_t at = find_invalid_utf8(text); at != std::string_view::npos)
        throw Error(ErrorKind::data, fmt::format("invalid UTF-8 at byte {}", at), "", number);
      texts.add(text);
    }
    text_encoder->encode(texts, encoded);
  }
};

class Tokenizer::Core {
 public:
  Core(const std::string& name, const TokenizerOptions& given)
      : options(checked_and_absolute(given)),
        loaded(load_tokenizer(name, given)),
        path(options.merge_file.empty() ? loaded->traits().path : std::filesystem::absolute(name).string()),
        frame_before_(options.add_bos ? with_bos(loaded->traits().frame_before, *loaded)
                                      : loaded->traits().frame_before),
        encoding_{.kernel = choose_kernel(""),
                  .cache_bytes = kProgramCacheBytes,
                  .finds_special_tokens = finds_special_tokens(options.special_strings),
                  .memory_bytes = cgroup_limits().memory_bytes.value_or(physical_memory())},
        cache_keeper_(loaded->make_encoder(encoding_)) {}

  std::unique_ptr<ThreadEncoder> make_encoder(const std::stop_token& stop) const {
    loaded->traits().require_settled_ids();  // not sooner, since a dataset's tokenizer must still decode
    EncoderOptions encoding = encoding_;
    encoding.stop = stop;
    return std::make_unique<ThreadEncoder>(ThreadEncoder{loaded->make_encoder(encoding)});
  }

  /// Making one would take longer than encoding a short text.
  std::unique_ptr<ThreadEncoder> borrow_encoder() const {
    auto lock = fork_safe_lock();
    if (idle_encoders_.empty()) {
      lock.unlock();
      return make_encoder({});
    }
    std::unique_ptr<ThreadEncoder> encoder = std::move(idle_encoders_.back());
    idle_encoders_.pop_back();
    return encoder;
  }

  void return_encoder(std::unique_ptr<ThreadEncoder> encoder) const {
    const auto lock = fork_safe_lock();
    idle_encoders_.push_back(std::move(encoder));
  }

  std::size_t frame_size() const { return frame_before_.size() + loaded->traits().frame_after.size(); }

  void append(std::span<const std::uint32_t> ids, bool framed, std::vector<std::uint32_t>& out) const {
    const std::vector<std::uint32_t>& frame_after = loaded->traits().frame_after;
    const bool has_its_bos = options.add_bos && repeats_bos(frame_before_, ids);
    if (framed && !has_its_bos) out.insert(out.end(), frame_before_.begin(), frame_before_.end());
    out.insert(out.end(), ids.begin(), ids.end());
    if (framed) out.insert(out.end(), frame_after.begin(), frame_after.end());
  }

  std::uint32_t checked(std::uint32_t id) const {
    const std::uint32_t size = loaded->traits().size;
    if (id < size) return id;
    throw Error(ErrorKind::data, fmt::format("there is no id {}; the ids run from 0 to {}", id, size - 1));
  }

  const TokenizerOptions options;
  const std::unique_ptr<const LoadedTokenizer> loaded;
  const std::string path;

 private:
  std::vector<std::uint32_t> frame_before_;
  EncoderOptions encoding_;
  /// The cache lives as long as some encoder does.
  std::unique_ptr<TextEncoder> cache_keeper_;
  mutable std::vector<std::unique_ptr<ThreadEncoder>> idle_encoders_;
};

Tokenizer::Tokenizer(const std::string& name, const TokenizerOptions& options)
    : core_(std::make_shared<Core>(name, options)) {}

std::vector<std::uint32_t> Tokenizer::encode(std::string_view text, bool add_special_tokens) const {
  std::unique_ptr<ThreadEncoder> encoder = core_->borrow_encoder();
  try {
    encoder->encode({&text, 1});
  } catch (const Error& error) {
    throw Error(error.kind(), error.message().text);
  }
  std::vector<std::uint32_t> ids;
  ids.reserve(encoder->encoded.ids.size() + core_->frame_size());
  core_->append(encoder->encoded.ids, add_special_tokens, ids);
  if (text.size() <= kMiB) core_->return_encoder(std::move(encoder));  // or it would hold on to much memory
  return ids;
}

EncodedBatch Tokenizer::encode_batch(std::span<const std::string_view> texts,
                                     const BatchEncoding& how) const {
  require(how.workers >= 0, "--workers takes a whole number from 0");
  std::vector<BatchSlice> slices = plan_slices(texts);
  const std::size_t threads = threads_for_slices(slices.size(), how.workers);
  const auto memory = std::make_shared<EncodedBatchMemory>();
  std::vector<std::uint64_t>& offsets = memory->offsets;
  offsets.resize(texts.size() + 1);

  std::vector<std::unique_ptr<ThreadEncoder>> encoders(threads);
  run_on_plain_threads(threads, slices.size(), [&](std::size_t thread, std::size_t number) {
    throw_if_stopped(how.stop);
    if (!encoders[thread]) encoders[thread] = core_->make_encoder(how.stop);
    ThreadEncoder& encoder = *encoders[thread];
    BatchSlice& slice = slices[number];
    try {
      encoder.encode(texts.subspan(slice.first, slice.count));
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::stopped) throw Error(error.kind(), error.message().text);
      const std::uint64_t index = slice.first + error.message().line - 1;
      throw Error(error.kind(), fmt::format("texts[{}]: {}", index, error.message().text));
    }
    slice.ids.reserve(encoder.encoded.ids.size() + slice.count * core_->frame_size());
    for (std::size_t i = 0; i < slice.count; ++i) {
      const std::size_t start = slice.ids.size();
      core_->append(encoder.encoded.of(i), how.add_special_tokens, slice.ids);
      offsets[slice.first + i + 1] = slice.ids.size() - start;
    }
  });

  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  memory->ids.resize(offsets.back());
  run_on_plain_threads(threads, slices.size(), [&](std::size_t /*thread*/, std::size_t number) {
    const BatchSlice slice = std::move(slices[number]);
    std::ranges::copy(slice.ids, memory->ids.data() + offsets[slice.first]);
  });
  EncodedBatch batch;
  batch.memory_ = memory;
  batch.ids_ = memory->ids;
  batch.offsets_ = offsets;
  return batch;
}

EncodedBatch Tokenizer::encode_batch(std::span<const std::string> texts, const BatchEncoding& how) const {
  return encode_batch(std::vector<std::string_view>(texts.begin(), texts.end()), how);
}

std::string Tokenizer::decode(std::span<const std::uint32_t> ids, bool skip_special_tokens) const {
  if (!ids.empty()) core_->checked(std::ranges::max(ids));
  std::vector<std::uint32_t> kept;
  if (skip_special_tokens) {
    kept.assign(ids.begin(), ids.end());
    std::erase_if(kept, [&](std::uint32_t id) { return core_->loaded->is_special(id); });
    ids = kept;
  }
  std::string text;
  core_->loaded->decode(ids, text);
  return with_valid_utf8(std::move(text));
}

std::vector<std::string> Tokenizer::decode_batch(std::span<const std::span<const std::uint32_t>> rows,
                                                 const BatchDecoding& how) const {
  require(how.workers >= 0, "--workers takes a whole number from 0");
  const std::vector<BatchSlice> slices = plan_slices(rows);
  std::vector<std::string> texts(rows.size());
  const auto decode_slice = [&](std::size_t /*thread*/, std::size_t number) {
    const BatchSlice& slice = slices[number];
    for (std::size_t row = slice.first; row < slice.first + slice.count; ++row)
      texts[row] = decode(rows[row], how.skip_special_tokens);
  };
  run_on_plain_threads(threads_for_slices(slices.size(), how.workers), slices.size(), decode_slice);
  return texts;
}

std::uint32_t Tokenizer::size() const { return core_->loaded->traits().size; }
std::optional<std::uint32_t> Tokenizer::find(std::string_view token) const {
  return core_->loaded->id_of(token);
}
std::string Tokenizer::token(std::uint32_t id) const { return core_->loaded->token_of(core_->checked(id)); }
bool Tokenizer::is_special(std::uint32_t id) const { return core_->loaded->is_special(core_->checked(id)); }
std::optional<std::uint32_t> Tokenizer::bos() const { return core_->loaded->traits().begin_of_text; }
std::optional<std::uint32_t> Tokenizer::eos() const { return core_->loaded->traits().end_of_document; }
const std::string& Tokenizer::path() const { return core_->path; }
const TokenizerOptions& Tokenizer::options() const { return core_->options; }
std::uint64_t Tokenizer::digest() const { return core_->loaded->traits().digest; }
bool Tokenizer::decodes(std::uint64_t digest) const { return core_->loaded->traits().decodes(digest); }
const std::vector<Message>& Tokenizer::warnings() const { return core_->loaded->traits().warnings; }

}  // namespace lmprep
