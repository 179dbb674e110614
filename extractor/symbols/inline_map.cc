#include "extractor/symbols/inline_map.h"

#include <algorithm>

namespace symship {

using dwarf::InlinedRange;

void InlineMap::load(std::vector<InlinedRange>& ranges) {
  changes_.assign(1, {0, 0});
  std::ranges::sort(ranges, {}, [](const InlinedRange& each) { return each.range.begin; });
  for (const InlinedRange& range : ranges) {
    close_before(range.range.begin);
    if (open_.empty() || range.call > open_.front().call) change(range.range.begin, range.call);
    open_.push_back(range);
    std::ranges::push_heap(open_, {}, &InlinedRange::call);
  }
  close_before(UINT64_MAX);
  changes_.push_back({UINT64_MAX, 0});
}

void InlineMap::close_before(uint64_t address) {
  while (!open_.empty() && open_.front().range.end <= address) {
    const uint64_t end = open_.front().range.end;
    do {
      std::ranges::pop_heap(open_, {}, &InlinedRange::call);
      open_.pop_back();
    } while (!open_.empty() && open_.front().range.end <= end);
    change(end, open_.empty() ? 0 : open_.front().call);
  }
}

void InlineMap::change(uint64_t address, uint32_t call) {
  if (changes_.back().address == address) {
    changes_.back().call = call;
  } else {
    changes_.push_back({address, call});
  }
}

std::span<const InlineMap::Change> InlineMap::from(uint64_t address) const {
  return {std::ranges::upper_bound(changes_, address, {}, &Change::address) - 1, changes_.end()};
}

}  // namespace symship
