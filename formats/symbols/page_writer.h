#pragma once

#include "formats/chunk_list.h"
#include "formats/symbols/code_piece.h"

namespace symship {

// The numbers that the table gives to the source's functions and files.
struct TableNumbers {
  std::vector<uint32_t> functions;
  std::vector<uint32_t> files;
};

struct PagePlan {
  std::span<const CodePiece> pieces;
  uint64_t end = 0;  // where the next page starts
  uint32_t first_new_function = 0;
};

CompressedChunk write_page(const PagePlan& plan, const SymbolSource& source,
                           const TableNumbers& numbers);

}  // namespace symship
