#pragma once

#include <string>

#include "base/bytes.h"
#include "formats/arch.h"

namespace symship {

// A DWARF expression's operations, without "DW_OP_": "rsp+8, lit15, and". From an operation that is
// unknown or cut short, the rest is given in hex.
std::string expression_text(Arch arch, Bytes expression);

}  // namespace symship
