#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/objects/dwarf/debug_info.h"
#include "core/objects/dwarf/split_units.h"
#include "extractor/symbols/code_map.h"
#include "extractor/symbols/source_pool.h"
#include "extractor/symbols/unit_code.h"

namespace symship::extractor {

struct DwarfCode {
  std::vector<UnitCode> units;
  std::vector<dwarf::BrokenUnit> corrupt;              // in order of offset
  std::vector<dwarf::BrokenUnit> with_bad_references;  // their lines are kept
  std::vector<dwarf::BrokenUnit> without_split_file;   // the cause is the path of the .dwo file
  std::optional<uint32_t> info_crc;                    // of all .debug_info, if it has a unit
};

// Converts all units on all cores. One that is corrupt is left out, and the others are finished.
DwarfCode read_dwarf_code(const dwarf::DebugInfo& info, const dwarf::SplitUnits& split_units,
                          const CodeMap& code, SourcePool& pool);

}  // namespace symship::extractor
