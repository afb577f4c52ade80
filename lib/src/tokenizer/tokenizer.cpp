// From a name to a tokenizer: finds its files, tells their kind, and digests them.
#include "tokenizer/tokenizer.hpp"

#include <filesystem>

#include "base/hash.hpp"
#include "base/require.hpp"
#include "base/strings.hpp"
#include "io/byte_stream.hpp"
#include "io/path.hpp"
#include "text/separators.hpp"
#include "tokenizer/codes/codes.hpp"
#include "tokenizer/files/hub_cache.hpp"
#include "tokenizer/files/lone_models.hpp"
#include "tokenizer/files/readers.hpp"
#include "tokenizer/files/side_files.hpp"
#include "tokenizer/files/tokenizer_classes.hpp"
#include "tokenizer/sentencepiece_library.hpp"

namespace lmprep {

ModelFile read_model_file(const std::string& path) {
  constexpr std::uint64_t kLargestModelFile = 256 * kMiB;
  const auto status = os::status(path);
  if (!status) throw Error(ErrorKind::not_found, "no such file or folder", path);
  if (status->type != os::FileType::regular || status->size > kLargestModelFile)
    throw Error(ErrorKind::data, "a tokenizer's file must be a regular file of at most 256 MiB", path);
  const FileRange range(os::File::open(path));
  ModelFile file{path, ""};
  file.content.reserve(range.size() + simdjson::SIMDJSON_PADDING);  // or the parser would copy it
  file.content.resize(range.size());
  range.read_at(0, file.content);
  if (file.content.starts_with("version https://git-lfs"))
    throw Error(ErrorKind::data, "this is a Git LFS pointer; fetch the file with 'git lfs pull'", path);
  return file;
}

namespace {

SideFiles read_files_beside(const std::string& folder) {
  const auto read_if_there = [&](std::string_view name) {
    const std::string path = join_path(folder, name);
    return os::exists(path) ? std::optional(read_model_file(path)) : std::nullopt;
  };
  return {read_if_there("special_tokens_map.json"), read_if_there("tokenizer_config.json"),
          read_if_there("added_tokens.json"), read_if_there("config.json")};
}

/// The files of a folder that could each be a whole tokenizer, other than those with a fixed name.
std::vector<std::string> lone_models_in(const std::string& folder) {
  const std::vector<std::string> names = os::list(folder);
  std::vector<std::string> models;
  std::ranges::copy_if(names, std::back_inserter(models),
                       [](const std::string& name) { return name.ends_with(".model"); });
  if (!models.empty()) return models;
  std::ranges::copy_if(names, std::back_inserter(models), [](const std::string& name) {
    return name.find(".model.v") != std::string::npos || name.ends_with(".tiktoken") ||
           (name.starts_with("tekken") && name.ends_with(".json"));
  });
  std::ranges::sort(models);
  return models;
}

/// For a SentencePiece model or a rank file. Nothing, and a warning, if the side files cannot be about it.
std::optional<FolderSettings> settings_beside(const std::string& path, LoadedTokenizer::Traits& traits) {
  const std::string folder = directory_of(path);
  if (os::exists(join_path(folder, "tokenizer.json"))) {
    traits.warnings.push_back(
        {"this file is read as its own library reads it; transformers reads the tokenizer.json beside "
         "it, whose ids and BOS may differ; for those, name the folder",
         path});
    return std::nullopt;
  }
  try {
    return read_side_files(read_files_beside(folder));
  } catch (const Error& error) {
    traits.warnings.push_back(error.message());
    return std::nullopt;
  }
}

/// Some classes, such as Marian's, keep another kind of vocabulary under GPT-2's name.
void refuse_class_without_merges(const std::string& folder) {
  const FolderSettings settings = read_side_files(read_files_beside(folder));
  const std::string& kind = settings.class_or_model_type();
  if (kind.empty() || tokenizer_class_named(kind) != nullptr || tokenizer_class_for(kind) != nullptr) return;
  throw Error(ErrorKind::data,
              fmt::format("lmprep does not implement the tokenizer of {}, whose vocabulary has no merges",
                          excerpt(kind)),
              folder);
}

/// Loads one tokenizer.
class TokenizerLoader {
 public:
  TokenizerLoader(const std::string& path, TokenizerOptions options) : options_(std::move(options)) {
    std::error_code no_path;  // for a vocabulary and merges
    path_ = std::filesystem::absolute(path, no_path).string();
  }

