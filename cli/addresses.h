#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "cli/console.h"

namespace symship {

// Hex, with or without "0x".
std::optional<uint64_t> parse_address(std::string_view text);

// Reads addresses, separated by white space, until standard input ends. Other words are reported
// as errors. The console is flushed before each wait, so another program can ask one at a time.
void read_addresses(Console& console, const std::function<void(uint64_t)>& answer);

}  // namespace symship
