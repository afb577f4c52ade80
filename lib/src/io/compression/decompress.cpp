#include "io/compression/decompress.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/bytes.hpp"
#include "io/compression/codecs.hpp"
#include "lmprep/error.hpp"

namespace lmprep {
namespace {

class DecodedStream : public ByteStream {
 public:
  DecodedStream(BufferedStream source, const Codec& codec, std::string name, bool ends_file)
      : source_(std::move(source)),
        codec_(codec),
        decoder_(codec.make_decoder()),
        name_(std::move(name)),
        ends_file_(ends_file) {}

  std::size_t read_some(std::span<char> out) override {
    out = out.first(std::min(out.size(), kGiB));
    for (;;) {
      if (between_members_ && !begin_member()) return 0;
      const std::string_view in = source_.next_block();
      const Decoder::Step step = decoder_->step(in, out);
      if (step.damage != nullptr) fail(fmt::format("damaged ({})", step.damage));
      source_.consume(step.consumed);
      between_members_ = step.member_ended;
      member_has_text_ |= step.produced != 0;
      if (step.produced != 0) return step.produced;
      if (in.empty() && !between_members_) fail("truncated");
    }
  }
  std::uint64_t stored_bytes_read() const override { return source_.source().stored_bytes_read(); }
  std::uint64_t window_bytes() const override {
    return decoder_->window_bytes() + source_.source().window_bytes();
  }

 private:
  /// Returns false at the end.
  bool begin_member() {
    // An empty block ends BGZF, so after any other it shows a cut, or a hole where blocks were.
    const bool must_go_on = is_in_bgzf_ && member_has_text_;
    if (must_go_on && source_.next_block().starts_with('\0'))
      fail("damaged (zeros in place of a BGZF block)");
    if (codec_.name == "gzip" || codec_.name == "bzip2") skip_padding();
    const std::string_view header = source_.peek(kBgzfHeaderBytes);
    if (header.empty()) {
      if (must_go_on && ends_file_) fail("truncated (it lacks the empty block that ends BGZF)");
      return false;
    }
    is_in_bgzf_ = is_bgzf_block(header);
    member_has_text_ = false;
    return true;
  }

  // Tape blocking pads a file with zeros, and `cat` leaves those between members.
  void skip_padding() {
    for (std::string_view block = source_.next_block(); block.starts_with('\0'); block = source_.next_block())
      source_.consume(std::min(block.find_first_not_of('\0'), block.size()));
  }

  [[noreturn]] void fail(std::string_view state) const {
    throw Error(ErrorKind::data, fmt::format("the {} stream is {}; fetch the file again", codec_.name, state),
                name_);
  }

  BufferedStream source_;
  const Codec& codec_;
  std::unique_ptr<Decoder> decoder_;
  std::string name_;
  bool ends_file_;
  bool between_members_ = true;
  bool is_in_bgzf_ = false;
  bool member_has_text_ = false;
};

const Codec* codec_of(BufferedStream& stream) {
  const std::string_view head = stream.peek(kCodecMagicBytes);
  const auto found =
      std::ranges::find_if(codecs(), [&](const Codec& codec) { return codec.recognises(head); });
  return found == codecs().end() ? nullptr : &*found;
}

}  // namespace

bool is_compressed(BufferedStream& stream) { return codec_of(stream) != nullptr; }

BufferedStream decode_layer(BufferedStream stream, const std::string& name, bool ends_file) {
  const Codec* codec = codec_of(stream);
  if (codec == nullptr) throw Error(ErrorKind::data, "the file has changed since it was divided", name);
  return BufferedStream(std::make_unique<DecodedStream>(std::move(stream), *codec, name, ends_file));
}

bool decompress(BufferedStream& stream, const std::string& name) {
  constexpr int kMostLayers = 4;  // web servers gzip what is already gzipped, but a file can also hold itself
  int layers = 0;
  for (; is_compressed(stream); ++layers) {
    if (layers == kMostLayers)
      throw Error(ErrorKind::data, "compressed more than 4 times over; unpack it first", name);
    stream = decode_layer(std::move(stream), name, true);
  }
  return layers > 0;
}

void refuse_codec_suffix(const std::string& name) {
  for (const Codec& codec : codecs()) {
    for (const std::string_view suffix : codec.suffixes) {
      if (!name.ends_with(suffix)) continue;
      throw Error(
          ErrorKind::data,
          fmt::format("the name ends in {} but the content is not {}; fetch the file again, or rename it "
                      "if it is plain text",
                      suffix, codec.name),
          name);
    }
  }
}

}  // namespace lmprep
