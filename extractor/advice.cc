#include "extractor/advice.h"

#include <fmt/core.h>

#include "formats/store_layout.h"

namespace symship {

Coverage Coverage::of(const Manifest& manifest) {
  const StoredFile* symbols = manifest.file(kSymbolsFile);
  return {manifest.symbol_level(), symbols != nullptr ? symbols->line_coverage : std::nullopt,
          manifest.has_unwind_table()};
}

std::vector<std::string> advise(const BinaryIdentity& binary, const Coverage& coverage) {
  std::vector<std::string> advice;
  if (binary.id_is_fallback) {
    advice.emplace_back(
        "has no build id, so a fallback id was computed from its code, and a crash may never "
        "match it; link with -Wl,--build-id=sha1");
  }
  const std::string_view has = kSymbolLevelDescriptions[coverage.level];
  if (coverage.level == SymbolLevel::symtab) {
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

}  // namespace symship
