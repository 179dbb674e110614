#include "cli/location_report.h"

#include <array>
#include <charconv>

#include "cli/console.h"
#include "core/base/demangle.h"
#include "core/base/json.h"
#include "core/base/text.h"

namespace symship::cli {
namespace {

void append_number(uint64_t number, int base, std::string& text) {
  std::array<char, 20> digits{};
  const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), number, base).ptr;
  text.append(digits.data(), end - digits.data());
}

}  // namespace

void LocationReport::append(uint64_t address, const symbolicator::ResolvedAddress& resolved,
                            AnswerTexts& answer) {
  const CodeLocation& location = resolved.location;
  managed_ = resolved.managed;
  style_.json ? append_json(address, location, answer) : append_text(address, location, answer);
}

SourceFrame LocationReport::in_csharp(const CodeLocation& location, size_t index) const {
  SourceFrame frame = location.frames[index];
  if (managed_.empty()) return frame;
  const symbolicator::ManagedFrame& managed = managed_[index];
  if (style_.demangle && !managed.method.empty()) frame.function = managed.method;
  if (!managed.file.empty()) {
    frame.file = managed.file;
    frame.line = managed.line;
  }
  return frame;
}

void LocationReport::append_place(const SourceFrame& frame, AnswerTexts& answer) {
  std::string& out = answer.own();
  const auto add = [&](std::string_view key, std::string_view value) {
    out.append(out.back() == '{' ? "" : ",").append(key);
    answer.refer_to(value);
  };
  if (!frame.function.empty()) add(R"("function":)", shown(frame.function, true));
  if (!frame.file.empty()) add(R"("file":)", shown(frame.file, false));
  if (frame.line != 0) {
    add(R"("line":)", "");
    append_number(frame.line, 10, out);
  }
}

void LocationReport::append_json(uint64_t address, const CodeLocation& location,
                                 AnswerTexts& answer) {
  std::string& out = answer.own();
  append_number(address, 16, out += R"({"address":"0x)");
  out += R"(","frames":[)";
  for (size_t i = 0; i < location.frames.size(); ++i) {
    out += i == 0 ? "{" : ",{";
    append_place(in_csharp(location, i), answer);
    if (!managed_.empty() && !managed_[i].empty()) {
      const std::string_view signature = managed_[i].signature;
      if (!signature.empty()) out.append(R"(,"signature":)").append(shown(signature, false));
      out += R"(,"cpp":{)";
      append_place(location.frames[i], answer);
      out += '}';
    }
    out += '}';
  }
  out += ']';
  if (location.caveats.folded) out += R"(,"folded":true)";
  if (location.caveats.inlines_missing) out += R"(,"inlines_missing":true)";
  out += "}\n";
}

void LocationReport::append_text(uint64_t address, const CodeLocation& location,
                                 AnswerTexts& answer) {
  std::string& out = answer.own();
  append_number(address, 16, out += "0x");
  const size_t indent = (out += "  ").size();
  if (location.frames.empty()) out += "??\n";
  for (size_t i = 0; i < location.frames.size(); ++i) {
    const SourceFrame frame = in_csharp(location, i);
    const bool is_inlined = i + 1 < location.frames.size();
    if (i != 0) out.append(indent, ' ');
    answer.refer_to(frame.function.empty() ? std::string_view("??") : shown(frame.function, true));
    if (!frame.file.empty()) {
      out += " at ";
      answer.refer_to(shown(frame.file, false));
      if (frame.line != 0) append_number(frame.line, 10, out += ':');
    } else if (!is_inlined && !frame.function.empty()) {
      append_number(address - location.function_start, 16, out += " + 0x");
    }
    if (is_inlined) {
      out += " (inlined)";
    } else {
      if (location.caveats.folded) out += " (or an identical function)";
      if (location.caveats.inlines_missing) out += " (inlined calls not known)";
    }
    out += '\n';
  }
}

std::string_view LocationReport::shown(std::string_view text, bool is_function) {
  return shown_.get(text, [&](std::string_view) {
    std::string name = is_function && style_.demangle ? demangle(text) : std::string(text);
    if (style_.json) return printable_json(json_string(name));
    if (find_control(name, "")) name = printable(name);
    return name;
  });
}

}  // namespace symship::cli
