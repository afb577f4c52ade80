#include "dataset/compatibility/dictionary_check.hpp"

#include <fmt/core.h>

#include "dataset/names.hpp"
#include "io/path.hpp"
#include "vocab/dictionary_file.hpp"

namespace lmprep {

Digest DictionaryCheck::Evidence::digest() const { return record ? record->digest : digest_file(path); }

bool DictionaryCheck::Evidence::has_own_file() const {
  if (path.empty()) return false;
  return !record || digest_file(path) == record->digest;
}

std::optional<DictionaryCheck::Evidence> DictionaryCheck::evidence_of(const DatasetInfo& dataset) {
  if (dataset.format().has_documents() || dataset.holds_alignments()) return std::nullopt;
  Evidence evidence{dataset.prefix};
  if (dataset.record() != nullptr) evidence.record = dataset.record()->dictionary;
  const std::string path = sibling_of(dataset.prefix, *dictionary_name_for(file_name_of(dataset.prefix)));
  if (os::exists(path)) evidence.path = path;
  if (!evidence.record && evidence.path.empty()) return std::nullopt;
  return evidence;
}

void DictionaryCheck::add(const DatasetInfo& dataset) {
  const std::optional<Evidence> own = evidence_of(dataset);
  if (!own) return;
  if (!first_) {
    first_ = own;
    return;
  }

  // Two datasets beside one file can differ only by their manifests.
  const bool both_recorded = own->record && first_->record;
  if (!both_recorded && own->path == first_->path) {
    if (own->record) first_ = own;  // it shows more
    return;
  }
  if (matches_first(*own)) return;

  const bool shows_in_file = own->has_own_file() && own->path != first_->path;
  throw Error(
      ErrorKind::data,
      fmt::format("{} dictionary differs from that of {}; make all with the same --srcdict and --task",
                  shows_in_file ? "this" : "its", first_->prefix),
      shows_in_file ? own->path : dataset.prefix);
}

bool DictionaryCheck::matches_first(const Evidence& own) {
  if (own.record && first_->record && own.record->extra_specials != first_->record->extra_specials)
    return false;
  if (matching_hashes_.empty()) matching_hashes_.insert(first_->digest().hash);
  const std::uint64_t hash = own.digest().hash;
  if (matching_hashes_.contains(hash)) return true;

  // A lost file leaves only its digest, which other counts change too.
  if (!own.has_own_file() || !first_->has_own_file()) return false;
  if (!same_symbols(*load_dictionary(own.path), *load_dictionary(first_->path))) return false;
  matching_hashes_.insert(hash);
  return true;
}

}  // namespace lmprep
