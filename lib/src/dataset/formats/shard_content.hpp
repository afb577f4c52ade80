#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "base/parallel_for.hpp"
#include "dataset/reader.hpp"
#include "dataset/tags/kept_columns.hpp"
#include "dataset/tags/tag_ranges.hpp"

namespace lmprep {

/// Consecutive documents of an unpublished dataset in Megatron's format, where each is one sentence.
struct DocumentRun {
  std::string index_path;
  std::string data_path;
  std::uint64_t first = 0;
  std::uint64_t count = 0;
  std::map<Column, std::string> column_paths = {};
};

/// What a file that is written in one piece may use.
struct Crew {
  std::stop_token stop = {};
  ParallelFor loop = serial_for;
  /// So many of the loop's bodies may run at once, with some tens of MiB each.
  std::size_t threads = 1;
};

/// What one dataset of a flat format is to hold. The format makes its files from this.
struct ShardContent {
  Storage storage;
  std::string tokenizer_name;
  std::uint64_t tokens = 0;
  std::uint64_t documents = 0;
  std::vector<DocumentRun> runs = {};
  Crew crew = {};
  /// For a table, if keys are kept: those, and the documents' tags.
  std::vector<std::string> kept_keys = {};
  KeptTypes kept_types = {};
  std::vector<TagRange> tags = {};

  /// In order. The cursor stands on the document, and reads its ids only if it is asked for them.
  void for_each_document(const std::function<void(SentenceCursor&)>& visit) const;
};

/// The end of the longest run of documents from `first` on that has no more than `room` tokens.
std::uint64_t end_of_fitting(const DatasetReader& reader, std::uint64_t first, std::uint64_t room);

/// Divides `whole`, whose runs are entire datasets, between documents. A shard takes as many as fit in
/// `most_tokens`, and at least one. There is always a shard. It reads a few entries of an index for each cut.
std::vector<ShardContent> cut_between_documents(const ShardContent& whole, std::uint64_t most_tokens);

}  // namespace lmprep
