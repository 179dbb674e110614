#include "symbolicator/text/intact_frame.h"

#include <llvm/ADT/StringExtras.h>

#include "symbolicator/text/line_shape.h"
#include "symbolicator/text/scan.h"

namespace symship::symbolicator {
namespace {

constexpr CharacterSet alphanumerics_and(std::string_view others) {
  CharacterSet set{};
  for (char c = 'a'; c <= 'z'; ++c) set[c] = set[c - 'a' + 'A'] = true;
  for (char c = '0'; c <= '9'; ++c) set[c] = true;
  for (const char c : others) set[c] = true;
  return set;
}

// None has what starts an escape, an entity, a fence or another frame.
constexpr CharacterSet kInIntactPrefix = alphanumerics_and(" \t:-./_");
constexpr CharacterSet kInIntactPath = alphanumerics_and("/.-_+=~!@");
constexpr CharacterSet kInIntactSymbol = alphanumerics_and(" :<>,*&~_.+-=![]$'");
constexpr CharacterSet kInIntactId = [] {
  CharacterSet set{};
  for (const char c : kHexDigits) set[c] = true;
  return set;
}();

// Like take_any_of, but a table is twice as fast as its bits, and every frame's text passes here.
std::string_view take_run(std::string_view& text, const CharacterSet& set) {
  size_t size = 0;
  while (size < text.size() && set[static_cast<uint8_t>(text[size])]) ++size;
  const std::string_view run = text.substr(0, size);
  text.remove_prefix(size);
  return run;
}

// Takes what follows an opening bracket, up to the one that closes it.
bool take_bracketed(std::string_view& text) {
  for (size_t depth = 1; depth != 0;) {
    take_run(text, kInIntactSymbol);
    if (consume_prefix(text, "(")) {
      ++depth;
    } else if (consume_prefix(text, ")")) {
      --depth;
    } else {
      return false;
    }
  }
  return true;
}

bool ends_a_script_line(std::string_view prefix) {
  return contains(prefix, "at ") || contains(prefix, "Error") || contains(prefix, "Exception");
}

bool holds_id(std::string_view text) {
  const size_t size = text.size();
  take_build_id(text);
  return text.size() != size;
}

}  // namespace

std::optional<IntactFrame> split_intact_frame(std::string_view line) {
  constexpr size_t kFewestIdDigits = 16;
  constexpr std::string_view kIdLabel = " (BuildId: ";
  if (!line.ends_with(')')) return {};
  IntactFrame frame{.prefix = take_run(line, kInIntactPrefix)};
  const auto number = consume_prefix(line, "#") ? take_decimal(line) : std::nullopt;
  const auto address = number && consume_prefix(line, " pc ") ? take_hex(line) : std::nullopt;
  if (!number || !address || !consume_prefix(line, "  ") || !line.starts_with('/')) return {};
  if (ends_a_script_line(frame.prefix)) return {};
  frame.number = *number;
  frame.address = *address;
  frame.path = take_run(line, kInIntactPath);
  // The kernel and the loader add these to a path.
  const bool is_marked = line.starts_with(" (deleted)") || line.starts_with(kCompatMark);
  if (is_marked || !llvm::isAlnum(frame.path.back())) return {};
  const std::string_view rest = line;
  for (unsigned brackets = 0; !line.starts_with(kIdLabel); ++brackets) {
    if (brackets == 2 || !consume_prefix(line, " (") || !take_bracketed(line)) return {};
  }
  frame.brackets = trim_start(before(rest, line));
  if (holds_id(frame.brackets)) return {};
  line.remove_prefix(kIdLabel.size());
  frame.id = take_run(line, kInIntactId);
  const size_t digits = frame.id.size();
  const bool is_id =
      digits >= kFewestIdDigits && digits <= 2 * BuildId::kMaxSize && digits % 2 == 0;
  return is_id && line == ")" ? std::optional(frame) : std::nullopt;
}

}  // namespace symship::symbolicator
