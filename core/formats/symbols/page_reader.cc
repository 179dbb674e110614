#include "core/formats/symbols/page_reader.h"

#include <memory_resource>

#include "core/base/error.h"

namespace symship::inline formats {
namespace {

using namespace symbol_layout;

[[noreturn]] void fail_page() {
  fail("a page refers to something that it does not hold");
}

class PageReader {
 public:
  explicit PageReader(Chunk& chunk) {
    page_.range = chunk.keys;
    std::ranges::copy(chunk.columns, columns_.begin());
  }

  SymbolPage read() {
    const uint64_t shift = columns_[kExtras].uleb();
    if (shift > 2) fail_page();
    next_function_ = columns_[kExtras].uleb();
    page_.rows.reserve(columns_[kSizes].remaining() + 1);
    page_.scopes.reserve(columns_[kSites].remaining() + columns_[kCallees].remaining());
    visits_.reserve(page_.scopes.capacity());

    uint64_t offset = 0;
    while (!columns_[kOperations].at_end()) {
      const unsigned operation = columns_[kOperations].u8();
      if (operation == kPlainFunction || operation == kDetailedFunction) {
        start_function(page_.range.begin + offset,
                       operation == kDetailedFunction ? columns_[kExtras].uleb() : 0);
        continue;
      }
      page_.rows.push_back(read_row(operation, offset));
      const uint64_t size = columns_[kSizes].uleb();
      offset += size << shift;
      if ((size | offset) > UINT32_MAX || size == 0) fail_page();
    }
    if (page_.range.empty() || offset > page_.range.size()) fail_page();
    page_.rows.push_back({static_cast<uint32_t>(offset), SymbolPage::kNoScope, {}});
    return std::move(page_);
  }

 private:
  struct Site {
    uint32_t function;  // an index in functions_
    RelativePosition call;
  };

  struct Function {
    uint32_t number;
    std::pmr::vector<Site> sites;
  };

  // The state of the page's scope of the same index.
  struct Visit {
    uint32_t function = 0;  // an index in functions_
    uint32_t next_site = 0;
    RelativePosition position;
  };

  SymbolPage::Row read_row(unsigned operation, uint32_t offset) {
    if (operation == kGap) return {offset, SymbolPage::kNoScope, {}};
    if (operation == kPadding) {
      if (page_.rows.empty() || page_.rows.back().scope >= SymbolPage::kPaddingScope) fail_page();
      return {offset, SymbolPage::kPaddingScope, {}};
    }
    if (visits_.empty()) fail_page();
    if (operation != kFirstMove) move(operation - kFirstMove);
    return {offset, current_, read_position(visits_[current_], columns_[kLines])};
  }

  void start_function(uint64_t address, uint64_t detail) {
    add_scope(SymbolPage::kNoScope, {read_callee(), {}});
    page_.roots.push_back({current_,
                           address - (detail >> kStartShift),
                           {(detail & kFoldedBit) != 0, (detail & kInlinesMissingBit) != 0}});
    recent_.clear();
  }

  void move(unsigned code) {
    const unsigned from = code / kEnterCodes;
    const uint32_t left = current_;
    if (from >= kAncestors) {
      current_ = recent_[from - kAncestors];
      if (current_ == RecentScopes::kNone) fail_page();
      recent_.push(left, from - kAncestors);
    } else if (from != 0) {
      for (uint64_t steps = from + (from == kAncestors - 1 ? columns_[kExtras].uleb() : 0);
           steps > 0; --steps) {
        current_ = page_.scopes[current_].parent;
        if (current_ == SymbolPage::kNoScope) fail_page();
      }
      recent_.push(left);
    }
    uint64_t entered = code % kEnterCodes;
    if (entered == kEnterCodes - 1) entered += columns_[kExtras].uleb();
    for (; entered > 0; --entered) enter();
  }

  void enter() {
    Visit& caller = visits_[current_];
    const uint64_t code = columns_[kSites].uleb();
    uint32_t ordinal = caller.next_site + unzigzag(code - 1);
    if (code == 0) {
      const uint32_t callee = read_callee();
      ordinal = functions_[caller.function].sites.size();
      functions_[caller.function].sites.push_back(
          {callee, read_position(caller, columns_[kCallLines])});
    }
    const std::pmr::vector<Site>& sites = functions_[caller.function].sites;
    if (ordinal >= sites.size()) fail_page();
    caller.position.move_to(sites[ordinal].call);
    caller.next_site = ordinal + 1;
    add_scope(current_, sites[ordinal]);
  }

  void add_scope(uint32_t parent, const Site& site) {
    current_ = page_.scopes.size();
    page_.scopes.push_back({parent, functions_[site.function].number, site.call});
    visits_.push_back({.function = site.function});
  }

  uint32_t read_callee() {
    const uint64_t code = columns_[kCallees].uleb();
    if (code >= kFirstLocal) {
      if (code - kFirstLocal >= functions_.size()) fail_page();
      return functions_.size() - 1 - (code - kFirstLocal);
    }
    if (code == kNumberedFunction) last_number_ += unzigzag(columns_[kNumbers].uleb());
    const uint32_t number = code == kNumberedFunction ? last_number_ : next_function_;
    next_function_ = std::max(next_function_, number + 1);
    functions_.push_back({number, std::pmr::vector<Site>(&memory_)});
    return functions_.size() - 1;
  }

  [[gnu::always_inline]] RelativePosition read_position(Visit& visit, ByteReader& column) {
    uint64_t code = column.uleb();
    if (code == kFileChange) {
      visit.position.file = columns_[kFileChanges].uleb();
      code = column.uleb();
      if (code == kFileChange) fail_page();
    }
    if (code == kNoLine) return {visit.position.file, RelativePosition::kNone};
    visit.position.line += unzigzag(code - kFirstDelta);
    return visit.position;
  }

  SymbolPage page_;
  std::array<ByteReader, kPageColumns> columns_;
  uint32_t next_function_ = 0;
  uint32_t last_number_ = 0;
  std::pmr::monotonic_buffer_resource memory_{16 << 10};  // for the sites
  std::vector<Function> functions_;
  std::vector<Visit> visits_;
  RecentScopes recent_;
  uint32_t current_ = 0;
};

}  // namespace

SymbolPage read_page(Chunk chunk) {
  return PageReader(chunk).read();
}

}  // namespace symship::inline formats
