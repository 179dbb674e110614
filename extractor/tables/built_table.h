#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/bytes.h"
#include "core/base/diagnostics.h"
#include "core/formats/manifest.h"

namespace symship::extractor {

// A symbol or unwind table, and what its manifest says about it.
struct BuiltTable {
  ByteVector bytes;  // empty if the binary has nothing to make the table from
  Richness richness;
  uint64_t skipped = 0;
  std::optional<unsigned> line_coverage;
  std::optional<uint32_t> debug_info_crc;  // spares the caller another pass over the section
  // One for each kind of problem, without a subject.
  std::vector<Diagnostic> problems;
  // The binary has the data, but none of it could be read: the problems are then errors.
  bool has_failed = false;

  void warn(Code code, std::string message) {
    problems.push_back({Severity::warning, code, "", std::move(message)});
  }

  void report_problems(const std::string& origin, Diagnostics& diagnostics) const {
    const Severity severity = has_failed ? Severity::error : Severity::warning;
    for (const Diagnostic& problem : problems) {
      diagnostics.report({severity, problem.code, origin, problem.message});
    }
  }
};

}  // namespace symship::extractor
