#include "core/formats/build_id.h"

#include <algorithm>
#include <array>

#include "core/base/error.h"
#include "core/base/text.h"

namespace symship::inline formats {
namespace {

constexpr size_t kUuidTextSize = 36;
constexpr std::array<size_t, 4> kUuidDashes = {8, 13, 18, 23};

}  // namespace

BuildId::BuildId(Bytes bytes) : bytes_(bytes.begin(), bytes.end()) {
  if (bytes.size() > kMaxSize) {
    fail("the build id has {} bytes; the limit is {}", bytes.size(), kMaxSize);
  }
}

std::optional<BuildId> BuildId::parse(std::string_view text) {
  if (text.size() == kUuidTextSize && std::ranges::count(text, '-') == std::ssize(kUuidDashes) &&
      std::ranges::all_of(kUuidDashes, [&](size_t place) { return text[place] == '-'; })) {
    return parse(replace_all(text, "-", ""));
  }
  std::optional<ByteVector> bytes = from_hex(text);
  if (!bytes || bytes->empty() || bytes->size() > kMaxSize) return std::nullopt;
  BuildId id;
  id.bytes_ = std::move(*bytes);
  return id;
}

BuildId BuildId::from_text_section(Bytes text) {
  std::array<uint8_t, 16> folded{};
  for (size_t i = 0; i < std::min<size_t>(text.size(), 4096); ++i) folded[i % 16] ^= text[i];
  return BuildId(folded);
}

std::string BuildId::uuid() const {
  ByteVector first = bytes_;
  first.resize(16);
  std::string text = to_hex(first);
  for (const size_t dash : kUuidDashes) text.insert(dash, 1, '-');
  return text;
}

std::string BuildId::debug_id() const {
  ByteVector guid = bytes_;
  guid.resize(16);
  std::reverse(guid.begin(), guid.begin() + 4);
  std::swap(guid[4], guid[5]);
  std::swap(guid[6], guid[7]);
  return BuildId(guid).uuid();
}

}  // namespace symship::inline formats
