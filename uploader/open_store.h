#pragma once

#include <span>
#include <string>

#include "store/store.h"
#include "uploader/stores/table_builder.h"

namespace symship {

// Call it once, before open_stores().
void set_table_builder(TableBuilder builder);

// The stores that --store names, in that order. Throws if one cannot be opened.
Stores open_stores(std::span<const std::string> locations, Diagnostics& diagnostics);

}  // namespace symship
