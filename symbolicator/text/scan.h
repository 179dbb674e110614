#pragma once

// The steps that readers of crash text share. Each "take" removes what it returns from `text`.

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/text.h"
#include "core/formats/build_id.h"
#include "symbolicator/text/find_text.h"

namespace symship::symbolicator {

inline constexpr size_t kNowhere = std::string_view::npos;
inline constexpr std::string_view kHexDigits = "0123456789abcdefABCDEF";

inline bool contains(std::string_view text, std::string_view part) {
  return find_text(text, part) != kNowhere;
}

// A test for any of some characters. The standard searches would call memchr for each byte.
class OneOf {
 public:
  consteval OneOf(const char* characters) : OneOf(std::string_view(characters)) {}
  consteval OneOf(std::string_view characters) {
    for (const uint8_t c : characters) bits_[c / 64] |= uint64_t{1} << (c % 64);
  }

  constexpr bool operator()(uint8_t c) const { return (bits_[c / 64] >> (c % 64) & 1) != 0; }

 private:
  std::array<uint64_t, 4> bits_{};
};

// What comes before the first of any of `separators`, or all of `text`.
constexpr std::string_view first_part(std::string_view text, OneOf separators) {
  return text.substr(0, std::ranges::find_if(text, separators) - text.begin());
}

// What follows the first `label`.
inline std::optional<std::string_view> after(std::string_view text, std::string_view label) {
  const size_t start = find_text(text, label);
  return start == kNowhere ? std::nullopt : std::optional(text.substr(start + label.size()));
}

// What follows the last of any of `separators`, or all of `text`.
constexpr std::string_view last_part(std::string_view text, OneOf separators) {
  return text.substr(text.rend() - std::find_if(text.rbegin(), text.rend(), separators));
}

// What comes before `part`, which is a view into `text`.
constexpr std::string_view before(std::string_view text, std::string_view part) {
  return text.substr(0, part.data() - text.data());
}

constexpr bool consume_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

// A line may end a string in JSON or in Python's repr(), or a tombstone's abort message.
constexpr std::string_view without_closing_quote(std::string_view line) {
  std::string_view rest = line;
  consume_suffix(rest, ",");
  return consume_suffix(rest, "\"") || consume_suffix(rest, "'") ? rest : line;
}

constexpr std::string_view take_any_of(std::string_view& text, OneOf characters) {
  const std::string_view run =
      text.substr(0, std::ranges::find_if_not(text, characters) - text.begin());
  text.remove_prefix(run.size());
  return run;
}

constexpr size_t take_spaces(std::string_view& text) {
  return take_any_of(text, " \t").size();
}

inline std::optional<uint64_t> take_decimal(std::string_view& text) {
  return parse_number<uint64_t>(take_any_of(text, "0123456789"));
}

// With or without "0x".
inline std::optional<uint64_t> take_hex(std::string_view& text) {
  consume_prefix(text, "0x");
  return parse_number<uint64_t>(take_any_of(text, kHexDigits), 16);
}

// Takes "<label><number>" off the end.
inline std::optional<uint64_t> take_last_number(std::string_view& text, std::string_view label,
                                                int base) {
  const size_t start = text.rfind(label);
  if (start == kNowhere) return std::nullopt;
  const auto number = parse_number<uint64_t>(text.substr(start + label.size()), base);
  if (number) text = text.substr(0, start);
  return number;
}

// Without white space at its ends, and with a space for each control character.
std::string one_line(std::string_view text);

// That of a library, or of another file that Android maps as code. A version may follow ".so".
bool ends_in_module_extension(std::string_view path);

struct StatedId {
  BuildId id;
  std::string partial;  // without `id`, the digits of one that may be cut off, or is a debug id
};

// Takes the first id off `text`, with all that follows it. Tools spell its label in many ways:
// "(BuildId: HEX)", "(Missing BuildId HEX)", "[build-id=HEX]", "Build ID: HEX", "(Missing UUID
// HEX)". In a line's last bracket, any label that ends in "id" will do.
StatedId take_build_id(std::string_view& text);

// For a `parse` that reads a frame from its end: tries it on the line up to each of its first few
// `closers` that other text follows, and returns the longest frame.
template <typename Parse>
auto parse_before_text(std::string_view line, std::string_view closers, Parse parse) {
  constexpr unsigned kMaxTries = 8;
  decltype(parse(line)) longest;
  size_t end = line.find_first_of(closers);
  for (unsigned i = 0; i < kMaxTries && end != kNowhere && end + 1 < line.size(); ++i) {
    if (auto frame = parse(line.substr(0, end + 1))) longest = std::move(frame);
    end = line.find_first_of(closers, end + 1);
  }
  return longest;
}

// Finds the first "#N" and spaces for which `parse(rest)` returns a frame.
template <typename Parse>
auto parse_numbered(std::string_view line, Parse parse) -> decltype(parse(line)) {
  // A prefix may have a few of its own; trying all of them could take quadratic time.
  constexpr unsigned kMaxTries = 8;
  size_t mark = line.find('#');
  for (unsigned i = 0; i < kMaxTries && mark != kNowhere; ++i, mark = line.find('#', mark + 1)) {
    std::string_view rest = line.substr(mark + 1);
    const std::optional<uint64_t> number = take_decimal(rest);
    if (!number || take_spaces(rest) == 0) continue;
    if (auto frame = parse(rest)) {
      frame->prefix = line.substr(0, mark);
      frame->number = number;
      return frame;
    }
  }
  return std::nullopt;
}

}  // namespace symship::symbolicator
