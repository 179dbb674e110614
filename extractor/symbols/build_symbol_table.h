#pragma once

#include "extractor/built_table.h"
#include "extractor/inputs/side_files.h"
#include "extractor/object/module.h"

namespace symship {

// From the DWARF where there is some, and from the symbols for all other code. What is corrupt or
// missing is counted and reported in the result.
BuiltTable build_symbol_table(const Module& module, const SideFiles& side_files);

}  // namespace symship
