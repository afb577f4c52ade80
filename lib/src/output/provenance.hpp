// What lmprep may remove: only what it can show that it wrote.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "dataset/formats/output_spec.hpp"
#include "dataset/manifest.hpp"

namespace lmprep {

/// Whether the file, if it is there, has the digest that was listed at that time.
bool is_as_listed(const std::string& path, const Digest& listed, std::int64_t listed_ns);

/// The manifest of the dataset at `prefix`, if that is sound and the files there are those that it lists.
/// Some may be missing, as after a kill.
std::optional<Manifest> proof_of_origin(const std::string& prefix);

/// A dataset in the destination that a run does not write, but that is named like part of one of its outputs:
/// a further shard, the whole beside shards, or rows that are no longer held out.
struct Leftover {
  enum class Kind {
    superseded,       ///< lmprep wrote it for this output, so it can go.
    may_be_replaced,  ///< It has the name of a shard, and the run does not know yet how many it writes.
    misleading,       ///< Training on the output would read it too, and it may be someone's only copy.
    doubtful,         ///< Training would not read it unasked, or someone has put it there on purpose.
  };

  struct Search {
    const std::string& directory;
    const OutputSpec& spec;
    /// The stems that the run deals with already.
    const std::set<std::string>& written;
    /// Whether those include all of the output's shards.
    bool knows_shards = false;
  };

  std::string stem;
  Kind kind = Kind::doubtful;
  /// Set if it is superseded.
  std::optional<Manifest> proof = {};
};

std::vector<Leftover> find_leftovers(const Leftover::Search& search);

}  // namespace lmprep
