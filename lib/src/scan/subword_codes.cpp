// Codes as a subword model.
//
// Writing the units as text and reading them again would look each word up twice. Instead, the piece cache
// gives each word of the input the ids that its units have in the dictionary's table. There are few distinct
// units, so each worker counts them in an array.
#include "base/hash.hpp"
#include "scan/subword_model.hpp"
#include "scan/word_encoder.hpp"
#include "text/cleaner.hpp"
#include "text/line_reader.hpp"
#include "tokenizer/codes/codes.hpp"
#include "tokenizer/piece_cache.hpp"

namespace lmprep {
namespace {

/// From a word, with the space before it if there is one, to the ids of its units.
class UnitIds : public PieceModel {
 public:
  UnitIds(const Codes& codes, const WordTarget& target) : codes_(codes), target_(target) {}

  std::unique_ptr<PieceEncoder> make_encoder(const EncoderOptions& options) const override {
    return std::make_unique<Encoder>(codes_, target_, options);
  }

 private:
  class Encoder : public PieceEncoder {
   public:
    Encoder(const Codes& codes, const WordTarget& target, const EncoderOptions& options)
        : segmenter_(codes, options), target_(target), supply_(target.table.new_supply()) {}

    std::uint32_t* encode(std::string_view word, std::uint32_t* out) override {
      if (word.starts_with(' ')) word.remove_prefix(1);
      if (word.empty()) return out;
      units_.clear();
      segmenter_.append_word(word, units_);
      const std::size_t size = units_.size();
      units_.append(kPadding, ' ');
      // fairseq also splits at the tabs and no-break spaces that were letters until now.
      std::string_view rest(units_.data(), size);
      for (std::string_view unit = take_word(rest); !unit.empty(); unit = take_word(rest))
        *out++ = id_of(unit);
      return out;
    }

   private:
    std::uint32_t id_of(std::string_view unit) {
      if (unit.size() > kLongestWord) throw Error(ErrorKind::data, word_unit().too_long);
      const std::uint64_t hash = hash_word(unit);
      WordId id = target_.table.find(unit, hash);
      if (id == kUnlisted) id = target_.table.add(unit, hash, supply_);
      return target_.final_ids != nullptr ? target_.final_ids[id] : id;
    }

    WordSegmenter segmenter_;
    WordTarget target_;
    WordTable::Supply& supply_;
    std::string units_;
  };

  const Codes& codes_;
  WordTarget target_;
};

class CodesEncoder : public ChunkEncoder {
 public:
  CodesEncoder(const Codes& codes, const WordTarget& target, std::shared_ptr<SharedPieceTable> table,
               const EncoderOptions& options)
      : target_(target),
        kernel_(options.kernel),
        model_(codes, target),
        cache_(model_, std::move(table), options),
        segmenter_(codes, options) {}

  void encode(TextChunk& chunk, EncodedChunk& out) override {
    require_utf8(chunk.text());
    lines_.clear();
    LineReader reader(chunk.text());
    while (!reader.done()) lines_.add(reader.next());
    out.lines = ChunkLines::of(chunk.text(), reader.count(), reader.first_lone_cr());
    if (reader.count() == 0) return;

    cut_before_separators(kernel_, lines_, starts_);
    IdChunk& sentences = out.outputs[0];
    EncodedTexts encoded{std::move(sentences.ids), std::move(sentences.line_ends)};
    cache_.encode(lines_, starts_, encoded);
    sentences.ids = std::move(encoded.ids);
    sentences.line_ends = std::move(encoded.ends);
    if (target_.final_ids == nullptr) count(sentences.ids);
    if (target_.wants_text) rewrite(chunk, out);
  }

  void finish() override {
    for (WordId id = 0; id < counts_.size(); ++id) {
      if (counts_[id] != 0) target_.table.count(id) += counts_[id];
    }
    counts_.clear();
  }

 private:
  void count(std::span<const WordId> ids) {
    counts_.resize(target_.table.id_bound());
    std::int64_t* counts = counts_.data();
    for (const WordId id : ids) ++counts[id];
  }

  void rewrite(TextChunk& chunk, EncodedChunk& out) {
    // The scan ends a last line that has no LF, and leaves that byte out of the size.
    const std::size_t added_bytes = chunk.text().size() - out.text_bytes;
    std::string text;
    lines_.for_each_segment([&](std::string_view line, std::uint32_t /*mark*/) {
      segmenter_.append_line(line, text);
      text.push_back('\n');
    });
    chunk.buffer.clear();
    chunk.begin = 0;
    chunk.buffer.append(text);
    out.text_bytes = text.size() - added_bytes;
  }

  WordTarget target_;
  Kernel kernel_;
  UnitIds model_;
  PieceCache cache_;
  WordSegmenter segmenter_;
  MarkedText lines_;
  PieceStarts starts_;
  std::vector<std::int64_t> counts_;
};

class CodesModel : public SubwordModel {
 public:
  explicit CodesModel(const ModelFile& file) : codes_(file) { traits_.digest = hash_block(file.content, 0); }

  ScanRequest::MakeEncoder encoders(const WordTarget& target, const EncoderOptions& options) const override {
    // Its ids are those of this target, so no other scan can share it.
    const auto table = std::make_shared<SharedPieceTable>(2 * options.cache_bytes, PieceTable::Width::narrow);
    return [this, target, table, options](const std::stop_token& stop) {
      EncoderOptions own = options;
      own.stop = stop;
      return std::make_unique<CodesEncoder>(codes_, target, table, own);
    };
  }

 private:
  Codes codes_;
};

}  // namespace

std::unique_ptr<SubwordModel> make_codes_model(const ModelFile& file) {
  return std::make_unique<CodesModel>(file);
}

}  // namespace lmprep
