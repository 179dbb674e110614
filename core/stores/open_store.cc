#include "core/stores/open_store.h"

#include "core/base/error.h"
#include "core/stores/debuginfod_store.h"
#include "core/stores/folder_store.h"
#include "core/stores/http/url.h"
#include "core/stores/http_objects.h"
#include "core/stores/open_objects.h"
#include "core/stores/remote_store.h"

namespace symship::inline stores {
namespace {

constexpr std::string_view kDebuginfodPrefix = "debuginfod+";

std::unique_ptr<Store> open_server(const std::string& location,
                                   std::span<const std::string> locations,
                                   const std::shared_ptr<FileCache>& cache,
                                   BuildTables build_tables, Diagnostics& diagnostics) {
  Settings settings(diagnostics);
  if (location.starts_with(kDebuginfodPrefix)) {
    // Most such servers are public, so they get only a login that names their host.
    return open_debuginfod_store(
        open_http_objects(location.substr(kDebuginfodPrefix.size()), {}, settings), cache,
        build_tables, diagnostics);
  }
  std::shared_ptr<ObjectStore> objects =
      open_objects(location, locations, Login::optional, settings);
  std::unique_ptr<Store> debuginfod;
  if (location.starts_with("http")) {
    debuginfod = open_debuginfod_store(objects, cache, build_tables, diagnostics);
  }
  objects->warn_of_denials(diagnostics);
  return open_remote_store(std::move(objects), cache, std::move(debuginfod));
}

}  // namespace

Path existing_store_folder(const std::string& location) {
  if (lacks_scheme(location)) {
    throw Error("no such folder; a server's address starts with https://", "bad-store"_code,
                printable_url(location));
  }
  if (std::filesystem::is_directory(to_path(location))) return to_path(location);
  throw Error("no such folder", "bad-store"_code, location);
}

Stores open_stores(std::span<const std::string> locations, BuildTables build_tables,
                   Diagnostics& diagnostics) {
  Stores stores;
  std::shared_ptr<FileCache> cache;
  for (const std::string& location : locations) {
    if (is_url(location)) {
      if (!cache) cache = std::make_shared<FileCache>(diagnostics);
      stores.push_back(open_server(location, locations, cache, build_tables, diagnostics));
    } else {
      stores.push_back(std::make_unique<FolderStore>(existing_store_folder(location)));
    }
  }
  return stores;
}

}  // namespace symship::inline stores
