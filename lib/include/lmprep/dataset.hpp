// Random access to datasets, whether lmprep or their trainer's own tool wrote them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "lmprep/error.hpp"
#include "lmprep/iterator.hpp"
#include "lmprep/tokenizer.hpp"

namespace lmprep {

/// fairseq's "cached" is the lazy format, read another way. Megatron's is mmap with an index of documents.
/// A flat file, such as nanoGPT's or llm.c's, has no index.
enum class Layout { mmap, lazy, megatron, flat };

/// The sentences [begin, end).
struct SentenceRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

/// Integers as a file stores them. It is valid while its Dataset or a copy of that lives.
struct IntView {
  const void* data = nullptr;  ///< Read-only. Ids are aligned; sizes may not be.
  std::size_t size = 0;
  std::uint8_t width = 4;  ///< Bytes in one value: 1, 2, 4 or 8.
  bool is_signed = false;
  std::uint8_t bias = 0;  ///< What the file adds to each value. The members below take it off.
  /// Null, unless the process has more shards open than the kernel lets it keep mapped. `data` is then valid
  /// only while this lives.
  std::shared_ptr<const void> owner = {};

  std::int64_t operator[](std::size_t i) const;
  IndexIterator<IntView> begin() const { return {*this, 0}; }
  IndexIterator<IntView> end() const { return {*this, size}; }
  IntView subview(std::size_t first, std::size_t count) const;
  /// `out` has room for `size` values.
  void copy_to(std::int64_t* out) const;
  std::vector<std::int64_t> to_vector() const;
};

/// Where a sentence lies among its shard's ids.
struct SentencePlace {
  std::size_t shard = 0;
  std::uint64_t start = 0;
  std::uint64_t size = 0;
};

struct DatasetOptions {
  /// The id that divides a flat file without a manifest into documents. Unset, such a file is one document.
  std::optional<std::uint32_t> delimiter = {};
  /// Whether `PREFIX1`, `PREFIX2`, ... are read after `PREFIX`. Unset, they are if its manifest says that
  /// they are its shards.
  std::optional<bool> combine = {};
};

/// The sentences of one or more shards, each a `PREFIX.bin` with its `PREFIX.idx` or a flat file, mapped into
/// memory. A name means what it does to the commands: a prefix with its shards, a file, an --output-prefix or
/// a folder.
///
/// It never changes, so any number of threads may use it, and so may a forked process. Copies are cheap
/// and share the mappings. Files may be replaced or removed meanwhile, but not rewritten in place. Beyond
/// some 24,000 shards in a process, the others are mapped whenever they are read, and so must stay in place.
class Dataset {
 public:
  /// Reads only the header and the ends of each index. A damaged entry throws when it is used. A flat file
  /// is read once, to find its documents. Throws if the shards are not compatible, and for Parquet.
  explicit Dataset(const std::vector<std::string>& prefixes) : Dataset(prefixes, DatasetOptions()) {}
  Dataset(const std::vector<std::string>& prefixes, const DatasetOptions& options);
  explicit Dataset(const std::string& prefix) : Dataset(std::vector{prefix}) {}

  /// `PREFIX`, `PREFIX1`, `PREFIX2`, ... up to the first gap: what fairseq joins for training. It also
  /// finds a pair's `train1.de-en.de`, and `STEM_000001` after `STEM_000000`. Throws if the manifests show
  /// that a shard is missing.
  static std::vector<std::string> numbered_shards(const std::string& prefix);

  std::uint64_t size() const;
  std::uint64_t tokens() const;
  std::vector<std::string> prefixes() const;
  /// These two are the first shard's. Only fairseq's formats can be mixed.
  Layout layout() const;
  /// "mmap", "lazy", or a value of tokenize's --format.
  std::string_view format() const;
  /// The id that ends or begins each document, if a manifest or the options name it.
  std::optional<std::uint32_t> delimiter() const;
  /// Loads the tokenizer that a manifest records, if one does. Throws if its files are gone or have changed.
  std::optional<Tokenizer> tokenizer() const;
  /// Differences between the shards that may do no harm.
  const std::vector<Message>& warnings() const;

  /// Megatron's format groups its sentences ("sequences"), and a document of llm.c's has a sentence in each
  /// shard that it reaches into. Otherwise each sentence is a document.
  std::uint64_t documents() const;
  /// It may be empty. Throws if there is no such document.
  SentenceRange document(std::uint64_t number) const;
  /// `FILE:LINE`: a document's input file, and its line or record there, from 1. If that was not recorded, it
  /// is the shard's prefix and the document's place in the shard.
  std::string origin(std::uint64_t document) const;
  /// The keys that were kept of a document's record, as a JSON object. It is `{}` if none were.
  std::string metadata(std::uint64_t document) const;

  /// A sentence's ids, without a copy. Throws if there is no such sentence.
  IntView operator[](std::uint64_t sentence) const;
  IndexIterator<Dataset> begin() const { return {*this, 0}; }
  IndexIterator<Dataset> end() const { return {*this, size()}; }
  /// Whether it has a loss mask. Shards with and without one cannot be mixed.
  bool has_mask() const;
  /// For each of a sentence's ids, 1 if it is trained on and else 0, without a copy. Throws without a mask.
  IntView mask(std::uint64_t sentence) const;
  /// Fills `out` with the ids from token `first` on, across sentences and shards.
  void read_tokens(std::uint64_t first, std::span<std::int64_t> out) const;

  /// All ids of one shard, without a copy, and a sentence's place among them.
  IntView stored_ids(std::size_t shard) const;
  SentencePlace place_of(std::uint64_t sentence) const;
  /// The sentence lengths of one shard as its index has them, unchecked and without a copy.
  IntView stored_sizes(std::size_t shard) const;
  /// The lengths of all sentences. This reads and checks every index in full.
  std::vector<std::uint32_t> checked_sizes(const std::stop_token& stop = {}) const;

 private:
  friend struct DatasetInternals;
  struct Shards;

  Dataset() = default;

  std::shared_ptr<const Shards> shards_;
};

}  // namespace lmprep
