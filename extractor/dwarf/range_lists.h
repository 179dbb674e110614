#pragma once

#include <vector>

#include "base/address_range.h"
#include "extractor/dwarf/unit.h"

namespace symship::dwarf {

// Appends the addresses of an entry's code, in the order listed. Empty ranges are left out, but
// those of code that the linker discarded are not.
void append_ranges(const Unit& unit, const Entry& entry, std::vector<AddressRange>& ranges);

}  // namespace symship::dwarf
