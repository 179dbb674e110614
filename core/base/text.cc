#include "core/base/text.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/ConvertUTF.h>

#include <algorithm>

#include "core/base/bytes.h"

namespace symship::inline base {
namespace {

size_t valid_utf8_size(std::string_view text) {
  const Bytes bytes = as_bytes(text);
  const uint8_t* stop = bytes.data();
  llvm::isLegalUTF8String(&stop, bytes.data() + bytes.size());
  return stop - bytes.data();
}

constexpr size_t kBlockSize = 16;

// Without branches, so that the compiler tests all the bytes at once.
bool may_hold_control(std::span<const uint8_t, kBlockSize> block, uint8_t harmless) {
  uint8_t found = 0;
  for (const uint8_t byte : block) {
    found |= static_cast<uint8_t>(byte < 0x20) & static_cast<uint8_t>(byte != harmless);
    found |= static_cast<uint8_t>(byte >= 0x7f);
  }
  return found != 0;
}

std::optional<ControlCharacter> control_at(Bytes text, size_t offset) {
  const Bytes rest = text.subspan(offset);
  if (rest[0] < 0x20 || rest[0] == 0x7f) return ControlCharacter{offset, 1, rest[0]};
  if (rest.size() >= 2 && rest[0] == 0xc2 && rest[1] >= 0x80 && rest[1] < 0xa0) {
    return ControlCharacter{offset, 2, rest[1]};
  }
  if (rest.size() < 3 || rest[0] != 0xe2 || (rest[1] & 0xfe) != 0x80 || (rest[2] & 0xc0) != 0x80) {
    return std::nullopt;
  }
  const uint32_t code = 0x2000 | (rest[1] & 0x3fU) << 6 | (rest[2] & 0x3fU);
  const bool turns_text = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return turns_text ? std::optional(ControlCharacter{offset, 3, code}) : std::nullopt;
}

}  // namespace

std::string replace_all(std::string_view text, std::string_view part, std::string_view with) {
  llvm::SmallVector<llvm::StringRef> pieces;
  llvm::StringRef(text).split(pieces, part);
  return llvm::join(pieces, with);
}

bool is_utf8(std::string_view text) {
  return valid_utf8_size(text) == text.size();
}

std::string to_valid_utf8(std::string_view text) {
  std::string valid;
  while (true) {
    const size_t size = valid_utf8_size(text);
    valid += text.substr(0, size);
    if (size == text.size()) return valid;
    valid += "\ufffd";
    text.remove_prefix(size + 1);
  }
}

std::optional<ControlCharacter> find_control(std::string_view text, std::string_view kept) {
  const Bytes bytes = as_bytes(text);
  const uint8_t harmless = kept.empty() ? ' ' : kept.front();
  for (size_t start = 0; start < bytes.size(); start += kBlockSize) {
    const size_t end = std::min(bytes.size(), start + kBlockSize);
    // The last block overlaps the one before it.
    if (end >= kBlockSize &&
        !may_hold_control(bytes.subspan(end - kBlockSize).first<kBlockSize>(), harmless)) {
      continue;
    }
    for (size_t i = start; i < end; ++i) {
      const std::optional<ControlCharacter> control = control_at(bytes, i);
      if (control && kept.find(text[i]) == std::string_view::npos) return control;
    }
  }
  return std::nullopt;
}

std::string printable(std::string_view text, std::string_view kept) {
  std::string result;
  while (const std::optional<ControlCharacter> control = find_control(text, kept)) {
    result.append(text.substr(0, control->offset)).push_back('?');
    text.remove_prefix(control->offset + control->size);
  }
  result += text;
  return result;
}

}  // namespace symship::inline base
