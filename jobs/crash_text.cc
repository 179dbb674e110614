#include "jobs/crash_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

#include "core/base/text.h"
#include "symbolicator/report/function_names.h"
#include "symbolicator/text/scan.h"

namespace symship::jobs {
namespace {

bool has_escape(std::string_view text) {
  return symbolicator::contains(text, "\x1b");
}

// A log keeps its colours, but must not steer the terminal in any other way.
std::string printable_with_colors(std::string_view line) {
  std::string text;
  for (size_t start = 0; (start = line.find("\x1b[")) != std::string_view::npos;) {
    const size_t end = std::min(line.find_first_not_of("0123456789;", start + 2), line.size());
    const bool is_color = line.substr(end).starts_with('m');
    text += printable(line.substr(0, is_color ? start : end), "\t\n");
    if (is_color) text += line.substr(start, end - start);
    line.remove_prefix(end);
  }
  return text + printable(line, "\t\n");
}

// The file's name, and as many of the folders before it as fit.
std::string short_path(std::string_view path) {
  constexpr size_t kLongPath = 60;
  if (path.size() <= kLongPath) return std::string(path);
  const size_t start =
      std::min(path.find_first_of("/\\", path.size() - kLongPath + 3), path.find_last_of("/\\"));
  return start == std::string_view::npos ? std::string(path)
                                         : fmt::format("...{}", path.substr(start));
}

void add_printable(std::string_view unsafe, std::string& text) {
  text += find_control(unsafe, "\t") ? std::string_view(printable(unsafe, "\t")) : unsafe;
}

void add_place_number(uint64_t number, std::string& text) {
  const fmt::format_int digits(number);
  (text += ':').append(digits.data(), digits.size());
}

}  // namespace

void CrashTextWriter::print_line(std::string_view text) {
  if (style_.is_for_terminal) {
    line_ = printable_with_colors(to_valid_utf8(text));
  } else {
    line_ = has_escape(text) ? printable_with_colors(text) : text;
  }
  write_(line_ += '\n');
}

void CrashTextWriter::print_frame(std::string_view margin,
                                  const symbolicator::ReportedFrame& frame) {
  const bool shortens = style_.is_for_terminal;
  std::string& text = frame_line_ = margin;
  if (frame.function.empty()) {
    add_colored(Color::function, "??", text);
  } else if (shortens) {
    add_colored(Color::function, name_of(frame), text);
  } else {
    add_colored(Color::function, frame.function, text);
  }
  if (!frame.file.empty()) {
    start_color(Color::place, text += " at ");
    add_printable(shortens ? std::string_view(short_path(frame.file)) : frame.file, text);
    if (frame.line != 0) add_place_number(frame.line, text);
    if (frame.column) add_place_number(*frame.column, text);
    end_color(text);
  } else if (frame.function_offset && !frame.function.empty()) {
    text += fmt::format(" + {:#x}", *frame.function_offset);
  }
  if (frame.inlined) {
    start_color(Color::remark, text);
    end_color(text += " (inlined)");
  }
  if (frame.folded) add_colored(Color::warning, " (or an identical function)", text);
  if (frame.inlines_missing) add_colored(Color::warning, " (inlined calls not known)", text);
  if (shortens || has_escape(margin)) {
    print_line(text);
  } else {
    write_(text += '\n');
  }
  for (const auto& [number, source] : frame.source) {
    const bool is_own = number == frame.line;
    const std::string row = fmt::format("{} {:>5} |{}{}", is_own ? '>' : ' ', number,
                                        source.empty() ? "" : " ", source);
    print_line(std::string(margin) + colored(is_own ? Color::function : Color::remark, row));
  }
}

void CrashTextWriter::finish(const SymbolicateResult& result) {
  bool has_heading = false;
  for (const symbolicator::MissingSymbols& symbols : result.missing) {
    // A Java trace must end as R8 ends it; its missing mapping has had a warning.
    if (symbols.module.empty()) continue;
    if (!std::exchange(has_heading, true)) {
      print_line("\n" + colored(Color::warning, "No symbols for:"));
    }
    std::string text = "  " + symbols.module;
    if (!symbols.build_id.empty()) text += fmt::format(" (build id {})", symbols.build_id);
    if (!symbols.reason.empty()) {
      text += fmt::format(": {}{}", symbols.reason, hint_for_({symbols.code}));
    }
    print_line(printable(text));
  }
}

void CrashTextWriter::print_heading(std::string_view text) {
  print_line(colored(Color::warning, text));
}

void CrashTextWriter::print_stack(std::string_view margin, const symbolicator::Crash& crash) {
  constexpr size_t kMaxShown = 32;
  const size_t shown = std::min(crash.frames.size(), kMaxShown);
  for (const symbolicator::ReportedFrame& frame : std::span(crash.frames).first(shown)) {
    if (!frame.file.empty() || frame.module.empty()) {
      print_frame(margin, frame);
      continue;
    }
    std::string text = frame.function.empty() ? "" : name_of(frame) + " in ";
    text += frame.module;
    if (frame.address) text += fmt::format(" + {:#x}", *frame.address);
    print_line(std::string(margin) + colored(Color::remark, text));
  }
  if (shown < crash.frames.size()) print_line(std::string(margin) + "...");
}

std::string CrashTextWriter::name_of(const symbolicator::ReportedFrame& frame) const {
  return style_.is_for_terminal ? symbolicator::short_function_name(frame.function)
                                : frame.function;
}

std::string CrashTextWriter::colored(Color color, std::string_view unsafe) const {
  std::string text;
  add_colored(color, unsafe, text);
  return text;
}

void CrashTextWriter::add_colored(Color color, std::string_view unsafe, std::string& text) const {
  start_color(color, text);
  add_printable(unsafe, text);
  end_color(text);
}

void CrashTextWriter::start_color(Color color, std::string& text) const {
  if (style_.has_color) text += fmt::format("\x1b[{}m", static_cast<int>(color));
}

void CrashTextWriter::end_color(std::string& text) const {
  if (style_.has_color) text += "\x1b[0m";
}

}  // namespace symship::jobs
