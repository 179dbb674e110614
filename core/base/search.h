#pragma once

#include <cstddef>
#include <cstdint>

namespace symship::inline base {

// Of `count` sorted keys, the index of the last that is not above `key`, or else 0. Unlike
// std::upper_bound it has no branch to mispredict, which is most of the cost of a short search.
template <typename KeyAt>
size_t last_at_or_before(size_t count, uint64_t key, KeyAt key_at) {
  size_t index = 0;
  while (count > 1) {
    const size_t half = count / 2;
    index += half & (size_t{0} - static_cast<size_t>(key_at(index + half) <= key));
    count -= half;
  }
  return index;
}

}  // namespace symship::inline base