  std::unique_ptr<LoadedTokenizer> load_file(const std::string& path) {
    const ModelFile file = read(path);
    if (is_rank_file(file.content)) return load_ranks(file);
    refuse_rank_options();
    if (file_name_of(path) == "vocab.txt")
      return resolve(read_word_list(file), MainFile::word_list, path, directory_of(path));
    if (is_codes_file(file.content)) {
      throw Error(
          ErrorKind::data,
          "these are merges without a vocabulary, so they give no ids; codes go to preprocess --subword, "
          "and a merges.txt is named by its folder",
          path);
    }
    if (!trim_start(file.content).starts_with('{') || path.ends_with(".model"))
      return load_sentencepiece(file);
    Blueprint blueprint = read_json_tokenizer(file);
    identify(blueprint.traits);
    if (blueprint.traits.kind == LoadedTokenizer::Kind::ranks) return compose(std::move(blueprint), path);
    const bool has_side_files = file_name_of(path) == "tokenizer.json";
    return resolve(std::move(blueprint), MainFile::tokenizer_json, path,
                   has_side_files ? std::optional(directory_of(path)) : std::nullopt);
  }

  std::unique_ptr<LoadedTokenizer> load_pair(const std::string& vocabulary, const std::string& merges,
                                             const std::optional<std::string>& folder) {
    refuse_rank_options();
    const ModelFile vocabulary_file = read(vocabulary);
    return resolve(read_vocabulary_and_merges(vocabulary_file, read(merges)), MainFile::vocabulary_and_merges,
                   vocabulary, folder);
  }

  /// Null if it holds no tokenizer.
  std::unique_ptr<LoadedTokenizer> load_folder(const std::string& folder, SentencePieceFolder meaning) {
    const auto in_folder = [&](std::string_view name) { return join_path(folder, name); };
    if (os::exists(in_folder("tokenizer.json"))) return load_file(in_folder("tokenizer.json"));
    for (const auto& [vocabulary, merges] :
         {std::pair("vocab.json", "merges.txt"), {"encoder.json", "vocab.bpe"}}) {
      if (!os::exists(in_folder(vocabulary))) continue;
      if (!os::exists(in_folder(merges))) refuse_class_without_merges(folder);
      return load_pair(in_folder(vocabulary), in_folder(merges), folder);
    }
    const std::vector<std::string> models = lone_models_in(folder);
    if (models.size() > 1)
      throw Error(ErrorKind::not_found,
                  "the folder holds several tokenizers; name one of " + list_some(models), folder);
    follows_folder_ = meaning == SentencePieceFolder::as_transformers;
    if (models.size() == 1) return load_file(in_folder(models[0]));
    return os::exists(in_folder("vocab.txt")) ? load_file(in_folder("vocab.txt")) : nullptr;
  }

 private:
  void refuse_rank_options() const {
    require(options_.tiktoken_pattern.empty() && options_.tiktoken_special_tokens.empty(),
            "--tiktoken-pattern and --tiktoken-special-tokens are only for a tiktoken rank file");
  }

  ModelFile read(const std::string& path) {
    ModelFile file = read_model_file(path);
    digest_ = hash_block(file.content, digest_);
    return file;
  }

  std::unique_ptr<LoadedTokenizer> load_ranks(const ModelFile& file) {
    Blueprint blueprint = read_rank_file(file, options_);
    if (!options_.tiktoken_pattern.empty()) digest_ = hash_block(blueprint.splits[0].text, digest_);
    for (const std::string& token : options_.tiktoken_special_tokens) digest_ = hash_block(token, digest_);
    identify(blueprint.traits);
    if (const auto settings = settings_beside(file.path, blueprint.traits))
      apply_settings_to_ranks(*settings, file.path, blueprint);
    return compose(std::move(blueprint), file.path);
  }

