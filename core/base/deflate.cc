#include "core/base/deflate.h"

#include <isa-l/igzip_lib.h>
#include <libdeflate.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <memory>
#include <new>

#include "core/base/byte_writer.h"
#include "core/base/checksum.h"
#include "core/base/error.h"
#include "core/base/parallel.h"

namespace symship::inline base {
namespace {

[[noreturn]] void fail_to_inflate() {
  fail("cannot compress: the result does not inflate");
}

struct BlockBits {
  uint64_t begin = 0;
  uint64_t end = 0;
};

struct BlockStart {
  uint64_t bit = 0;
  uint64_t content_before = 0;
};

// The start of one of the last few blocks. ISA-L gets there over twice as fast as zlib, but stops
// only after a block that it takes for the last.
BlockStart skip_to_last_blocks(ByteVector& data, uint64_t content_size, ByteVector& discarded) {
  // libdeflate's blocks hold little over 300 KB, and ISA-L reads 64 KiB ahead.
  constexpr uint64_t kTailSize = 400'000;
  if (content_size < 2 * kTailSize) return {};
  const auto state = std::make_unique<inflate_state>();
  isal_inflate_init(state.get());
  state->next_in = data.data();
  state->avail_in = data.size();
  const auto inflate_up_to = [&](uint64_t size) {
    state->next_out = discarded.data();
    state->avail_out = std::min<uint64_t>(size, discarded.size());
    if (isal_inflate(state.get()) != ISAL_DECOMP_OK) fail_to_inflate();
  };
  const uint64_t stop = content_size - kTailSize;
  while (state->total_out < stop) inflate_up_to(stop - state->total_out);
  state->bfinal = 1;
  while (state->block_state != ISAL_BLOCK_FINISH) inflate_up_to(discarded.size());
  if (state->total_out == content_size) return {};  // it was between two blocks, or in the last
  return {(data.size() - state->avail_in) * 8 - state->read_in_length, state->total_out};
}

// Only inflating shows where a block lies.
BlockBits find_last_block(ByteVector& data, uint64_t content_size) {
  constexpr int kUnusedBits = 7;
  constexpr int kInLastBlock = 64;
  constexpr int kAtEndOfBlock = 128;
  ByteVector discarded(256 << 10);
  const BlockStart start = skip_to_last_blocks(data, content_size, discarded);
  const uint64_t first_byte = start.bit / 8;
  z_stream stream{.next_in = data.data() + first_byte + 1,
                  .avail_in = static_cast<uInt>(data.size() - first_byte - 1)};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> end(&stream, inflateEnd);
  const int used_bits = static_cast<int>(start.bit % 8);
  inflatePrime(&stream, 8 - used_bits, data[first_byte] >> used_bits);
  // Any bytes will do for the content that was skipped.
  inflateSetDictionary(&stream, discarded.data(), 1U << MAX_WBITS);
  for (BlockBits block{.end = start.bit};;) {
    stream.next_out = discarded.data();
    stream.avail_out = discarded.size();
    if (inflate(&stream, Z_BLOCK) != Z_OK) fail_to_inflate();
    if ((stream.data_type & kAtEndOfBlock) == 0) continue;
    block = {block.end, (data.size() - stream.avail_in) * 8 - (stream.data_type & kUnusedBits)};
    if ((stream.data_type & kInLastBlock) == 0) continue;
    if (stream.avail_in != 0 || start.content_before + stream.total_out != content_size) {
      fail_to_inflate();
    }
    return block;
  }
}

// libdeflate can only finish a stream. So the last block's first bit, which marks it as the last,
// is cleared, and an empty stored block brings the data to a byte boundary.
void leave_open(ByteVector& data, uint64_t content_size) {
  constexpr uint64_t kBlockHeaderBits = 3;
  const BlockBits last = find_last_block(data, content_size);
  data[last.begin / 8] &= ~(1U << (last.begin % 8));
  data.resize(align_up(last.end + kBlockHeaderBits, 8) / 8);
  data[last.end / 8] &= (1U << (last.end % 8)) - 1;
  data.insert(data.end(), {0, 0, 0xff, 0xff});
}

}  // namespace

ByteVector compress_deflate(Bytes input, int level, bool is_last) {
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(level), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  ByteVector output(libdeflate_deflate_compress_bound(compressor.get(), input.size()));
  output.resize(libdeflate_deflate_compress(compressor.get(), input.data(), input.size(),
                                            output.data(), output.size()));
  if (!is_last) leave_open(output, input.size());
  return output;
}

uint32_t deflate_stream(const Blob& content, const ByteSink& sink) {
  constexpr int kLevel = 3;
  constexpr uint64_t kShardSize = 1 << 20;
  const size_t count = std::max<uint64_t>(1, align_up(content.size(), kShardSize) / kShardSize);
  const auto shard = [&](size_t i) {
    return content.bytes().subspan(i * kShardSize,
                                   std::min(kShardSize, content.size() - i * kShardSize));
  };
  uint32_t crc = 0;
  parallel_in_order(
      count, [&](size_t i) { return compress_deflate(shard(i), kLevel, i + 1 == count); },
      [&](size_t i, Bytes compressed) {
        crc = crc32_of(shard(i), crc);
        content.release(shard(i));
        sink(compressed);
      });
  return crc;
}

Blob gzip(const Blob& content) {
  return Blob::spill([&](const ByteSink& sink) {
    // Magic, the deflate method, no flags, no time, no hints, an unknown system.
    sink(std::array<uint8_t, 10>{0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff});
    ByteWriter trailer;
    trailer.u32(deflate_stream(content, sink));
    trailer.u32(static_cast<uint32_t>(content.size()));
    sink(trailer.view());
  });
}

}  // namespace symship::inline base
