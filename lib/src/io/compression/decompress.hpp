#pragma once

#include <string>

#include "io/byte_stream.hpp"

namespace lmprep {

bool is_compressed(BufferedStream& stream);

/// Takes one codec off a stream that is compressed. If it `ends_file`, BGZF must have its end mark.
BufferedStream decode_layer(BufferedStream stream, const std::string& name, bool ends_file);

/// If the content of `stream` is compressed, makes it give the content decompressed, and returns true.
bool decompress(BufferedStream& stream, const std::string& name);

/// Throws if `name` has a codec's suffix. For a file that decompress() did not recognise: it is
/// most likely a failed download.
void refuse_codec_suffix(const std::string& name);

}  // namespace lmprep
