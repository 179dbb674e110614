#include "core/objects/section.h"

#include "core/base/byte_reader.h"
#include "core/base/error.h"
#include "core/objects/inflate.h"
#include "core/objects/relay.h"

namespace symship::inline objects {
namespace {

// Larger sections go to a temporary file, whose pages can be released as they are read.
constexpr uint64_t kMaxHeapSize = 4 << 20;

void inflate_section(const Section& section, const ByteSink& sink) {
  uint64_t total = 0;
  const auto inflate = section.compression == Compression::zlib ? inflate_zlib : inflate_zstd;
  inflate(section.stored, [&](Bytes part) {
    total += part.size();
    if (total > section.size) fail("it holds more than the {} bytes it declares", section.size);
    sink(part);
  });
  if (total < section.size) fail("it holds less than the {} bytes it declares", section.size);
}

}  // namespace

void Section::read_gnu_compression_header() {
  name.erase(1, 1);
  if (!as_text(stored.bytes()).starts_with("ZLIB")) return;
  ByteReader reader(stored.bytes(), 4);
  size = 0;
  for (const uint8_t byte : reader.bytes(8)) size = size << 8 | byte;
  compression = Compression::zlib;
  stored = stored.slice(reader.offset(), reader.remaining());
}

const Blob& Section::content() const {
  if (compression == Compression::none) return stored;
  const std::lock_guard lock(inflated_->mutex);
  if (inflated_->content) return *inflated_->content;
  return inflated_->content.emplace(with_context("cannot decompress " + name, [&] {
    if (size > kMaxInflatedSize) {
      fail("it declares {}; the limit is {} GiB", readable_size(size), kMaxInflatedSize >> 30);
    }
    if (size > kMaxHeapSize) {
      return Blob::spill([&](const ByteSink& file) {
        relay([&](const ByteSink& sink) { inflate_section(*this, sink); }, file);
      });
    }
    ByteVector bytes;
    bytes.reserve(size);
    inflate_section(*this,
                    [&](Bytes part) { bytes.insert(bytes.end(), part.begin(), part.end()); });
    return Blob(std::move(bytes));
  }));
}

}  // namespace symship::inline objects
