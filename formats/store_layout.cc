#include "formats/store_layout.h"

namespace symship {

std::string entry_key(const BuildId& id) {
  return file_key(kBuildIdFolder, id.hex());
}

std::string file_key(std::string_view entry, std::string_view file) {
  return std::string(entry).append("/").append(file);
}

bool is_contained_path(std::string_view path) {
  if (path.find_first_of(std::string_view("\\:\0", 3)) != std::string_view::npos) return false;
  while (true) {
    const size_t slash = path.find('/');
    const std::string_view part = path.substr(0, slash);
    if (part.empty() || part == "." || part == "..") return false;
    if (slash == std::string_view::npos) return true;
    path.remove_prefix(slash + 1);
  }
}

}  // namespace symship
