// The main job: text to a dictionary and datasets, as fairseq-preprocess writes them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lmprep/job.hpp"
#include "lmprep/text.hpp"
#include "lmprep/texts.hpp"

namespace lmprep {

enum class DatasetImpl { mmap, lazy, cached, raw };

/// The members have the names and meanings of the tool's flags. An empty string is an absent flag.
struct PreprocessOptions {
  std::string trainpref;
  std::string validpref;  ///< Comma-separated.
  std::string testpref;   ///< Comma-separated.
  std::string destdir = "data-bin";

  std::string source_lang;
  std::string target_lang;
  bool only_source = false;

  std::string srcdict;
  std::string tgtdict;
  bool joined_dictionary = false;
  std::int64_t thresholdsrc = 0;
  std::int64_t thresholdtgt = 0;
  std::int64_t nwordssrc = -1;
  std::int64_t nwordstgt = -1;
  std::int64_t padding_factor = 8;
  std::string task = "translation";
  bool dict_only = false;

  DatasetImpl dataset_impl = DatasetImpl::mmap;
  std::string align_suffix;
  std::string alignfile;

  bool overwrite = false;
  bool exact_fairseq = false;
  bool sync = false;

  /// BPE codes, or a tokenizer's file or folder, which is applied to each line after `text`.
  std::string subword;
  TextOptions text;
  Resources resources;

  /// `lines` or `jsonl`.
  InputFormat input_format = InputFormat::automatic;
  /// Of a table or JSON Lines: one key, or a pair's two. Empty means `text`, or `translation.LANG`.
  std::vector<std::string> json_keys = {};
  std::uint64_t max_record_bytes = std::uint64_t{256} << 20;
  /// In place of `trainpref`, `validpref` and `testpref`.
  Texts texts = {};
  Texts valid_texts = {};
  Texts test_texts = {};
  /// In place of `subword`, for one side.
  std::string subword_src = {};
  std::string subword_tgt = {};
  /// Only the records that meet this condition are read, as in `language == 'en' and score >= 3`.
  std::string where = {};
  /// These keys of each record are stored as its sentences' metadata.
  std::vector<std::string> keep = {};
};

struct DictionaryReport {
  std::string language;
  std::string path;
  std::uint64_t symbols = 0;  ///< The special and the padding ones included.
  std::uint64_t specials = 0;
  std::uint64_t padding = 0;
};

struct DatasetReport {
  std::string language;
  std::string input;
  std::string prefix;  ///< The dataset's path without `.bin` or `.idx`.
  bool alignments = false;
  std::uint64_t sentences = 0;
  std::uint64_t tokens = 0;    ///< One `</s>` a sentence included.
  std::uint64_t replaced = 0;  ///< Tokens that became `<unk>`.
  /// Absent if no record was tested.
  std::optional<WhereCounts> where = {};
};

struct PreprocessReport {
  std::vector<DictionaryReport> dictionaries;
  std::vector<DatasetReport> datasets;
  std::vector<Message> warnings;
  std::uint64_t text_bytes = 0;   ///< Read in all, after decompression.
  std::uint64_t text_tokens = 0;  ///< Read in all.
  Timings timings;
  std::uint64_t input_files = 0;
};

/// Runs the job. If it throws Error, the destination's visible files are as they were.
/// Any number of jobs may run at once, in one process or many, into one destination too.
PreprocessReport preprocess(const PreprocessOptions& options, const Monitor& monitor = {});

}  // namespace lmprep
