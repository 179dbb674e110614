#include "core/formats/symbols/symbol_table.h"

#include <algorithm>
#include <set>

#include "core/base/error.h"
#include "core/base/parallel.h"
#include "core/base/search.h"

namespace symship::inline formats {
namespace {

using namespace symbol_layout;

constexpr std::string_view kDamaged = "the symbol table is damaged";

ChunkList open_list(const TableFile& file, std::string_view tag, size_t column_count) {
  return with_context(kDamaged, [&] { return ChunkList(file.section(tag), column_count); });
}

FunctionRecord read_function(Chunk& chunk) {
  return {chunk.columns[kNames].c_string(),
          {static_cast<uint32_t>(chunk.columns[kDeclaredFiles].uleb()),
           static_cast<uint32_t>(chunk.columns[kDeclaredLines].uleb())}};
}

std::string_view read_path(Chunk& chunk) {
  return chunk.columns[0].c_string();
}

template <typename Part>
std::unique_ptr<Part>& slot_of(std::vector<std::unique_ptr<Part>>& cache, size_t index) {
  if (index >= cache.size()) cache.resize(index + 1);
  return cache[index];
}

// Keeps its memory.
void clear(CodeLocation& location) {
  location.frames.clear();
  location = {.frames = std::move(location.frames)};
}

}  // namespace

SymbolTable::SymbolTable(Bytes bytes)
    : file_(kKind, bytes),
      code_(open_list(file_, kCode, kPageColumns)),
      functions_(open_list(file_, kFunctions, kFunctionColumns)),
      files_(open_list(file_, kFiles, 1)) {}

void SymbolTable::find(uint64_t address, CodeLocation& location) {
  clear(location);
  if (code_.size() == 0) return;
  with_context(kDamaged, [&] {
    const size_t index = code_.nearest(address);
    const DecodedPage& page =
        slot_of(pages_, index) ? *pages_[index] : keep_page(index, decode_page(index));
    if (!page.range.contains(address)) return;
    const uint64_t offset = address - page.range.begin;
    describe(page, page.row_at(offset, page.rows_near(offset)), location);
  });
}

// Each step of a look-up waits for memory that the step before has named. Taking one step for all
// addresses at a time lets those waits overlap.
void SymbolTable::find_all(std::span<const uint64_t> addresses,
                           std::span<CodeLocation* const> locations) {
  constexpr size_t kRowsPerCacheLine = 64 / sizeof(SymbolPage::Row);
  struct Search {
    const DecodedPage* page;
    uint64_t offset;
    CodeLocation* location;
    std::span<const SymbolPage::Row> nearby = {};
    size_t row = 0;
  };
  for (CodeLocation* location : locations) clear(*location);
  if (code_.size() == 0) return;
  with_context(kDamaged, [&] {
    const std::vector<const DecodedPage*> pages = pages_of(addresses);
    std::vector<Search> searches;
    searches.reserve(addresses.size());
    for (size_t i = 0; i < addresses.size(); ++i) {
      const AddressRange range = pages[i]->range;
      if (range.contains(addresses[i])) {
        searches.push_back({pages[i], addresses[i] - range.begin, locations[i]});
      }
    }
    for (Search& each : searches) {
      each.nearby = each.page->rows_near(each.offset);
      for (size_t i = 0; i < each.nearby.size(); i += kRowsPerCacheLine) {
        __builtin_prefetch(&each.nearby[i]);
      }
      __builtin_prefetch(&each.nearby.back());
    }
    for (Search& each : searches) {
      each.row = each.page->row_at(each.offset, each.nearby);
      const uint32_t scope = each.page->rows[each.row].scope;
      if (scope < each.page->scopes.size()) __builtin_prefetch(&each.page->scopes[scope]);
    }
    for (const Search& each : searches) describe(*each.page, each.row, *each.location);
  });
}

std::vector<const SymbolTable::DecodedPage*> SymbolTable::pages_of(
    std::span<const uint64_t> addresses) {
  std::vector<size_t> indexes;
  std::set<size_t> wanted;
  for (const uint64_t address : addresses) {
    const size_t index = indexes.emplace_back(code_.nearest(address));
    if (!slot_of(pages_, index)) wanted.insert(index);
  }
  const std::vector<size_t> missing(wanted.begin(), wanted.end());
  std::vector<std::unique_ptr<DecodedPage>> decoded(missing.size());
  parallel_for(missing.size(), [&](size_t i) { decoded[i] = decode_page(missing[i]); });
  for (size_t i = 0; i < missing.size(); ++i) keep_page(missing[i], std::move(decoded[i]));
  std::vector<const DecodedPage*> pages;
  pages.reserve(indexes.size());
  for (const size_t index : indexes) pages.push_back(pages_[index].get());
  return pages;
}

std::span<const SymbolPage::Row> SymbolTable::DecodedPage::rows_near(uint64_t offset) const {
  const size_t first =
      kRowsPerMark * last_at_or_before(marks.size(), offset, [&](size_t i) { return marks[i]; });
  return std::span(rows).subspan(first, std::min(kRowsPerMark, rows.size() - first));
}

size_t SymbolTable::DecodedPage::row_at(uint64_t offset, std::span<const Row> nearby) const {
  size_t row = nearby.data() - rows.data();
  for (const Row& each : nearby.subspan(1)) row += each.offset <= offset ? 1 : 0;
  return row;
}

std::unique_ptr<SymbolTable::DecodedPage> SymbolTable::decode_page(size_t index) const {
  auto page = std::make_unique<DecodedPage>(DecodedPage{read_page(code_.read(index))});
  page->marks.reserve(page->rows.size() / DecodedPage::kRowsPerMark + 1);
  for (size_t row = 0; row < page->rows.size(); row += DecodedPage::kRowsPerMark) {
    page->marks.push_back(page->rows[row].offset);
  }
  return page;
}

const SymbolTable::DecodedPage& SymbolTable::keep_page(size_t index,
                                                       std::unique_ptr<DecodedPage> page) {
  decoded_size_ += std::span(page->rows).size_bytes() + std::span(page->scopes).size_bytes() +
                   std::span(page->roots).size_bytes() + std::span(page->marks).size_bytes();
  return *(pages_[index] = std::move(page));
}

void SymbolTable::for_each(const std::function<void(const CodeLocation&)>& visit) {
  CodeLocation location;
  for (size_t index = 0; index < code_.size(); ++index) {
    const SymbolPage page = this->page(index);
    for (size_t row = 0; row < page.rows.size(); ++row) {
      with_context(kDamaged, [&] { describe(page, row, location); });
      if (!location.frames.empty()) visit(location);
    }
  }
}

std::vector<std::string_view> SymbolTable::files() {
  return with_context(kDamaged, [&] {
    std::vector<std::string_view> paths;
    const uint64_t count = files_.read(files_.nearest(UINT64_MAX)).keys.end;
    for (uint64_t file = 1; file < count; ++file) paths.push_back(path_of(file));
    return paths;
  });
}

SymbolPage SymbolTable::page(size_t index) const {
  return with_context(kDamaged, [&] { return read_page(code_.read(index)); });
}

std::vector<FunctionRecord> SymbolTable::functions() {
  return with_context(kDamaged, [&] {
    std::vector<FunctionRecord> records;
    if (functions_.size() == 0) return records;
    const uint64_t count = functions_.read(functions_.nearest(UINT64_MAX)).keys.end;
    while (records.size() < count) {
      records.push_back(item_of(functions_, function_cache_, records.size(), read_function));
    }
    return records;
  });
}

void SymbolTable::describe(const SymbolPage& page, size_t row, CodeLocation& location) {
  const SymbolPage::Row& found = page.rows[row];
  location.frames.clear();
  if (found.scope == SymbolPage::kNoScope) return;
  location.range = {page.range.begin + found.offset, page.range.begin + page.rows[row + 1].offset};

  if (found.scope == SymbolPage::kPaddingScope) {
    const SymbolPage::Row& before = page.rows[row - 1];
    const SourceFrame frame = frame_of(page.scopes[before.scope].function, before.position);
    location.frames.push_back({.file = frame.file, .line = frame.line});
    location.function_start = location.range.begin;
    location.caveats = {};
    return;
  }
  RelativePosition position = found.position;
  for (uint32_t at = found.scope; at != SymbolPage::kNoScope; at = page.scopes[at].parent) {
    location.frames.push_back(frame_of(page.scopes[at].function, position));
    position = page.scopes[at].call;
  }
  const SymbolPage::Root& root = page.roots[last_at_or_before(
      page.roots.size(), found.scope, [&](size_t i) { return page.roots[i].scope; })];
  location.function_start = root.function_start;
  location.caveats = root.caveats;
}

SourceFrame SymbolTable::frame_of(uint32_t function, RelativePosition position) {
  const FunctionRecord& record = item_of(functions_, function_cache_, function, read_function);
  const std::string_view declared_file = path_of(record.declared.file);
  const auto [file, line] = position.from(record.declared);
  return {record.name, file == record.declared.file ? declared_file : path_of(file), line,
          declared_file, record.declared.line};
}

std::string_view SymbolTable::path_of(uint32_t file) {
  return file == 0 ? std::string_view() : item_of(files_, file_cache_, file, read_path);
}

template <typename Item, typename Read>
const Item& SymbolTable::item_of(const ChunkList& list, Cache<Decoded<Item>>& cache, uint64_t key,
                                 Read read) {
  const size_t index = list.nearest(key);
  std::unique_ptr<Decoded<Item>>& decoded = slot_of(cache, index);
  if (!decoded) {
    decoded = std::make_unique<Decoded<Item>>(Decoded<Item>{list.read(index), {}});
    decoded_size_ += decoded->chunk.content.size() + decoded->chunk.keys.size() * sizeof(Item);
  }
  auto& [chunk, items] = *decoded;
  if (!chunk.keys.contains(key)) fail("it uses a name that it does not hold");
  while (items.size() <= key - chunk.keys.begin) items.push_back(read(chunk));
  return items[key - chunk.keys.begin];
}

}  // namespace symship::inline formats
