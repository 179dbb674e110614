#include "extractor/symbols/dwarf_code.h"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "core/base/checksum.h"
#include "core/base/error.h"
#include "core/base/parallel.h"
#include "extractor/symbols/unit_converter.h"

namespace symship::extractor {
namespace {

// How much of .debug_info each thread reads before the pages behind it are given back.
constexpr uint64_t kReleaseStep = 4 << 20;

class DwarfCodeReader {
 public:
  DwarfCodeReader(const dwarf::DebugInfo& info, const dwarf::SplitUnits& split_units,
                  const CodeMap& code, SourcePool& pool)
      : info_(info), split_units_(split_units), code_(code), pool_(pool) {}

  DwarfCode read() {
    result_.units.resize(info_.headers().size());
    result_.corrupt = info_.broken_headers();
    const std::vector<size_t> order = schedule();
    std::vector<uint32_t> crcs(order.size());
    parallel_for(order.size(), [&](size_t i) {
      // Taking its checksum also brings the unit into the processor's cache.
      const Blob part = part_with(order[i]);
      crcs[order[i]] = part.size() > kReleaseStep ? crc32_of(part) : crc32_of(part.bytes());
      std::unique_ptr<UnitConverter> converter = borrow_converter();
      read_unit(order[i], *converter);
      const std::lock_guard lock(mutex_);
      idle_.push_back(std::move(converter));
    });
    release();
    for (size_t unit = 0; unit < crcs.size(); ++unit) {
      result_.info_crc =
          join_crc32(result_.info_crc.value_or(0), crcs[unit], part_with(unit).size());
    }
    for (auto* list :
         {&result_.corrupt, &result_.with_bad_references, &result_.without_split_file}) {
      std::ranges::sort(*list, {}, &dwarf::BrokenUnit::offset);
    }
    return std::move(result_);
  }

 private:
  // In file order, except that a unit large enough to hold up the end goes first.
  std::vector<size_t> schedule() const {
    std::vector<size_t> order(info_.headers().size());
    std::iota(order.begin(), order.end(), 0);
    const uint64_t large = info_.sections().info.size() / (uint64_t{16} * job_count());
    std::ranges::stable_sort(order, std::greater(), [&](size_t unit) {
      return std::max(large, info_.headers()[unit].size());
    });
    return order;
  }

  // These parts of .debug_info leave out nothing, not even what lies between units.
  Blob part_with(size_t unit) const {
    const Blob& section = info_.sections().info;
    const uint64_t begin = unit == 0 ? 0 : info_.headers()[unit].offset;
    const bool is_last = unit + 1 == info_.headers().size();
    return section.slice(begin,
                         (is_last ? section.size() : info_.headers()[unit + 1].offset) - begin);
  }

  std::unique_ptr<UnitConverter> borrow_converter() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) {
      return std::make_unique<UnitConverter>(code_, pool_,
                                             [this](uint64_t size) { advance(size); });
    }
    std::unique_ptr<UnitConverter> converter = std::move(idle_.back());
    idle_.pop_back();
    return converter;
  }

  void advance(uint64_t size) {
    const uint64_t step = kReleaseStep * job_count();
    const uint64_t before = bytes_read_.fetch_add(size);
    if ((before + size) / step != before / step) release();
  }

  void release() const {
    info_.sections().release();
    if (info_.supplement() != nullptr) info_.supplement()->sections().release();
  }

  void read_unit(size_t index, UnitConverter& converter) {
    const dwarf::UnitHeader& header = info_.headers()[index];
    if (header.is_type_unit) return;
    try {
      const dwarf::Unit unit(info_, header);
      if (unit.root().kind == dwarf::EntryKind::partial_unit) return;
      if (unit.root().kind != dwarf::EntryKind::compile_unit) fail("it is no compilation unit");
      result_.units[index] = dwarf::SplitUnits::is_skeleton(unit) ? read_split(unit, converter)
                                                                  : converter.convert(unit, {});
      if (const std::string& cause = result_.units[index].bad_reference; !cause.empty()) {
        note(result_.with_bad_references, header, cause);
      }
    } catch (const Error& error) {
      note(result_.corrupt, header, error.what());
    }
  }

  UnitCode read_split(const dwarf::Unit& skeleton, UnitConverter& converter) {
    if (const dwarf::SplitUnit split = split_units_.find(skeleton); split.unit) {
      UnitCode code = converter.convert(*split.unit, {});
      split.owner->sections().release();
      return code;
    }
    UnitCode code = converter.convert(skeleton, {.inlines_missing = true});
    if (!code.pieces.empty()) {
      code.bad_reference.clear();
      note(result_.without_split_file, skeleton.header(),
           dwarf::SplitUnits::recorded_path(skeleton));
    }
    return code;
  }

  void note(std::vector<dwarf::BrokenUnit>& list, const dwarf::UnitHeader& header,
            std::string cause) {
    const std::lock_guard lock(mutex_);
    list.push_back({header.offset, header.size(), std::move(cause)});
  }

  const dwarf::DebugInfo& info_;
  const dwarf::SplitUnits& split_units_;
  const CodeMap& code_;
  SourcePool& pool_;
  std::atomic<uint64_t> bytes_read_ = 0;
  std::mutex mutex_;
  std::vector<std::unique_ptr<UnitConverter>> idle_;
  DwarfCode result_;
};

}  // namespace

DwarfCode read_dwarf_code(const dwarf::DebugInfo& info, const dwarf::SplitUnits& split_units,
                          const CodeMap& code, SourcePool& pool) {
  return DwarfCodeReader(info, split_units, code, pool).read();
}

}  // namespace symship::extractor
