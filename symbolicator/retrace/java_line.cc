#include "symbolicator/retrace/java_line.h"

#include <algorithm>
#include <array>

#include "symbolicator/text/pasted.h"
#include "symbolicator/text/scan.h"

namespace symship::symbolicator {
namespace {

constexpr size_t kMaxCandidates = 16;

// Dots, slashes and quotes count as part of a name.
constexpr std::array<bool, 256> kIsNameCharacter = [] {
  std::array<bool, 256> table{};
  for (unsigned c = 0; c < table.size(); ++c) table[c] = !is_space(static_cast<char>(c));
  for (const char c : std::string_view("[];:()<>")) table[static_cast<uint8_t>(c)] = false;
  return table;
}();

// Traces that went through a web page have this for a space.
constexpr std::string_view kNoBreakSpace = "\u00a0";

bool starts_with_space(std::string_view text) {
  return !text.empty() && (is_space(text[0]) || text.starts_with(kNoBreakSpace));
}

std::string_view skip_spaces(std::string_view text) {
  text = trim_start(text);
  while (consume_prefix(text, kNoBreakSpace)) text = trim_start(text);
  return text;
}

std::string_view name_at_start_of(std::string_view text) {
  if (text.empty() || is_digit(text[0])) return {};
  size_t size = 0;
  while (size < text.size() && kIsNameCharacter[static_cast<uint8_t>(text[size])] &&
         !starts_with_space(text.substr(size))) {
    ++size;
  }
  return text.substr(0, size);
}

// The JVM puts the class loader and module before a class: "app/module@1.0/a.b".
std::string_view without_module(std::string_view name) {
  return name.substr(name.rfind('/') + 1);
}

// `adb logcat -v color` ends every line with one.
bool remove_last_color_code(std::string_view& text) {
  if (!text.ends_with('m')) return false;
  std::string_view rest = text.substr(0, text.size() - 1);
  rest = rest.substr(0, rest.find_last_not_of("0123456789;") + 1);
  if (!rest.ends_with("\x1b[")) return false;
  text = rest.substr(0, rest.size() - 2);
  return true;
}

// R8 allows any of Unicode's separators after a frame.
std::string_view trim_line_end(std::string_view text) {
  while (true) {
    text = trim_end(text);
    if (remove_last_color_code(text)) continue;
    const std::string_view last = text.substr(text.size() - std::min<size_t>(text.size(), 3));
    const bool is_wide = (last >= "\u2000" && last <= "\u200a") || last == "\u1680" ||
                         last == "\u2028" || last == "\u2029" || last == "\u202f" ||
                         last == "\u205f" || last == "\u3000";
    if (!is_wide && !text.ends_with(kNoBreakSpace)) return text;
    text.remove_suffix(is_wide ? 3 : 2);
  }
}

// The line up to the ')' that ends a frame, or nothing if it cannot be one.
std::string_view before_closing_bracket(std::string_view line) {
  line = without_closing_quote(trim_line_end(line));
  if (line.ends_with(']')) {
    // Logback and Log4j add the class's jar.
    line = line.substr(0, std::min(line.rfind('['), line.size()));
    if (line.ends_with('~')) line.remove_suffix(1);
    line = trim_line_end(line);
  }
  return line.ends_with(')') ? line.substr(0, line.size() - 1) : std::string_view();
}

bool is_word_character(char c) {
  return is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

// Reads "CLASS.METHOD(FILE:LINE", which is all of `text`.
std::optional<JavaFrame> parse_call(std::string_view text) {
  std::string_view name = name_at_start_of(text);
  std::string_view rest = text.substr(name.size());
  if (name.ends_with('.') && (consume_prefix(rest, "<init>") || consume_prefix(rest, "<clinit>"))) {
    name = text.substr(0, text.size() - rest.size());
  }
  rest = skip_spaces(rest);
  if (!consume_prefix(rest, "(")) return std::nullopt;
  // What follows a bracket that closes the frame is not its file, and must not be replaced.
  if (rest.find(')') < rest.find('(')) return std::nullopt;
  size_t method = name.size();
  do {
    if (method <= 2) return std::nullopt;
    --method;
  } while (name[method - 1] != '.' || is_digit(name[method]));

  JavaFrame frame{.class_name = without_module(name.substr(0, method - 1)),
                  .method = name.substr(method),
                  .file = rest};
  const size_t colon = rest.find_last_not_of("0123456789");
  if (colon != kNowhere && rest[colon] == ':' && colon + 1 < rest.size()) {
    frame.file = rest.substr(0, colon);
    frame.line = parse_number<int32_t>(rest.substr(colon + 1)).value_or(kNoLine);
  }
  frame.line_text = rest.substr(frame.file.size());
  return frame;
}

bool is_java_file(std::string_view file) {
  return file.ends_with(".java") || file.ends_with(".kt") || file.starts_with("r8-map-id-") ||
         file == "SourceFile" || file == "Unknown Source" || file == "Native Method";
}

// `line` ends before the frame's closing bracket.
std::optional<JavaFrame> parse_frame_with_at(std::string_view line) {
  for (size_t at = line.find("at"); at != kNowhere; at = line.find("at", at + 2)) {
    const std::string_view rest = line.substr(at + 2);
    if (!starts_with_space(rest) || (at > 0 && is_word_character(line[at - 1]))) continue;
    if (std::optional<JavaFrame> frame = parse_call(skip_spaces(rest))) {
      frame->prefix = line.substr(0, at);
      return frame;
    }
  }
  return std::nullopt;
}

// A remark, or the rest of a record, may follow a frame.
std::optional<JavaFrame> parse_frame_before_text(std::string_view line) {
  constexpr unsigned kMaxTries = 4;
  size_t close = line.find(')');
  for (unsigned i = 0; i < kMaxTries && close != kNowhere; ++i, close = line.find(')', close + 1)) {
    const std::optional<JavaFrame> frame = parse_frame_with_at(line.substr(0, close));
    if (!frame || (!is_java_file(frame->file) && frame->line == kNoLine)) continue;
    // Not "java.lang.Error: failed at a.b.c(SourceFile:1) twice".
    std::string_view words = frame->prefix;
    const bool is_in_message =
        consume_suffix(words, " ") && contains(words, ": ") && is_word_character(words.back());
    return is_in_message ? std::nullopt : frame;
  }
  return std::nullopt;
}

// Unity logs the frames of a Java exception without "at". Only their file part tells them from
// text.
std::optional<JavaFrame> parse_frame_without_at(std::string_view line) {
  const size_t open = line.rfind('(');
  if (open == kNowhere) return std::nullopt;
  const size_t start = trim_end(line.substr(0, open)).find_last_of(" \t") + 1;
  const std::string_view prefix = trim_end(line.substr(0, start));
  if (!prefix.empty() && !prefix.ends_with(':') && prefix.find("Unity") == kNowhere) {
    return std::nullopt;
  }
  std::optional<JavaFrame> frame = parse_call(line.substr(start));
  if (!frame || !is_java_file(frame->file)) return std::nullopt;
  frame->prefix = line.substr(0, start);
  return frame;
}

// The name that starts `text`, if the end of the line, ':' or ']' follows it.
std::string_view whole_name_at_start_of(std::string_view text) {
  const std::string_view name = name_at_start_of(text);
  text.remove_prefix(name.size());
  return text.empty() || text[0] == ':' || text[0] == ']' ? name : std::string_view();
}

// The name after the ':' or '"' at `position` and some space.
std::string_view name_after_separator(std::string_view line, size_t position) {
  if (position + 1 >= line.size() || (line[position] != ':' && line[position] != '"')) return {};
  if (!starts_with_space(line.substr(position + 1))) return {};
  return whole_name_at_start_of(skip_spaces(line.substr(position + 1)));
}

}  // namespace

std::optional<JavaFrame> parse_java_frame(std::string_view line) {
  if (!contains(line, ")")) return std::nullopt;
  const std::string_view call = before_closing_bracket(line);
  if (std::optional<JavaFrame> frame = parse_frame_with_at(call)) return frame;
  if (std::optional<JavaFrame> frame = parse_frame_without_at(call)) return frame;
  return parse_frame_before_text(line);
}

std::string_view exception_name_as_r8_reads_it(std::string_view line) {
  const std::string_view first = name_at_start_of(line);
  if (const std::string_view second = name_after_separator(line, first.size());
      !first.empty() && !second.empty()) {
    return without_module(first == "Suppressed" ? second : first);
  }
  for (size_t position = line.size(); position-- > 0;) {
    const std::string_view name = name_after_separator(line, position);
    if (!name.empty()) return without_module(name);
  }
  return without_module(whole_name_at_start_of(line));
}

std::vector<std::string_view> exception_name_candidates(std::string_view line,
                                                        std::string_view frame_prefix) {
  line = trim_line_end(line);
  std::vector<std::string_view> names;
  char previous = ':';
  std::string_view rest = skip_spaces(line);
  // The Play Console and Crashlytics put no colon after these.
  if (consume_prefix(rest, "Exception ") || consume_prefix(rest, "Caused by ")) {
    rest = skip_spaces(rest);
  }
  while (!rest.empty() && names.size() < kMaxCandidates) {
    if (take_fence(rest)) previous = ':';
    const std::string_view name = whole_name_at_start_of(rest);
    const bool may_start_here =
        previous == ':' || previous == '"' || line.size() - rest.size() <= frame_prefix.size();
    // A name that the frames' prefix has too is the log's tag.
    if (may_start_here && !name.empty()) {
      const std::string_view with_colon = rest.substr(0, name.size() + 1);
      if (frame_prefix.find(with_colon) == kNowhere) names.push_back(without_module(name));
    }
    for (; !rest.empty() && !starts_with_space(rest); rest.remove_prefix(1)) previous = rest[0];
    rest = skip_spaces(rest);
  }
  return names;
}

bool continues_java_trace(std::string_view line) {
  return line.find("Caused by:") != kNowhere || line.find("Suppressed:") != kNowhere ||
         line.find("[CIRCULAR REFERENCE:") != kNowhere || line.starts_with("Caused by ");
}

std::string_view parse_locked_class(std::string_view line) {
  constexpr std::string_view kMark = "> (a ";
  const size_t mark = line.find(kMark);
  if (mark == kNowhere || line.rfind("- ", mark) == kNowhere) return {};
  line.remove_prefix(mark + kMark.size());
  // ART and HotSpot differ on the monitor of a static method.
  if (!consume_prefix(line, "java.lang.Class<")) consume_prefix(line, "java.lang.Class for ");
  return name_at_start_of(line);
}

std::optional<std::string_view> parse_thread_name(std::string_view line) {
  const size_t open = line.find('"');
  const size_t close = line.rfind('"');
  if (open == close) return std::nullopt;
  const std::string_view rest = line.substr(close);
  if (rest.find(" prio=") == kNowhere && rest.find(" tid=") == kNowhere) return std::nullopt;
  return line.substr(open + 1, close - open - 1);
}

}  // namespace symship::symbolicator
