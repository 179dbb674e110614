#pragma once

#include <string>

#include "formats/arch.h"

namespace symship {

// The assembler's name for a DWARF register: "rbp", "x29". Without one, "reg<number>".
std::string register_name(Arch arch, uint64_t number);

}  // namespace symship
