#pragma once

// Unity's maps carry no build id, so only the binary's symbols can tell whether they are its own.

#include <string>

#include "extractor/il2cpp/maps.h"
#include "formats/il2cpp/table.h"
#include "formats/symbols/symbol_table.h"

namespace symship::il2cpp {

struct Comparison {
  uint64_t methods = 0;          // in the binary
  uint64_t named_methods = 0;    // those of them that the maps have
  uint64_t files_with_code = 0;  // the maps' C++ files that the binary has code from
  std::string contradiction;     // what shows that the maps are another build's, if anything does

  bool has_match() const { return named_methods + files_with_code != 0; }
};

// Reads the whole symbol table. No code comes from a comment, so a line table that names the line
// of a marker is another build's; so is one whose methods start elsewhere than in the C++.
Comparison compare(SymbolTable& symbols, Table& table, std::span<const FileEvidence> evidence);

}  // namespace symship::il2cpp
