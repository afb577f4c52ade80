#pragma once

#include <memory>
#include <string>
#include <vector>

#include "scan/scan.hpp"
#include "tokenizer/tokenizer.hpp"
#include "vocab/word_table.hpp"

namespace lmprep {

/// Where the words of one text go, as in WordEncoder.
struct WordTarget {
  WordTable& table;
  const std::uint32_t* final_ids = nullptr;
  /// Whether a sink wants the words as text too.
  bool wants_text = false;
};

/// The first step of fairseq's two-step recipes, which turns each line into the words that the second step
/// reads. Thread-safe.
class SubwordModel {
 public:
  struct Traits {
    /// Of its files' content.
    std::uint64_t digest = 0;
    std::vector<Message> warnings = {};
    /// Whether the tool that it stands for takes a lone CR for text.
    bool only_lf_ends_lines = false;
  };

  virtual ~SubwordModel() = default;

  const Traits& traits() const { return traits_; }
  /// Null for codes.
  virtual const LoadedTokenizer* tokenizer() const { return nullptr; }
  /// For one scan of whole lines. The model and the target's table must outlive it.
  virtual ScanRequest::MakeEncoder encoders(const WordTarget& target,
                                            const EncoderOptions& options) const = 0;

 protected:
  Traits traits_;
};

/// `name` is a file of codes, or else as for load_tokenizer().
std::unique_ptr<SubwordModel> load_subword_model(const std::string& name);

std::unique_ptr<SubwordModel> make_codes_model(const ModelFile& file);

/// Whether the ids are already those of a fairseq dictionary, as in Hugging Face's RoBERTa and BART.
/// Many other tokenizers begin with fairseq's special symbols too, and may get a dictionary of their own.
bool has_dictionary_ids(const LoadedTokenizer& tokenizer, bool dictionary_is_supplied);

}  // namespace lmprep
