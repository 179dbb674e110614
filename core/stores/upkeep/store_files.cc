#include "core/stores/upkeep/store_files.h"

#include <algorithm>

#include "core/formats/store_layout.h"
#include "core/stores/http/url.h"
#include "core/stores/open_objects.h"
#include "core/stores/open_store.h"
#include "core/stores/store.h"

namespace symship::inline stores {

void EntryFacts::add_file(std::string_view name, uint64_t size, std::optional<int64_t> date) {
  bytes += size;
  if (has_manifest) return;
  has_manifest = name == kManifestFile;
  modified = has_manifest ? date : std::max(modified, date);
}

void StoreFiles::list_entries(std::string_view folder, const VisitEntry& visit) {
  const auto keys = Store::keys_among(names_in(folder), folder, SIZE_MAX);
  for (const std::string& key : keys.value()) visit(key, std::nullopt);
}

std::unique_ptr<StoreFiles> open_store_files(const std::string& location,
                                             Diagnostics& diagnostics) {
  if (!is_url(location)) return folder_files(existing_store_folder(location));
  if (location.starts_with("debuginfod+")) {
    throw Error("a debuginfod server cannot be listed", "cannot-list"_code,
                printable_url(location));
  }
  Settings settings(diagnostics);
  auto objects = open_objects(location, {&location, 1}, Login::optional, settings);
  objects->warn_of_denials(diagnostics);
  return server_files(std::move(objects));
}

}  // namespace symship::inline stores
