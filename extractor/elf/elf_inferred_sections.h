#pragma once

#include "extractor/elf/elf_headers.h"

namespace symship {

// For a binary that has lost its section headers, as to sstrip or a packer. Adds those that the
// loader's own tables lead to: code, notes, dynamic symbols and unwind data.
void infer_sections(ElfHeaders& headers, Bytes content);

}  // namespace symship
