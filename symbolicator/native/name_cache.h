#pragma once

#include <algorithm>
#include <memory_resource>
#include <string>
#include <string_view>

#include "core/base/flat_map.h"

namespace symship::symbolicator {

// Keeps what was made of each of a table's names. A name is known by its address, so the table must
// outlive this.
class NameCache {
 public:
  // The result lives as long as the cache.
  template <typename Make>
  std::string_view get(std::string_view name, Make make) {
    if (const std::string_view* known = by_address_.find(name.data())) return *known;
    const std::string made = make(name);
    auto* kept = static_cast<char*>(texts_.allocate(std::max<size_t>(made.size(), 1), 1));
    size_ += made.size() + kBytesPerName;
    return *by_address_.try_emplace(name.data()).first = {kept, made.copy(kept, made.size())};
  }

  uint64_t memory_size() const { return size_; }

 private:
  static constexpr uint64_t kBytesPerName = 128;

  FlatMap<const char*, std::string_view> by_address_;
  std::pmr::monotonic_buffer_resource texts_;
  uint64_t size_ = 0;
};

}  // namespace symship::symbolicator
