#pragma once

#include "store/file_cache.h"
#include "store/store.h"
#include "uploader/stores/object_store.h"

namespace symship {

// Reads a debuginfod server, which has binaries but no tables: these are built on first use, and
// kept in the cache.
std::unique_ptr<Store> open_debuginfod_store(std::unique_ptr<ObjectStore> objects,
                                             std::shared_ptr<FileCache> cache,
                                             Diagnostics& diagnostics);

}  // namespace symship
