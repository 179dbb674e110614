#pragma once

#include <span>

#include "base/bytes.h"

namespace symship {

// One zstd frame, with its content size and checksum, holding `parts` end to end. Each part
// starts a new block and so gets entropy tables of its own.
ByteVector compress_frame(std::span<const Bytes> parts, int level);

inline ByteVector compress_frame(Bytes content, int level) {
  return compress_frame({&content, 1}, level);
}

// Throws if `frame` is damaged or holds more than `size_limit` bytes.
ByteVector decompress_frame(Bytes frame, uint64_t size_limit);

}  // namespace symship
