#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "core/formats/symbols/page_reader.h"

namespace symship::inline formats {

// The texts live as long as the table, and are empty when they are not known.
struct SourceFrame {
  std::string_view function;  // not demangled
  std::string_view file;
  uint32_t line = 0;  // 0: none
  // Where the function is declared.
  std::string_view declared_file;
  uint32_t declared_line = 0;
};

struct CodeLocation {
  AddressRange range;  // the addresses around the one asked for that have the same answer
  // Innermost first, so all but the last are inlined. Empty if the table knows no code there.
  std::vector<SourceFrame> frames;
  // The start of the contiguous code of the last frame's function.
  uint64_t function_start = 0;
  Caveats caveats;
};

// Reads a symbol table in place. Opening takes constant time; the parts that look-ups need are
// decoded then, and kept. Damage throws an Error and never gives a wrong frame. For one thread at a
// time.
class SymbolTable {
 public:
  // `bytes` must outlive the table.
  explicit SymbolTable(Bytes bytes);

  Arch arch() const { return file_.arch(); }
  const BuildId& id() const { return file_.id(); }

  // `address` is one of the binary's own virtual addresses. The memory of `location` is used again.
  void find(uint64_t address, CodeLocation& location);
  // The same, and faster for hundreds of scattered addresses. It decodes on all cores. There must
  // be a location for each address, and none is valid if it throws.
  void find_all(std::span<const uint64_t> addresses, std::span<CodeLocation* const> locations);
  // Visits all the code in order of address.
  void for_each(const std::function<void(const CodeLocation&)>& visit);
  // Every source file that the table names, sorted.
  std::vector<std::string_view> files();
  // The bytes that it has decoded and kept.
  uint64_t decoded_size() const { return decoded_size_; }

  // For converting the whole table. Any thread may read pages; their numbers index functions().
  size_t page_count() const { return code_.size(); }
  SymbolPage page(size_t index) const;
  std::vector<FunctionRecord> functions();

 private:
  template <typename Item>
  struct Decoded {
    Chunk chunk;
    std::vector<Item> items;
  };
  struct DecodedPage : SymbolPage {
    // The offset of every kRowsPerMark-th row. A search of these stays in the processor's cache.
    static constexpr size_t kRowsPerMark = 16;
    std::vector<uint32_t> marks;

    std::span<const Row> rows_near(uint64_t offset) const;
    size_t row_at(uint64_t offset, std::span<const Row> nearby) const;
  };
  template <typename Part>
  using Cache = std::vector<std::unique_ptr<Part>>;  // by chunk, up to the last that is decoded

  template <typename Item, typename Read>
  const Item& item_of(const ChunkList& list, Cache<Decoded<Item>>& cache, uint64_t key, Read read);

  std::vector<const DecodedPage*> pages_of(std::span<const uint64_t> addresses);
  std::unique_ptr<DecodedPage> decode_page(size_t index) const;
  const DecodedPage& keep_page(size_t index, std::unique_ptr<DecodedPage> page);
  void describe(const SymbolPage& page, size_t row, CodeLocation& location);
  SourceFrame frame_of(uint32_t function, symbol_layout::RelativePosition position);
  std::string_view path_of(uint32_t file);

  TableFile file_;
  ChunkList code_;
  ChunkList functions_;
  ChunkList files_;
  Cache<DecodedPage> pages_;
  Cache<Decoded<FunctionRecord>> function_cache_;
  Cache<Decoded<std::string_view>> file_cache_;
  uint64_t decoded_size_ = 0;
};

}  // namespace symship::inline formats
