#include "core/objects/relay.h"

#include <gtest/gtest.h>

#include <random>

#include "core/base/error.h"

namespace symship {
namespace {

constexpr size_t kRelayedSize = 24 << 20;

// In parts of all sizes, some of them empty.
void produce_counting_bytes(const ByteSink& sink) {
  ByteVector pattern(1 << 20);
  for (size_t i = 0; i < pattern.size(); ++i) pattern[i] = i % 251;
  std::mt19937 random(1);
  for (size_t done = 0; done < kRelayedSize;) {
    const size_t size = std::min<size_t>(kRelayedSize - done, random() % 4 * (random() % 200'000));
    sink(Bytes(pattern).subspan(done % 251, size));
    done += size;
  }
}

TEST(Relay, HandsOverEveryByteInOrder) {
  size_t done = 0;
  size_t wrong = 0;
  relay(produce_counting_bytes, [&](Bytes part) {
    for (const uint8_t byte : part) wrong += byte != done++ % 251 ? 1 : 0;
  });
  EXPECT_EQ(done, kRelayedSize);
  EXPECT_EQ(wrong, 0);
}

TEST(Relay, ThrowsWhatEitherSideThrows) {
  for (const size_t room : {size_t{0}, kRelayedSize / 2, kRelayedSize - 1}) {
    size_t done = 0;
    const auto fill = [&](Bytes part) {
      done += part.size();
      if (done > room) fail("the disk is full");
    };
    EXPECT_THROW(relay(produce_counting_bytes, fill), Error);
  }
  const auto end_badly = [](const ByteSink& sink) {
    produce_counting_bytes(sink);
    fail("the data is corrupt");
  };
  EXPECT_THROW(relay(end_badly, [](Bytes) {}), Error);
}

}  // namespace
}  // namespace symship
