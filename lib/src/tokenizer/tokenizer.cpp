#include "tokenizer/tokenizer.hpp"

#include "base/hash.hpp"
#include "io/byte_stream.hpp"
#include "io/path.hpp"
#include "lmprep/error.hpp"
#include "text/separators.hpp"
#include "tokenizer/bpe_tokenizer.hpp"
#include "tokenizer/sentencepiece_tokenizer.hpp"

namespace lmprep {
namespace {

constexpr std::uint64_t kLargestModelFile = 256 * kMiB;

/// Reads one tokenizer's files, and digests them on the way.
class TokenizerLoader {
 public:
  std::unique_ptr<LoadedTokenizer> load_file(const std::string& path) {
    const ModelFile file = read(path);
    if (!trim_start(file.content).starts_with('{') || path.ends_with(".model"))
      return make_sentencepiece_tokenizer(file, digest_);
    BpeModel model = parse_tokenizer_json(file);
    if (file_name_of(path) == "tokenizer.json") configure(directory_of(path), false, model);
    return compile(std::move(model), path);
  }

  std::unique_ptr<LoadedTokenizer> load_pair(const std::string& vocabulary, const std::string& merges,
                                             const std::optional<std::string>& folder) {
    const ModelFile vocabulary_file = read(vocabulary);
    BpeModel model = parse_vocabulary_and_merges(vocabulary_file, read(merges));
    if (folder) configure(*folder, true, model);
    return compile(std::move(model), vocabulary);
  }

  std::unique_ptr<LoadedTokenizer> load_folder(const std::string& folder) {
    const auto in_folder = [&](std::string_view name) { return join_path(folder, name); };
    if (os::exists(in_folder("tokenizer.json"))) return load_file(in_folder("tokenizer.json"));
    for (const auto& [vocabulary, merges] :
         {std::pair("vocab.json", "merges.txt"), {"encoder.json", "vocab.bpe"}}) {
      if (os::exists(in_folder(vocabulary)))
        return load_pair(in_folder(vocabulary), in_folder(merges), folder);
    }
    std::vector<std::string> models = os::list(folder);
    std::erase_if(models, [](const std::string& name) { return !name.ends_with(".model"); });
    if (models.size() == 1) return load_file(in_folder(models[0]));
    throw Error(
        ErrorKind::not_found,
        "the folder holds no tokenizer; expected tokenizer.json, vocab.json with merges.txt, encoder.json "
        "with vocab.bpe, or one SentencePiece .model",
        folder);
  }

 private:
  ModelFile read(const std::string& path) {
    const auto status = os::status(path);
    if (!status) {
      throw Error(ErrorKind::not_found,
                  "no such file or folder; lmprep reads tokenizers from local files only", path);
    }
    if (status->type != os::FileType::regular || status->size > kLargestModelFile)
      throw Error(ErrorKind::data, "a tokenizer's file must be a regular file of at most 256 MiB", path);
    const FileRange range(os::File::open(path));
    ModelFile file{path, std::string(range.size(), '\0')};
    range.read_at(0, file.content);
    digest_ = hash_block(file.content, digest_);
    if (file.content.starts_with("version https://git-lfs"))
      throw Error(ErrorKind::data, "this is a Git LFS pointer; fetch the file with 'git lfs pull'", path);
    return file;
  }

  void configure(const std::string& folder, bool assumed_gpt2, BpeModel& model) {
    for (const std::string_view name : {"special_tokens_map.json", "tokenizer_config.json"}) {
      const std::string path = join_path(folder, name);
      if (os::exists(path)) apply_config(read(path), assumed_gpt2, model);
    }
    if (const std::string path = join_path(folder, "added_tokens.json"); assumed_gpt2 && os::exists(path))
      throw Error(ErrorKind::data,
                  "lmprep does not implement this file; save the tokenizer as a tokenizer.json", path);
  }

  std::unique_ptr<LoadedTokenizer> compile(BpeModel model, const std::string& path) const {
    try {
      return make_bpe_tokenizer(std::move(model), digest_);
    } catch (const Error& error) {
      throw Error(error.kind(), error.message().text, path);
    }
  }

  std::uint64_t digest_ = 0;
};

}  // namespace

std::unique_ptr<LoadedTokenizer> load_tokenizer(const std::string& path) {
  return os::is_directory(path) ? TokenizerLoader().load_folder(path) : TokenizerLoader().load_file(path);
}

std::unique_ptr<LoadedTokenizer> load_tokenizer(const std::string& vocabulary_path,
                                                const std::string& merges_path) {
  return TokenizerLoader().load_pair(vocabulary_path, merges_path, std::nullopt);
}

}  // namespace lmprep
