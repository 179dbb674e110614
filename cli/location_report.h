#pragma once

#include <deque>
#include <span>
#include <string>
#include <string_view>

#include "symbolicator/native/module_symbols.h"
#include "symbolicator/native/name_cache.h"

namespace symship::cli {

// Text that refers to its long parts instead of copying them: the answers for 100,000 addresses in
// templated C++ run to hundreds of megabytes, most of it the same names.
struct AnswerText {
  struct Insertion {
    size_t at;  // in `own`
    std::string_view text;
  };

  struct Mark {
    size_t own = 0;
    size_t insertions = 0;
  };

  std::string own;
  std::deque<Insertion> insertions;

  // `lasting` must outlive this.
  void refer_to(std::string_view lasting) { insertions.push_back({own.size(), lasting}); }
  Mark mark() const { return {own.size(), insertions.size()}; }

  // Calls `visit` with each part of the text between two marks.
  template <typename Visit>
  void for_each_part(Mark from, Mark to, Visit visit) const {
    for (size_t i = from.insertions; i < to.insertions; ++i) {
      visit(std::string_view(own).substr(from.own, insertions[i].at - from.own));
      visit(insertions[i].text);
      from.own = insertions[i].at;
    }
    visit(std::string_view(own).substr(from.own, to.own - from.own));
  }
};

// Writes what `lookup` prints for an address. Each name is demangled and escaped only once, so the
// table that the locations come from must outlive this, and this the answers.
class LocationReport {
 public:
  struct Style {
    bool json = false;
    bool demangle = true;
  };

  explicit LocationReport(Style style) : style_(style) {}

  void append(uint64_t address, const symbolicator::ResolvedAddress& resolved, AnswerText& answer);

 private:
  SourceFrame in_csharp(const CodeLocation& location, size_t index) const;
  void append_place(const SourceFrame& frame, AnswerText& answer);
  void append_json(uint64_t address, const CodeLocation& location, AnswerText& answer);
  void append_text(uint64_t address, const CodeLocation& location, AnswerText& answer);
  std::string_view shown(std::string_view text, bool is_function);

  Style style_;
  std::span<const symbolicator::ManagedFrame> managed_;  // of the location being written
  symbolicator::NameCache shown_;
};

}  // namespace symship::cli
