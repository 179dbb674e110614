#include "extractor/dwz_files.h"

#include <algorithm>

#include "base/byte_reader.h"
#include "base/error.h"

namespace symship {
namespace {

// .gnu_debugaltlink: a path, NUL, the build id.
std::shared_ptr<const ObjectFile> find_dwz_file(const ObjectFile& referrer, const Section& link,
                                                const SideFiles& side_files) {
  ByteReader reader(link.content().bytes());
  const std::string_view path = reader.c_string();
  const BuildId id(reader.bytes(reader.remaining()));
  auto found = side_files.find(referrer, path, id, [&](const ObjectFile& candidate) {
    return !id.empty() && candidate.identity().id == id && candidate.identity().is_dwz_file();
  });
  if (!found) fail("{} was not found; give it as an input, or its folder with --debug-dir", path);
  return found;
}

}  // namespace

std::vector<Module> find_dwz_files(const LoadedModules& loaded, Diagnostics& diagnostics) {
  std::vector<Module> files;
  for (const Module& module : loaded.modules) {
    const ObjectFile& referrer = module.richest();
    const Section* link = referrer.section(".gnu_debugaltlink");
    // Debian leaves the link in binaries that it strips.
    if (link == nullptr || referrer.section(".debug_info") == nullptr) continue;
    try {
      Module file(find_dwz_file(referrer, *link, loaded.side_files));
      const auto is_same = [&](const Module& each) {
        return each.identity().id == file.identity().id;
      };
      if (std::ranges::none_of(files, is_same)) files.push_back(std::move(file));
    } catch (const Error& error) {
      diagnostics.warning(fmt::format("{}: debuggers need its dwz file, which is not stored: {}",
                                      referrer.origin(), error.what()));
    }
  }
  return files;
}

}  // namespace symship
