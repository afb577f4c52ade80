#include "io/compression/codecs.hpp"

#include <bzlib.h>
#include <isa-l/igzip_lib.h>
#include <lzma.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <new>

#include "base/bytes.hpp"

namespace lmprep {
namespace {

using namespace std::string_view_literals;

// The C libraries take their input through pointers that are not const.
template <class Byte>
Byte* as_c_bytes(const char* bytes) {
  return reinterpret_cast<Byte*>(const_cast<char*>(bytes));
}

template <class Stream>
void aim(Stream& stream, std::string_view in, std::span<char> out) {
  using Byte = std::remove_pointer_t<decltype(stream.next_out)>;
  stream.next_in = as_c_bytes<Byte>(in.data());
  stream.avail_in = static_cast<std::uint32_t>(in.size());
  stream.next_out = as_c_bytes<Byte>(out.data());
  stream.avail_out = static_cast<std::uint32_t>(out.size());
}

/// With ISA-L, which decodes about twice as fast as zlib.
class GzipDecoder : public Decoder {
 public:
  GzipDecoder() { isal_inflate_init(&state_); }

  Step step(std::string_view in, std::span<char> out) override {
    if (in_header_) return read_header(in);
    aim(state_, in, out);
    const int code = isal_inflate(&state_);
    Step step{in.size() - state_.avail_in, out.size() - state_.avail_out};
    if (code != ISAL_DECOMP_OK)
      step.damage = code == ISAL_INCORRECT_CHECKSUM ? "wrong checksum" : "invalid data";
    step.member_ended = state_.block_state == ISAL_BLOCK_FINISH;
    if (step.member_ended) {
      isal_inflate_reset(&state_);
      in_header_ = true;
    }
    return step;
  }
  std::uint64_t window_bytes() const override { return sizeof state_; }

 private:
  // isal_inflate can read the header too, but forgets its flags when it arrives in two parts.
  Step read_header(std::string_view in) {
    if (state_.block_state == ISAL_BLOCK_NEW_HDR && state_.tmp_in_size == 0) isal_gzip_header_init(&header_);
    aim(state_, in, {});
    const int code = isal_read_gzip_header(&state_, &header_);
    Step step{in.size() - state_.avail_in};
    if (code != ISAL_DECOMP_OK && code != ISAL_END_INPUT) step.damage = "invalid header";
    if (code == ISAL_DECOMP_OK) {
      state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
      in_header_ = false;
    }
    return step;
  }

  inflate_state state_{};
  isal_gzip_header header_{};
  bool in_header_ = true;
};

class ZstdDecoder : public Decoder {
 public:
  ZstdDecoder() {
    if (!stream_) throw std::bad_alloc();
    // The default refuses the windows of `zstd --long=31`.
    ZSTD_DCtx_setParameter(stream_.get(), ZSTD_d_windowLogMax,
                           ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
  }

  Step step(std::string_view in, std::span<char> out) override {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const std::size_t code = ZSTD_decompressStream(stream_.get(), &to, &from);
    if (ZSTD_getErrorCode(code) == ZSTD_error_memory_allocation) throw std::bad_alloc();
    return {from.pos, to.pos, code == 0, ZSTD_isError(code) != 0 ? ZSTD_getErrorName(code) : nullptr};
  }
  std::uint64_t window_bytes() const override { return ZSTD_sizeof_DStream(stream_.get()); }

 private:
  std::unique_ptr<ZSTD_DStream, std::size_t (*)(ZSTD_DStream*)> stream_{ZSTD_createDStream(),
                                                                        ZSTD_freeDStream};
};

class XzDecoder : public Decoder {
 public:
  XzDecoder() {
    const std::uint32_t flags = LZMA_CONCATENATED | LZMA_TELL_UNSUPPORTED_CHECK;
    if (lzma_stream_decoder(&stream_, UINT64_MAX, flags) != LZMA_OK) throw std::bad_alloc();
  }
  ~XzDecoder() override { lzma_end(&stream_); }

  Step step(std::string_view in, std::span<char> out) override {
    aim(stream_, in, out);
    const lzma_ret code = lzma_code(&stream_, in.empty() ? LZMA_FINISH : LZMA_RUN);
    if (code == LZMA_MEM_ERROR) throw std::bad_alloc();
    const bool sound = code == LZMA_OK || code == LZMA_STREAM_END || code == LZMA_BUF_ERROR;
    return {in.size() - stream_.avail_in, out.size() - stream_.avail_out, code == LZMA_STREAM_END,
            sound ? nullptr : "invalid data or wrong checksum"};
  }
  std::uint64_t window_bytes() const override { return lzma_memusage(&stream_); }

 private:
  lzma_stream stream_ = LZMA_STREAM_INIT;
};

class Bzip2Decoder : public Decoder {
 public:
  Bzip2Decoder() { start(); }
  ~Bzip2Decoder() override { BZ2_bzDecompressEnd(&stream_); }

  Step step(std::string_view in, std::span<char> out) override {
    aim(stream_, in, out);
    const int code = BZ2_bzDecompress(&stream_);
    if (code == BZ_MEM_ERROR) throw std::bad_alloc();
    const Step step{in.size() - stream_.avail_in, out.size() - stream_.avail_out, code == BZ_STREAM_END,
                    code < 0 ? "invalid data or wrong checksum" : nullptr};
    if (step.member_ended) {
      BZ2_bzDecompressEnd(&stream_);
      start();
    }
    return step;
  }
  std::uint64_t window_bytes() const override { return 4 * kMiB; }

 private:
  void start() {
    if (BZ2_bzDecompressInit(&stream_, 0, 0) != BZ_OK) throw std::bad_alloc();
  }

  bz_stream stream_{};
};

bool is_gzip(std::string_view head) { return head.starts_with("\x1F\x8B"); }

bool is_xz(std::string_view head) { return head.starts_with("\xFD\x37zXZ"); }

bool is_zstd(std::string_view head) {
  if (head.size() < 4) return false;
  const auto magic = load<std::uint32_t>(head.data());
  return magic == ZSTD_MAGICNUMBER || (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

// Text may begin with "BZh" too, so the magic of a first block, or of an empty stream, must follow.
bool is_bzip2(std::string_view head) {
  if (head.size() < kCodecMagicBytes || !head.starts_with("BZh") || head[3] < '1' || head[3] > '9')
    return false;
  return head.substr(4).starts_with("1AY&SY") || head.substr(4).starts_with("\x17\x72\x45\x38\x50\x90");
}

template <class Kind>
std::unique_ptr<Decoder> make() {
  return std::make_unique<Kind>();
}

constexpr std::array<Codec, 4> kCodecs = {{
    {"zstd", {".zst"sv, ".zstd"sv}, is_zstd, make<ZstdDecoder>},
    {"gzip", {".gz"sv, ".gzip"sv}, is_gzip, make<GzipDecoder>},
    {"xz", {".xz"sv, ".txz"sv}, is_xz, make<XzDecoder>},
    {"bzip2", {".bz2"sv, ".bzip2"sv}, is_bzip2, make<Bzip2Decoder>},
}};

}  // namespace

std::span<const Codec> codecs() { return kCodecs; }

bool is_bgzf_block(std::string_view header) {
  return header.size() >= kBgzfHeaderBytes && header.starts_with(kBgzfMagic) &&
         header.substr(10, 6) == "\6\0BC\2\0"sv;
}

}  // namespace lmprep
