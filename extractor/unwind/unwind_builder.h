#pragma once

#include "extractor/built_table.h"
#include "extractor/object/module.h"

namespace symship {

// Corrupt records are skipped and counted, and their code is left as a gap.
BuiltTable build_unwind_table(const Module& module);

}  // namespace symship
