#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "formats/manifest.h"

namespace symship {

// A symbol or unwind table, and what its manifest says about it.
struct BuiltTable {
  ByteVector bytes;  // empty if the binary has nothing to make the table from
  Richness richness;
  uint64_t skipped = 0;
  std::optional<unsigned> line_coverage;
  // For the user, without the file's name: one line for each kind of problem.
  std::vector<std::string> warnings;
};

}  // namespace symship
