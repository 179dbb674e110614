#include "cli/addresses.h"

#include <fmt/core.h>

#include <charconv>
#include <iostream>

namespace symship {

std::optional<uint64_t> parse_address(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
  uint64_t address = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, address, 16);
  return error == std::errc() && stop == end ? std::optional(address) : std::nullopt;
}

void read_addresses(Console& console,
                    const std::function<void(std::span<const uint64_t>)>& answer) {
  constexpr std::string_view kSpace = " \t\r";
  constexpr size_t kShownSize = 40;
  std::ios::sync_with_stdio(false);
  constexpr size_t kLargestBatch = 1 << 17;
  std::vector<uint64_t> batch;
  const auto answer_batch = [&] {
    if (!batch.empty()) answer(batch);
    batch.clear();
    console.flush();
  };
  std::string line;
  for (uint64_t number = 1; std::getline(std::cin, line); ++number) {
    std::string_view rest = line;
    if (rest.starts_with("\xEF\xBB\xBF")) rest.remove_prefix(3);
    for (size_t start = 0; (start = rest.find_first_not_of(kSpace)) != std::string_view::npos;) {
      const std::string_view word = rest.substr(start, rest.find_first_of(kSpace, start) - start);
      rest.remove_prefix(start + word.size());
      if (const std::optional<uint64_t> address = parse_address(word)) {
        batch.push_back(*address);
      } else {
        console.error(fmt::format("standard input, line {}: \"{}\" is not an address in hex",
                                  number, word.substr(0, kShownSize)));
      }
    }
    if (batch.size() >= kLargestBatch || std::cin.rdbuf()->in_avail() <= 0) answer_batch();
  }
  answer_batch();
}

}  // namespace symship
