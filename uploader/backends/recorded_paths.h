#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "uploader/destination.h"

namespace symship {

// The source files that the binary's frames can name. Empty if the entry has no symbol table.
std::vector<std::string> paths_of_code(const Parcel& parcel);

// Sentry resolves "." and "..", and writes a Windows path with '\' throughout.
std::string as_sentry_spells(std::string_view path);

// With its quotes. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

}  // namespace symship
