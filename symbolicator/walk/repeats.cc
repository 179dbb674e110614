#include "symbolicator/walk/repeats.h"

#include <algorithm>

namespace symship {

Repeat leading_repeat(std::span<const WalkedFrame> frames) {
  constexpr size_t kMaxLength = 64;
  constexpr size_t kMinCount = 4;
  constexpr size_t kMinFrames = 16;
  for (size_t length = 1; length <= std::min(kMaxLength, frames.size() / kMinCount); ++length) {
    const auto end = std::ranges::mismatch(frames.subspan(length), frames).in1;
    const size_t count = (end - frames.begin()) / length;
    if (count >= kMinCount && count * length >= kMinFrames) return {length, count};
  }
  return {};
}

}  // namespace symship
