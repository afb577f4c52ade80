// The files of a text, and the way from a file to its bytes.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/byte_stream.hpp"
#include "io/compression/archive.hpp"

namespace lmprep {

class Unpacker;
struct Texts;

/// The lines of a file that one shard reads.
struct Portion {
  /// Those that start in this range of stored bytes. A compressed file is divided only between frames, and a
  /// table between row groups.
  std::uint64_t begin = 0;
  std::uint64_t end = UINT64_MAX;
  /// Of these, a run.
  std::uint64_t skipped_lines = 0;
  std::uint64_t most_lines = UINT64_MAX;

  bool divides() const { return end != UINT64_MAX; }
  bool selects_lines() const { return skipped_lines != 0 || most_lines != UINT64_MAX; }
};

/// A file, a pipe or an archive's member. It is not open, so that there can be thousands.
struct InputFile {
  std::string name;  ///< For messages.
  std::string path;  ///< The archive's, for a member. "-" is standard input.
  os::Status status;
  std::shared_ptr<Archive> archive = nullptr;
  const Archive::Member* member = nullptr;
  /// Whether a codec's suffix on the name promises that codec.
  bool trust_suffix = true;
  Portion portion = {};
  /// The pass over its archive that it shares with other members: see read_archives_once().
  std::shared_ptr<Unpacker> unpacker = nullptr;
  /// If set, there is no file: the caller gives the texts.
  const Texts* texts = nullptr;

  bool can_reopen() const { return status.type == os::FileType::regular; }
  /// Whether its stored bytes can be read by offset.
  bool is_read_in_place() const { return can_reopen() && (member == nullptr || member->offset); }
  /// 0 if unknown.
  std::uint64_t stored_size() const {
    if (portion.divides()) return portion.end - portion.begin;
    return member != nullptr ? member->size : (can_reopen() ? status.size : 0);
  }
};

/// The files that make up one text, in order.
struct Input {
  std::string name;
  std::vector<InputFile> files;
  /// One shard of a text, which may well be empty.
  bool partial = false;
  /// Whether other shards come before it.
  bool follows_others = false;

  std::uint64_t stored_size() const;
};

/// A file's bytes, decompressed.
struct OpenInput {
  BufferedStream stream;
  /// The same bytes, if they can also be read by offset.
  std::optional<FileRange> range;
  /// Else the compressed bytes, if those can.
  std::optional<FileRange> compressed = {};
};

OpenInput open_input(const InputFile& file, const std::stop_token& stop);

}  // namespace lmprep
