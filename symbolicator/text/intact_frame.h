#pragma once

// Most frames of most logs are still as Android's debuggerd wrote them:
//
//   PREFIX#NN pc HEX  /PATH[ (offset 0xHEX)][ (SYMBOL)] (BuildId: HEX)
//
// Such a line was neither wrapped, joined nor escaped, and is of no other form. Telling so takes a
// tenth of the time that it takes to rule those out one by one.

#include <cstdint>
#include <optional>
#include <string_view>

namespace symship::symbolicator {

// In the path of a library for 4 KB pages that Android has copied into memory with 16 KB pages.
inline constexpr std::string_view kCompatMark = " (compat loaded)";

struct IntactFrame {
  std::string_view prefix;
  uint64_t number = 0;
  uint64_t address = 0;
  std::string_view path;
  std::string_view brackets;  // those between the path and the id
  std::string_view id;
};

// Nothing if in any doubt.
std::optional<IntactFrame> split_intact_frame(std::string_view line);

}  // namespace symship::symbolicator
