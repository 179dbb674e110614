#pragma once

#include <string>
#include <vector>

#include "formats/manifest.h"

namespace symship {

// What a binary offers for reading a crash.
struct Coverage {
  SymbolLevel level = SymbolLevel::none;
  std::optional<unsigned> line_percentage;
  bool has_unwind_data = false;

  static Coverage of(const Manifest& manifest);
};

// For each thing that is lacking, what it is and how to get it.
std::vector<std::string> advise(const BinaryIdentity& binary, const Coverage& coverage);

}  // namespace symship
