#include "dataset/tags/tag_file.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

#include "base/bytes.hpp"
#include "base/hash.hpp"
#include "io/path.hpp"
#include "io/staging.hpp"

namespace lmprep {
namespace {

constexpr std::uint64_t kTagsMagic = 0x3153474154504D4C;  // "LMPTAGS1"
/// These bound what it takes to find one row.
constexpr std::size_t kRunsInTagBlock = 64;
constexpr std::size_t kBytesInTagBlock = 16 * kKiB;
constexpr std::size_t kTagsReadAhead = 32 * kKiB;

std::uint64_t checksum_of_tag_index(std::string_view names, const TagFooter& footer) {
  const std::array counts = {footer.rows, footer.blocks, footer.directory_at, footer.files,
                             footer.sum_of_checksums};
  return hash_block(bytes_of(counts), hash_block(names, 0));
}

/// A hash of a few places that are spread over the file. Any new order of its rows would change that.
template <class Read>
std::uint64_t sample_of_data(std::uint64_t size, Read read) {
  constexpr std::uint64_t kPlaces = 16;
  constexpr std::uint64_t kBytesAtPlace = 256;
  std::string sample;
  for (std::uint64_t place = 0; place < kPlaces; ++place) {
    const std::uint64_t offset = size / kPlaces * place;
    sample += read(offset, std::min(kBytesAtPlace, size - offset));
  }
  return hash_block(sample, 0);
}

std::string read_bytes_at(const os::File& file, std::uint64_t offset, std::uint64_t size) {
  std::string bytes(size, '\0');
  file.read_at(offset, bytes);
  return bytes;
}

std::uint64_t sample_of_data_file(const std::string& path) {
  const os::File file = os::File::open(path);
  return sample_of_data(file.status().size, std::bind_front(read_bytes_at, std::cref(file)));
}

std::uint64_t sample_of_mapped_data(std::string_view data) {
  return sample_of_data(data.size(),
                        [&](std::uint64_t offset, std::uint64_t size) { return data.substr(offset, size); });
}

}  // namespace

Manifest::TagsRecord record_tags(const std::string& path, const Digest& digest, const std::string& data_path,
                                 std::vector<std::string> keys) {
  const std::string footer =
      read_bytes_at(os::File::open(path), digest.bytes - sizeof(TagFooter), sizeof(TagFooter));
  return {digest, load<TagFooter>(footer.data()).checksum, sample_of_data_file(data_path), std::move(keys)};
}

void add_kept_keys(const DatasetInfo& dataset, std::vector<std::string>& keys) {
  if (dataset.tags() == nullptr) return;
  for (const std::string& key : dataset.tags()->keys) {
    if (std::ranges::find(keys, key) == keys.end()) keys.push_back(key);
  }
}

std::string tags_name(const std::string& stem) {
  return sibling_of(stem, join_path(kHiddenFolder, file_name_of(stem).append(kTagsSuffix)));
}

void TagWriter::add(TagRun run) {
  run.file = number_of(run.file);
  joiner_.add(run, [this](const TagRun& whole) { append(whole); });
}

std::uint64_t TagWriter::number_of(std::uint64_t file) {
  const auto [known, is_new_file] = numbers_by_file_.try_emplace(file);
  if (!is_new_file) return known->second;
  const auto [named, is_new_name] = numbers_by_name_.try_emplace(name_of_(file), name_ends_.size());
  if (is_new_name) {
    names_ += named->first;
    name_ends_.push_back(names_.size());
  }
  known->second = named->second;
  return known->second;
}

void TagWriter::append(const TagRun& run) {
  block_.append(run);
  rows_ += run.rows;
  if (++runs_in_block_ == kRunsInTagBlock || block_.bytes().size() >= kBytesInTagBlock) end_block();
}

void TagWriter::end_block() {
  if (runs_in_block_ == 0) return;
  open_.checksum = hash_block(block_.bytes(), open_.first_row);
  directory_.push_back(open_);
  open_ = {rows_, open_.offset + block_.bytes().size()};
  unwritten_ += block_.bytes();
  block_.clear();
  runs_in_block_ = 0;
  if (unwritten_.size() < kMiB) return;
  file_.append(unwritten_);
  unwritten_.clear();
}

void TagWriter::add_guides(const TagFooter& footer) {
  std::uint64_t block = 0;
  for (std::uint64_t entry = 0; entry < footer.blocks; ++entry) {
    const std::uint64_t row = entry * footer.rows_in_stride();
    while (block + 1 < footer.blocks && directory_[block + 1].first_row <= row) ++block;
    directory_[entry].guide = block;
  }
}

void TagWriter::finish() {
  joiner_.flush([this](const TagRun& whole) { append(whole); });
  end_block();
  names_.insert(0, bytes_of(name_ends_));
  TagFooter footer{rows_, directory_.size(), open_.offset, name_ends_.size(), 0, 0, kTagsMagic};
  add_guides(footer);
  for (const TagBlock& block : directory_) footer.sum_of_checksums += block.checksum;
  footer.checksum = checksum_of_tag_index(names_, footer);
  unwritten_.append(bytes_of(directory_)).append(names_).append(bytes_of(std::array{footer}));
  file_.append(unwritten_);
}

ShardTags::ShardTags(const DatasetInfo& dataset) : prefix_(dataset.prefix) {
  if (dataset.tags() == nullptr) return;
  path_ = tags_name(prefix_);
  listed_ = *dataset.tags();
  marker_ = dataset.marker;
  data_path_ = dataset.data_path();
  data_digest_ = dataset.record()->listed_digest(std::string(dataset.format().data_suffix));
}

Error ShardTags::damaged() const {
  return {ErrorKind::data,
          "the rows' origins and metadata are damaged, or from another run; restore this file, or make the "
          "dataset again",
          path_};
}

os::File ShardTags::open() const {
  if (!os::exists(path_)) {
    if (marker_) check_not_replaced(marker_->path, marker_->identity);
    throw Error(ErrorKind::not_found,
                "the rows' origins and metadata are missing; copy this file with the manifest, or make the "
                "dataset again",
                path_);
  }
  os::File file = os::File::open(path_);
  if (marker_) check_not_replaced(marker_->path, marker_->identity);
  if (listed_ && file.status().size != listed_->digest.bytes) throw damaged();
  return file;
}

void ShardTags::hold() {
  if (!are_recorded()) return;
  try {
    const os::File file = open();
    if (const std::uint64_t size = file.status().size; size < kSmallestMappedTags) {
      copy_.resize(size);
      file.read_at(0, copy_);
      held_ = copy_;
    } else {
      held_ = mapping_.emplace(file).bytes();
    }
    was_data_suspect_ = listed_ && may_data_be_rewritten();
    index();  // now, so that a forked process never finds the mutex held
  } catch (const Error& error) {
    failure_to_hold_ = error;
  }
}

// The clock of a file system moves in steps, so a small file is checked anyway.
bool ShardTags::may_data_be_rewritten() const {
  const std::optional<os::Status> data = os::status(data_path_);
  const std::optional<os::Status> manifest = os::status(manifest_name(prefix_));
  return !data || !manifest || data->size <= 4 * kMiB || data->modified_ns > manifest->modified_ns;
}

void ShardTags::check_data(std::optional<std::string_view> data) const {
  if (!listed_ || is_data_checked_) return;
  std::unique_lock lock(mutex_, std::defer_lock);
  if (!data) lock.lock();  // or each of a job's workers would read the file
  if (is_data_checked_) return;
  const std::uint64_t sample = data ? sample_of_mapped_data(*data) : sample_of_data_file(data_path_);
  if (sample != listed_->data_sample || (data ? was_data_suspect_ : may_data_be_rewritten())) {
    const Digest found = data ? Digest{data->size(), hash_of_blocks(0, *data)} : digest_file(data_path_);
    lmprep::check_digest(found, data_digest_, data_path_);
  }
  is_data_checked_ = true;
}

void ShardTags::check_digest(const ParallelFor& parallel_for) const {
  if (!listed_) return;
  index();
  if (digest_file(path_, parallel_for) != listed_->digest) throw damaged();
}

const ShardTags::Index& ShardTags::index() const {
  if (has_index_) return index_;
  if (failure_to_hold_) throw Error(*failure_to_hold_);
  const std::scoped_lock lock(mutex_);
  if (!has_index_) index_ = read_index();
  has_index_ = true;
  return index_;
}

ShardTags::Index ShardTags::read_index() const {
  const std::optional<os::File> file = held_ ? std::nullopt : std::optional(open());
  const auto read = [&](std::uint64_t begin, std::uint64_t end) {
    if (held_) return held_->substr(begin, end - begin);
    names_ = read_bytes_at(*file, begin, end - begin);
    return std::string_view(names_);
  };
  const std::uint64_t size = held_ ? held_->size() : file->status().size;
  if (size < sizeof(TagFooter)) throw damaged();
  const std::uint64_t footer_at = size - sizeof(TagFooter);
  const auto footer = load<TagFooter>(read(footer_at, size).data());
  if (footer.magic != kTagsMagic || footer.directory_at > footer_at) throw damaged();
  if (footer.blocks > (footer_at - footer.directory_at) / sizeof(TagBlock)) throw damaged();
  if (footer.blocks == 0 && footer.rows != 0) throw damaged();

  const Index found{footer, size, read(footer.directory_at + footer.blocks * sizeof(TagBlock), footer_at)};
  if (footer.files > std::min<std::uint64_t>(found.names.size() / 8, UINT32_MAX)) throw damaged();
  if (checksum_of_tag_index(found.names, footer) != footer.checksum) throw damaged();
  if (listed_ && footer.checksum != listed_->checksum) throw damaged();
  return found;
}

void ShardTags::check_rows(std::uint64_t rows) const {
  if (are_recorded() && index().footer.rows != rows) throw damaged();
}

std::string_view ShardTags::file_name(std::uint64_t number) const {
  if (!are_recorded()) return prefix_;
  const Index& own = index();
  const std::string_view bytes = own.names.substr(8 * own.footer.files);
  const std::uint64_t begin = number == 0 ? 0 : load<std::uint64_t>(&own.names[8 * (number - 1)]);
  const auto end = load<std::uint64_t>(&own.names[8 * number]);
  if (begin > end || end > bytes.size()) throw damaged();
  return bytes.substr(begin, end - begin);
}

TagRun ShardTags::Cursor::at(std::uint64_t row) {
  if (!tags_.are_recorded()) return {.line = row + 1, .rows = UINT64_MAX - row};
  const TagFooter& footer = tags_.index().footer;
  if (row >= footer.rows) throw tags_.damaged();
  if (row < run_begin_ || row >= block_end_) load_block(row == block_end_ ? next_block_ : find_block(row));
  if (row < run_begin_ || row >= block_end_) throw tags_.damaged();
  while (row - run_begin_ >= run_.rows) {
    run_begin_ += run_.rows;
    const std::optional<TagRun> next = runs_.next();
    if (!next || next->rows > block_end_ - run_begin_ || next->file >= footer.files) throw tags_.damaged();
    run_ = *next;
  }
  TagRun rest = run_;
  rest.skip(row - run_begin_);
  return rest;
}

std::string_view ShardTags::Cursor::read(std::uint64_t offset, std::uint64_t size, Window& window) {
  if (tags_.held_) return tags_.held_->substr(offset, size);
  if (offset < window.offset || offset + size > window.offset + window.bytes.size()) {
    if (!file_) file_ = tags_.open();
    window.offset = offset;
    window.bytes.resize(std::clamp<std::uint64_t>(kTagsReadAhead, size, tags_.index().file_bytes - offset));
    file_->read_at(offset, window.bytes);
  }
  return std::string_view(window.bytes).substr(offset - window.offset, size);
}

// The footer stands in for an entry after the last.
TagBlock ShardTags::Cursor::read_entry(std::uint64_t number) {
  const TagFooter& footer = tags_.index().footer;
  if (number >= footer.blocks) return {footer.rows, footer.directory_at, 0, footer.blocks - 1};
  return load<TagBlock>(
      read(footer.directory_at + number * sizeof(TagBlock), sizeof(TagBlock), entries_).data());
}

std::uint64_t ShardTags::Cursor::find_block(std::uint64_t row) {
  const std::uint64_t stride = row / tags_.index().footer.rows_in_stride();
  std::uint64_t first = read_entry(stride).guide;
  for (std::uint64_t last = read_entry(stride + 1).guide; first < last;) {
    const std::uint64_t middle = last - (last - first) / 2;
    if (read_entry(middle).first_row <= row) {
      first = middle;
    } else {
      last = middle - 1;
    }
  }
  return first;
}

void ShardTags::Cursor::load_block(std::uint64_t number) {
  const TagFooter& footer = tags_.index().footer;
  if (number >= footer.blocks) throw tags_.damaged();
  const TagBlock block = read_entry(number);
  const TagBlock next = read_entry(number + 1);
  if (block.offset > next.offset || next.offset > footer.directory_at) throw tags_.damaged();
  const std::string_view bytes = read(block.offset, next.offset - block.offset, blocks_);
  if (hash_block(bytes, block.first_row) != block.checksum) throw tags_.damaged();

  next_block_ = number + 1;
  block_end_ = next.first_row;
  runs_ = RunDecoder(bytes);
  run_ = {.rows = 0};
  run_begin_ = block.first_row;
}

}  // namespace lmprep
