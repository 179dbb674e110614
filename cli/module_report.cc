#include "cli/module_report.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace symship {

Json module_json(const BinaryIdentity& binary, const Coverage& coverage) {
  Json json = {{"name", binary.name},
               {"arch", kArchNames[binary.arch]},
               {"build_id", binary.id.hex()},
               {"debug_id", binary.id.debug_id()},
               {"breakpad_id", binary.id.breakpad_id()},
               {"id_source", binary.id_is_fallback ? "fallback" : "linker"},
               {"level", kSymbolLevelNames[coverage.level]},
               {"unwind", coverage.has_unwind_data}};
  if (!binary.soname.empty()) json["soname"] = binary.soname;
  if (coverage.line_percentage) json["line_coverage"] = *coverage.line_percentage;
  return json;
}

Json entry_json(const Manifest& entry) {
  Json json = module_json(entry.binary, Coverage::of(entry));
  json["files"] = Json::object();
  for (const auto& [name, file] : entry.files) {
    json["files"][name] = {{"size", file.size}};
    if (file.skipped != 0) json["files"][name]["skipped"] = file.skipped;
  }
  return json;
}

std::string file_sizes(const Manifest& entry) {
  std::string text;
  for (const auto& [name, file] : entry.files) {
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", name, readable_size(file.size));
  }
  return text;
}

}  // namespace symship
