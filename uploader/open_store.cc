#include "uploader/open_store.h"

#include "base/error.h"
#include "store/folder_store.h"

namespace symship {

Stores open_stores(std::span<const std::string> locations, Diagnostics& /*diagnostics*/) {
  Stores stores;
  for (const std::string& location : locations) {
    if (!std::filesystem::is_directory(to_path(location))) fail("{}: no such folder", location);
    stores.push_back(std::make_unique<FolderStore>(to_path(location)));
  }
  return stores;
}

}  // namespace symship
