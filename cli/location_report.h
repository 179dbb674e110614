#pragma once

#include <span>
#include <string>
#include <string_view>

#include "cli/answer_texts.h"
#include "symbolicator/native/module_symbols.h"
#include "symbolicator/native/name_cache.h"

namespace symship::cli {

// Writes what `lookup` prints for an address. Each name is demangled and escaped only once, so the
// table that the locations come from must outlive this, and this the answers. Aligned, so that
// threads share no cache line.
class alignas(128) LocationReport {
 public:
  struct Style {
    bool json = false;
    bool demangle = true;
  };

  explicit LocationReport(Style style) : style_(style) {}

  // Writes the whole of a new answer.
  void append(uint64_t address, const symbolicator::ResolvedAddress& resolved, AnswerTexts& answer);

 private:
  SourceFrame in_csharp(const CodeLocation& location, size_t index) const;
  void append_place(const SourceFrame& frame, AnswerTexts& answer);
  void append_json(uint64_t address, const CodeLocation& location, AnswerTexts& answer);
  void append_text(uint64_t address, const CodeLocation& location, AnswerTexts& answer);
  std::string_view shown(std::string_view text, bool is_function);

  Style style_;
  std::span<const symbolicator::ManagedFrame> managed_;  // of the location being written
  symbolicator::NameCache shown_;
};

}  // namespace symship::cli
