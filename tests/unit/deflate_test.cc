#include "core/base/deflate.h"

#include <gtest/gtest.h>

#include <random>

#include "core/objects/inflate.h"

namespace symship {
namespace {

// Few kinds of byte give coded blocks, and all 256 give stored ones.
ByteVector random_content(std::mt19937& random, size_t size, unsigned kinds) {
  ByteVector content(size);
  for (uint8_t& byte : content) byte = random() % kinds;
  return content;
}

TEST(Deflate, ShardsThatWereCompressedApartJoinIntoOneStream) {
  std::mt19937 random(1);
  ByteVector content;
  ByteVector stream;
  const auto add = [&](const ByteVector& shard, int level, bool is_last) {
    const ByteVector compressed = compress_deflate(shard, level, is_last);
    content.insert(content.end(), shard.begin(), shard.end());
    stream.insert(stream.end(), compressed.begin(), compressed.end());
  };
  for (const size_t largest : {1, 40, 3000, 200000}) {
    for (unsigned i = 0; i < 24; ++i) {
      add(random_content(random, random() % largest, 1U << (i % 9)), i % 2 == 0 ? 1 : 3, false);
    }
  }
  // Most of a large shard is skipped in the search for its last block.
  for (unsigned i = 0; i < 18; ++i) {
    const size_t size = 800'000 + random() % 300'000;
    add(random_content(random, size, 1U << (i % 9)), i % 2 == 0 ? 1 : 3, false);
  }
  add({}, 1, true);

  // The same content as a gzip file lends its header and its trailer.
  const Blob whole = gzip(Blob(content));
  stream.insert(stream.begin(), whole.bytes().begin(), whole.bytes().begin() + 10);
  stream.insert(stream.end(), whole.bytes().end() - 8, whole.bytes().end());
  for (const Blob& file : {whole, Blob(stream)}) {
    ByteVector inflated;
    EXPECT_TRUE(unpack_gzip_file(
        file, [&](Bytes part) { inflated.insert(inflated.end(), part.begin(), part.end()); }));
    EXPECT_TRUE(inflated == content);
  }
}

}  // namespace
}  // namespace symship
