#include "core/objects/inflate.h"

#include <isa-l/igzip_lib.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include "core/base/error.h"

namespace symship::inline objects {
namespace {

constexpr size_t kBufferSize = 256 << 10;

// Feeds ISA-L, zlib or liblzma, whose streams have the same fields. `step` returns true at the end,
// and so does this if it got there.
template <typename Stream, typename Step>
bool pump(Stream& stream, const Blob& input, const ByteSink& sink, Step step) {
  ByteVector buffer(kBufferSize);
  bool ended = false;
  input.stream_to([&](Bytes part) {
    stream.next_in = const_cast<uint8_t*>(part.data());
    stream.avail_in = part.size();
    while (!ended && (stream.avail_in != 0 || stream.avail_out == 0)) {
      stream.next_out = buffer.data();
      stream.avail_out = buffer.size();
      ended = step();
      sink(Bytes(buffer).first(buffer.size() - stream.avail_out));
    }
  });
  return ended;
}

void require_whole(bool is_whole) {
  if (!is_whole) fail("the compressed data is truncated");
}

bool unpack_xz(const Blob& input, const ByteSink& sink, uint32_t flags) {
  constexpr uint64_t kMemoryLimit = 256 << 20;
  lzma_stream stream = LZMA_STREAM_INIT;
  if (lzma_stream_decoder(&stream, kMemoryLimit, flags) != LZMA_OK) throw std::bad_alloc();
  const std::unique_ptr<lzma_stream, decltype(&lzma_end)> end(&stream, lzma_end);
  const bool ended = pump(stream, input, sink, [&] {
    const lzma_ret status = lzma_code(&stream, LZMA_RUN);
    if (status != LZMA_OK && status != LZMA_STREAM_END) fail("corrupt xz data");
    return status == LZMA_STREAM_END;
  });
  stream.avail_out = 0;
  return ended || lzma_code(&stream, LZMA_FINISH) == LZMA_STREAM_END;
}

}  // namespace

// ISA-L is over twice as fast as zlib. So is libdeflate, but it needs the whole result in memory.
void inflate_zlib(const Blob& input, const ByteSink& sink) {
  const auto state = std::make_unique<inflate_state>();
  isal_inflate_init(state.get());
  state->crc_flag = ISAL_ZLIB;
  require_whole(pump(*state, input, sink, [&] {
    if (isal_inflate(state.get()) != ISAL_DECOMP_OK) fail("corrupt zlib data");
    return state->block_state == ISAL_BLOCK_FINISH;
  }));
}

void inflate_xz(const Blob& input, const ByteSink& sink) {
  require_whole(unpack_xz(input, sink, 0));
}

void inflate_zstd(const Blob& input, const ByteSink& sink) {
  require_whole(unpack_zstd_file(input, sink));
}

bool unpack_gzip_file(const Blob& input, const ByteSink& sink) {
  constexpr int kGzipWindowBits = 16 + MAX_WBITS;
  z_stream stream{};
  if (inflateInit2(&stream, kGzipWindowBits) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> end(&stream, inflateEnd);
  bool is_between_parts = false;
  pump(stream, input, sink, [&] {
    // As gzip does, this ignores padding after the last part.
    if (is_between_parts && stream.avail_in == 0) return false;
    if (is_between_parts && *stream.next_in != 0x1f) return true;
    const int status = inflate(&stream, Z_NO_FLUSH);
    is_between_parts = status == Z_STREAM_END;
    if (!is_between_parts && status != Z_OK && status != Z_BUF_ERROR) fail("corrupt gzip data");
    if (is_between_parts) inflateReset(&stream);
    return false;
  });
  return is_between_parts;
}

bool unpack_xz_file(const Blob& input, const ByteSink& sink) {
  return unpack_xz(input, sink, LZMA_CONCATENATED);
}

bool unpack_zstd_file(const Blob& input, const ByteSink& sink) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  ByteVector buffer(kBufferSize);
  size_t unfinished = 0;
  input.stream_to([&](Bytes part) {
    // zstd holds back a frame's last input byte until it has handed out all of the frame.
    for (ZSTD_inBuffer in{part.data(), part.size(), 0}; in.pos < in.size;) {
      ZSTD_outBuffer out{buffer.data(), buffer.size(), 0};
      unfinished = ZSTD_decompressStream(context.get(), &out, &in);
      if (ZSTD_isError(unfinished) != 0) {
        fail("corrupt zstd data: {}", ZSTD_getErrorName(unfinished));
      }
      sink(Bytes(buffer).first(out.pos));
    }
  });
  return unfinished == 0;
}

}  // namespace symship::inline objects
