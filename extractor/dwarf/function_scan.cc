#include "extractor/dwarf/function_scan.h"

#include <deque>

#include "base/error.h"
#include "extractor/dwarf/range_lists.h"

namespace symship::dwarf {
namespace {

constexpr size_t kMaxNesting = 4096;

uint32_t narrowed(uint64_t number) {
  return std::min<uint64_t>(number, UINT32_MAX);
}

class FunctionScanner {
 public:
  FunctionScanner(const Unit& unit, FunctionVisitor& visitor)
      : unit_(unit),
        info_(unit.sections().info.bytes()),
        abbreviations_(unit.abbreviations()),
        visitor_(visitor),
        is_gcc_(unit.string_or_empty(unit.root(), Attribute::producer).starts_with("GNU C")) {}

  void scan() {
    ByteReader reader = unit_.reader_at(unit_.root().offset);
    uint64_t depth = 0;
    do {
      const uint64_t offset = reader.offset();
      read_ahead(offset);
      const uint64_t code = reader.uleb();
      if (code == 0) {
        if (--depth == open_.back().depth) close();
        continue;
      }
      const Abbreviation& abbreviation = abbreviations_.find(code);
      if (is_scope(abbreviation)) {
        reader.seek(open(abbreviation, offset, reader.offset(), depth));
      } else {
        abbreviations_.skip(abbreviation, reader);
        if (abbreviation.ends_in_sibling && abbreviation.has_children &&
            is_codeless(abbreviation)) {
          unit_.jump_to_sibling(reader);
          continue;
        }
      }
      depth += abbreviation.has_children ? 1 : 0;
    } while (depth > 0 && !reader.at_end());
    if (open_.size() > 1) fail("it ends inside a function");
    while (!reader.at_end()) {
      if (reader.u8() != 0) fail("its entries end before it does");
    }
  }

 private:
  // A subprogram or inlined call whose children are being read.
  struct Scope {
    uint64_t depth;
    Function* function;  // null if the code is not wanted
    uint32_t call;
    bool is_outermost;
  };

  // Jumps to siblings hide from the processor that the unit is read in order.
  void read_ahead([[maybe_unused]] uint64_t offset) const {
#ifdef __GNUC__
    constexpr uint64_t kDistance = 2048;
    constexpr uint64_t kCacheLine = 64;
    if (offset + kDistance + kCacheLine >= info_.size()) return;
    __builtin_prefetch(&info_[offset + kDistance]);
    __builtin_prefetch(&info_[offset + kDistance + kCacheLine]);
#endif
  }

  bool is_scope(const Abbreviation& abbreviation) const {
    if (abbreviation.kind == EntryKind::inlined_call) return open_.back().function != nullptr;
    if (abbreviation.kind != EntryKind::subprogram) return false;
    return abbreviation.has_code() || (abbreviation.has_children && !is_declaration(abbreviation));
  }

  static bool is_declaration(const Abbreviation& abbreviation) {
    return (abbreviation.attributes & bit_of(Attribute::declaration)) != 0;
  }

  // GCC defines methods outside their class, unless the class is local to a function.
  bool is_codeless(const Abbreviation& abbreviation) const {
    if (abbreviation.kind == EntryKind::codeless) return true;
    if (!is_gcc_ || open_.size() > 1) return false;
    return abbreviation.kind == EntryKind::record || abbreviation.kind == EntryKind::subprogram;
  }

  // Returns the offset after the entry's attributes.
  uint64_t open(const Abbreviation& abbreviation, uint64_t offset, uint64_t attributes,
                uint64_t depth) {
    if (open_.size() > kMaxNesting) fail("its functions nest more than {} deep", kMaxNesting);
    ByteReader reader = unit_.reader_at(attributes);
    entry_.offset = offset;
    abbreviations_.read(abbreviation, reader, entry_);
    if (abbreviation.kind == EntryKind::inlined_call) {
      open_.push_back({depth, open_.back().function, add_call(), false});
    } else {
      open_.push_back({depth, abbreviation.has_code() ? start_function() : nullptr, 0, true});
    }
    if (!abbreviation.has_children) close();
    return reader.offset();
  }

  void close() {
    const Scope scope = open_.back();
    open_.pop_back();
    if (scope.function == nullptr || !scope.is_outermost) return;
    visitor_.visit(*scope.function);
    --open_functions_;
  }

  Function* start_function() {
    if (functions_.size() == open_functions_) functions_.emplace_back();
    Function& function = functions_[open_functions_];
    function.entry = entry_;
    function.ranges.clear();
    function.calls.clear();
    function.inlined_ranges.clear();
    append_ranges(unit_, entry_, function.ranges);
    if (!visitor_.select(function)) return nullptr;
    ++open_functions_;
    return &function;
  }

  uint32_t add_call() {
    Function& function = *open_.back().function;
    const Value itself{entry_.offset, Meaning::section_reference};
    function.calls.push_back({entry_.has(Attribute::origin) ? entry_[Attribute::origin] : itself,
                              open_.back().call,
                              narrowed(entry_.number_or(Attribute::call_file, Function::kNoFile)),
                              narrowed(entry_.number_or(Attribute::call_line, 0))});
    const auto call = static_cast<uint32_t>(function.calls.size());
    ranges_.clear();
    append_ranges(unit_, entry_, ranges_);
    for (const AddressRange& range : ranges_) function.inlined_ranges.push_back({range, call});
    return call;
  }

  const Unit& unit_;
  Bytes info_;
  const Abbreviations& abbreviations_;
  FunctionVisitor& visitor_;
  bool is_gcc_;
  std::vector<Scope> open_{{UINT64_MAX, nullptr, 0, false}};
  std::deque<Function> functions_;  // reused
  size_t open_functions_ = 0;
  Entry entry_;
  std::vector<AddressRange> ranges_;
};

}  // namespace

void scan_functions(const Unit& unit, FunctionVisitor& visitor) {
  FunctionScanner(unit, visitor).scan();
}

}  // namespace symship::dwarf
