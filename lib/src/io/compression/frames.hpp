// Compressed files that can be decoded in pieces: zstd with several frames, and BGZF, whose blocks are frames
// in this sense. Neither has an index that can be relied on, so frames are found by their headers.
#pragma once

#include <optional>
#include <string>

#include "io/input.hpp"

namespace lmprep {

/// Whether the file's first frame is followed by more, and holds nothing that is compressed again. A frame
/// of more than 256 MiB counts as the only one, since finding its end means passing over all of it.
bool has_frames(const FileRange& file, const std::string& name, const std::stop_token& stop);

/// The offset of the first frame that starts in [begin, end), in a file that has_frames().
std::optional<std::uint64_t> find_frame(const FileRange& file, std::uint64_t begin, std::uint64_t end,
                                        const std::stop_token& stop);

/// The text of a portion whose offsets are those of frames. Each bound moves on to just after the next LF, so
/// neighbours meet exactly. If the end is no frame's, that shows as truncation; so once all portions of a
/// file have been read, a false find cannot have changed the text.
BufferedStream lines_in_frames(const FileRange& file, const Portion& portion, const std::string& name,
                               const std::stop_token& stop);

}  // namespace lmprep
