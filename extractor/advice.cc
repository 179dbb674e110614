#include "extractor/advice.h"

#include <fmt/core.h>

#include "extractor/object/module.h"
#include "extractor/unwind/unwind_builder.h"
#include "formats/store_layout.h"

namespace symship {
namespace {

// An entry with neither of the files that would show it was made with --only.
bool may_have_unwind_data(const Manifest& entry, Store& store) {
  for (const std::string_view name : {kDebugInfoFile, kExecutableFile}) {
    if (entry.file(name) == nullptr) continue;
    const InputFile file{.origin = store.location() + '/' + file_key(entry.key(), name),
                         .unpacked = store.open(entry, name)};
    return has_unwind_rules(Module(ObjectFile::open(file)));
  }
  return true;
}

}  // namespace

Coverage Coverage::of(const Manifest& manifest) {
  const StoredFile* symbols = manifest.file(kSymbolsFile);
  return {manifest.symbol_level(), symbols != nullptr ? symbols->line_coverage : std::nullopt,
          manifest.has_unwind_table()};
}

bool has_unwind_rules(const Module& module) {
  return !build_unwind_table(module).bytes.empty();
}

std::string missing_debug_file(const Module& module) {
  const std::optional<DebugLink>& link = module.richest().debug_link();
  return link ? link->file_name : "";
}

std::vector<std::string> advise(const BinaryIdentity& binary, const Coverage& coverage) {
  std::vector<std::string> advice;
  if (binary.id_is_fallback) {
    advice.emplace_back(
        "has no build id, so a fallback id was computed from its code, and a crash may never "
        "match it; link with -Wl,--build-id=sha1");
  }
  const std::string_view has = kSymbolLevelDescriptions[coverage.level];
  if (coverage.level != SymbolLevel::lines && !coverage.missing_debug_file.empty()) {
    advice.push_back(fmt::format(
        "is stripped and has {}, no files or lines; its debug file {} is missing or from another "
        "build; give it or the unstripped binary as an input, or its folder with --debug-dir",
        has, coverage.missing_debug_file));
  } else if (coverage.level == SymbolLevel::symtab) {
    advice.push_back(fmt::format(
        "has {}, no files or lines; compile with -g, and give the binary before it is stripped",
        has));
  } else if (coverage.level != SymbolLevel::lines) {
    advice.push_back(fmt::format(
        "is stripped and has {}, no files or lines; give the unstripped binary or its debug file",
        has));
  } else if (coverage.line_percentage.value_or(100) < kLowLineCoverage) {
    advice.push_back(fmt::format("has lines for only {}% of its code; compile all of it with -g",
                                 *coverage.line_percentage));
  }
  if (!coverage.has_unwind_data) {
    advice.emplace_back(binary.segments.empty()
                            ? "has no unwind data, as is usual in a debug file; also give the "
                              "binary, stripped or not"
                            : "has no unwind data; compile with -funwind-tables");
  }
  return advice;
}

std::vector<std::string> advise(const Manifest& entry, Store& store) {
  if (entry.binary.is_dwz_file()) return {};
  Coverage coverage = Coverage::of(entry);
  std::vector<std::string_view> left_out;
  if (entry.file(kSymbolsFile) == nullptr) {
    // Without the debug file, nothing speaks against the binary.
    if (entry.file(kDebugInfoFile) == nullptr) coverage.level = SymbolLevel::lines;
    if (coverage.level != SymbolLevel::none) left_out.emplace_back("symbol");
  }
  if (!coverage.has_unwind_data && may_have_unwind_data(entry, store)) {
    coverage.has_unwind_data = true;
    left_out.emplace_back("unwind");
  }
  std::vector<std::string> advice = advise(entry.binary, coverage);
  if (const StoredFile* symbols = entry.file(kSymbolsFile); symbols && symbols->skipped != 0) {
    advice.emplace_back(
        "its symbol table is incomplete, as some debug data was corrupt or missing; extract the "
        "binary again to see which");
  }
  for (const std::string_view table : left_out) {
    advice.push_back(
        fmt::format("its {} table is not stored; extract the binary without --only", table));
  }
  return advice;
}

}  // namespace symship
