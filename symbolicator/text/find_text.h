#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace symship::symbolicator {

// The same as text.find(part). Each line of a log is searched for dozens of short marks, and the
// standard search makes two library calls wherever it meets a mark's first letter.
inline size_t find_text(std::string_view text, std::string_view part) {
  using Block = uint8_t __attribute__((vector_size(16)));
  if (part.empty()) return 0;
  if (text.size() < part.size()) return std::string_view::npos;
  const size_t places = text.size() - part.size() + 1;
  if (places < sizeof(Block)) {
    for (size_t i = 0; i < places; ++i) {
      if (text[i] == part.front() && text.substr(i).starts_with(part)) return i;
    }
    return std::string_view::npos;
  }
  const auto equal_from = [&](size_t start, char wanted) {
    Block block;
    std::memcpy(&block, &text[start], sizeof(block));
    return block == static_cast<uint8_t>(wanted);
  };
  for (size_t next = 0; next < places; next += sizeof(Block)) {
    // The last block overlaps the one before it.
    const size_t start = std::min(next, places - sizeof(Block));
    const auto fits =
        equal_from(start, part.front()) & equal_from(start + part.size() - 1, part.back());
    const auto halves = std::bit_cast<std::array<uint64_t, 2>>(fits);
    if ((halves[0] | halves[1]) == 0) continue;
    for (size_t half = 0; half < halves.size(); ++half) {
      for (uint64_t bits = halves[half] & 0x0101010101010101; bits != 0; bits &= bits - 1) {
        const size_t place = start + 8 * half + std::countr_zero(bits) / 8;
        if (text.substr(place).starts_with(part)) return place;
      }
    }
  }
  return std::string_view::npos;
}

}  // namespace symship::symbolicator
