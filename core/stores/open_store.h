#pragma once

#include <span>
#include <string>

#include "core/stores/store.h"

namespace symship::inline stores {

// Downloads "debuginfo" or "executable" of a build id to a file. Empty if the server has none.
using FetchFile = std::function<std::optional<Path>(const BuildId& id, std::string_view file)>;

// Makes the entry of `id` in the folder `bundle`, from what `fetch` gives.
using BuildTables = void (*)(const BuildId& id, const FetchFile& fetch, const Path& bundle,
                             Diagnostics& diagnostics);

// The stores at `locations`, in that order. Open all of a run's stores in one call: which login
// goes where depends on them all. Only debuginfod servers need `build_tables`. Throws if a store
// cannot be opened.
Stores open_stores(std::span<const std::string> locations, BuildTables build_tables,
                   Diagnostics& diagnostics);

// For a location that is no URL. Throws if there is no such folder.
Path existing_store_folder(const std::string& location);

}  // namespace symship::inline stores
