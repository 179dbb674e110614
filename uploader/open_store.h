#pragma once

#include <span>
#include <string>

#include "store/store.h"

namespace symship {

// The stores that --store names, in that order. Throws if one cannot be opened.
Stores open_stores(std::span<const std::string> locations, Diagnostics& diagnostics);

}  // namespace symship
