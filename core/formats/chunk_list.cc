#include "core/formats/chunk_list.h"

#include "core/base/compression.h"
#include "core/base/error.h"
#include "core/base/search.h"

namespace symship::inline formats {
namespace {

constexpr size_t kEntrySize = 16;

}  // namespace

CompressedChunk compress_chunk(KeyRange keys, std::span<const ByteWriter> columns, int level) {
  ByteWriter header;
  header.u64(keys.begin);
  header.u64(keys.end);
  for (const ByteWriter& column : columns) header.uleb(column.size());
  std::vector<Bytes> parts{header.view()};
  for (const ByteWriter& column : columns) parts.push_back(column.view());
  return {keys, compress_frame(parts, level)};
}

ByteVector write_chunk_list(std::span<const CompressedChunk> chunks) {
  ByteWriter out;
  out.u64(chunks.size());
  uint64_t offset = out.size() + (chunks.size() + 1) * kEntrySize;
  for (const CompressedChunk& chunk : chunks) {
    out.u64(chunk.keys.begin);
    out.u64(offset);
    offset += chunk.frame.size();
  }
  out.u64(chunks.empty() ? 0 : chunks.back().keys.end);
  out.u64(offset);
  for (const CompressedChunk& chunk : chunks) out.bytes(chunk.frame);
  return out.take();
}

ChunkList::ChunkList(Bytes section, size_t column_count)
    : section_(section), column_count_(column_count), count_(ByteReader(section).u64()) {
  if (count_ >= section.size() / kEntrySize) fail("a directory is larger than its section");
  directory_ = slice(section, sizeof(uint64_t), (count_ + 1) * kEntrySize);
  if (ByteReader(directory_, count_ * kEntrySize + sizeof(uint64_t)).u64() != section.size()) {
    fail("a directory does not end where its section does");
  }
}

size_t ChunkList::nearest(uint64_t key) const {
  return last_at_or_before(count_, key,
                           [&](size_t i) { return ByteReader(directory_, i * kEntrySize).u64(); });
}

Chunk ChunkList::read(size_t index) const {
  ByteReader entry(directory_, index * kEntrySize);
  Chunk chunk;
  chunk.keys.begin = entry.u64();
  const uint64_t offset = entry.u64();
  chunk.keys.end = entry.u64();
  chunk.content = decompress_frame(slice(section_, offset, entry.u64() - offset), kMaxChunkSize);

  ByteReader reader(chunk.content);
  if (reader.read<KeyRange>() != chunk.keys) fail("a directory does not match its chunks");
  std::vector<uint64_t> sizes(column_count_);
  for (uint64_t& size : sizes) size = reader.uleb();
  for (const uint64_t size : sizes) chunk.columns.emplace_back(reader.bytes(size));
  return chunk;
}

}  // namespace symship::inline formats
