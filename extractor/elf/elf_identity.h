#pragma once

#include "extractor/elf/elf_file.h"

namespace symship {

// Everything of a binary's identity but its name.
BinaryIdentity read_identity(const ElfFile& file);

// A note that holds `id`.
ByteVector build_id_note(const BuildId& id);

}  // namespace symship