  std::unique_ptr<LoadedTokenizer> load_sentencepiece(const ModelFile& file) const {
    std::optional<Blueprint> blueprint = read_sentencepiece_model(file);
    LoadedTokenizer::Traits library_traits;
    LoadedTokenizer::Traits& traits = blueprint ? blueprint->traits : library_traits;
    identify(traits);
    if (const auto settings = settings_beside(file.path, traits)) {
      if (blueprint && follows_folder_) {
        apply_settings_to_sentencepiece(*settings, file.path, *blueprint);
      } else {
        warn_of_unused_settings(*settings, file.path, traits);
      }
    }
    if (!blueprint) return load_with_sentencepiece_library(file, library_traits);
    return compose(std::move(*blueprint), file.path);
  }

  // Stored digests hold these two side files and no others. What the rest change is added to that.
  std::unique_ptr<LoadedTokenizer> resolve(Blueprint blueprint, MainFile main_file, const std::string& path,
                                           const std::optional<std::string>& folder) {
    const SideFiles files = folder ? read_files_beside(*folder) : SideFiles{};
    for (const auto* file : {&files.special_tokens_map, &files.tokenizer_config}) {
      if (*file) digest_ = hash_block((*file)->content, digest_);
    }
    identify(blueprint.traits);
    blaming_file(path, [&] { apply_folder_settings(read_side_files(files), main_file, blueprint); });
    return compose(std::move(blueprint), path);
  }

  void identify(LoadedTokenizer::Traits& traits) const {
    traits.digest = digest_;
    traits.path = path_;
  }

  static std::unique_ptr<LoadedTokenizer> compose(Blueprint blueprint, const std::string& path) {
    return blaming_file(path, [&] { return compose_tokenizer(std::move(blueprint)); });
  }

  TokenizerOptions options_;
  std::string path_;
  std::uint64_t digest_ = 0;
  /// Whether a SentencePiece model takes the settings beside it.
  bool follows_folder_ = false;
};

}  // namespace

void LoadedTokenizer::Traits::note_correction(std::string_view rule) {
  if (!uncorrected_digest) uncorrected_digest = digest;
  digest = hash_block(rule, digest);
}

void LoadedTokenizer::Traits::require_settled_ids() const {
  if (conflict) throw Error(ErrorKind::data, conflict->text, conflict->path);
}

std::unique_ptr<LoadedTokenizer> load_tokenizer(const std::string& name, const TokenizerOptions& options,
                                                SentencePieceFolder meaning) {
  if (!options.merge_file.empty())
    return TokenizerLoader("", options).load_pair(name, options.merge_file, std::nullopt);
  // A manifest may name a folder in another machine's cache.
  if (const auto hub_name = hub_name_of(name); hub_name && !os::exists(name))
    return load_tokenizer(*hub_name, options, meaning);
  if (!os::exists(name) && is_hub_name(name)) {
    const auto folder = find_in_hub_cache(name);
    if (auto tokenizer = folder ? TokenizerLoader(*folder, options).load_folder(*folder, meaning) : nullptr)
      return tokenizer;
    throw Error(
        ErrorKind::not_found,
        "no such file or folder, and Hugging Face's cache has no tokenizer of this name; lmprep reads local "
        "files only, so if it is a model's name, fetch it with: " +
            hub_download_command(name),
        name);
  }
  if (!os::is_directory(name)) return TokenizerLoader(name, options).load_file(name);
  if (auto tokenizer = TokenizerLoader(name, options).load_folder(name, meaning)) return tokenizer;
  throw Error(
      ErrorKind::not_found,
      "the folder holds no tokenizer; expected tokenizer.json, vocab.json with merges.txt, encoder.json with "
      "vocab.bpe, vocab.txt, tekken.json, or one .model or .tiktoken file",
      name);
}

std::vector<std::uint32_t> with_bos(std::vector<std::uint32_t> frame, const LoadedTokenizer& tokenizer) {
  const std::optional<std::uint32_t> bos = tokenizer.traits().begin_of_text;
  require(bos.has_value(), "the tokenizer's files name no BOS, which --add-bos needs");
  if (frame.empty() || frame.front() != *bos) frame.insert(frame.begin(), *bos);
  return frame;
}

}  // namespace lmprep
