#include "cli/console.h"

#include <llvm/Support/Process.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "cli/hints.h"
#include "core/base/error.h"
#include "core/base/host.h"
#include "core/base/json.h"
#include "core/base/text.h"
#include "jobs/json_writer.h"

namespace symship::cli {
namespace {

[[noreturn]] void fail_to_print() {
  fail("cannot write to standard output: {}", std::generic_category().message(errno));
}

// Spaces work on every terminal, unlike escape codes.
std::string erase(const std::string& line) {
  return line.empty() ? "" : fmt::format("\r{:{}}\r", "", line.size());
}

}  // namespace

// The hint ends the message, unless that is left to the values which its flag takes.
void add_hint(Diagnostic& diagnostic) {
  std::string& message = diagnostic.message;
  const bool lists_values = diagnostic.code == "arch-needed"_code;
  message.insert(lists_values ? message.rfind(" (") : message.size(), hint_for(diagnostic.code));
}

bool Console::has_errors() const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(diagnostics_, &Diagnostic::is_error);
}

std::vector<Diagnostic> Console::diagnostics() const {
  const std::lock_guard lock(mutex_);
  return diagnostics_;
}

void Console::report(Diagnostic diagnostic) {
  add_hint(diagnostic);
  const std::lock_guard lock(mutex_);
  const std::string line =
      fmt::format("{}: {}\n", diagnostic.severity_name(), printable(diagnostic.text()));
  (void)std::fflush(stdout);  // both may go to one file; flush() reports a failure
  write_to_stream(stderr, erase(status_) + line + status_);
  diagnostics_.push_back(std::move(diagnostic));
}

void Console::show_status(const std::string& line) {
  if (!llvm::sys::Process::StandardErrIsDisplayed()) return;
  const std::lock_guard lock(mutex_);
  write_to_stream(stderr, erase(status_) + line);
  status_ = line;
}

std::string printable_json(std::string_view json) {
  std::string result;
  while (const std::optional<ControlCharacter> control = find_control(json, "\n\t")) {
    result += fmt::format("{}\\u{:04x}", json.substr(0, control->offset), control->code_point);
    json.remove_prefix(control->offset + control->size);
  }
  result += json;
  return result;
}

void Console::print(std::string_view text) {
  if (!find_control(text, "\n\t")) return print_raw(text);
  print_raw(json_ ? printable_json(text) : printable(text, "\n\t"));
}

void Console::print_raw(std::string_view text) {
  has_printed_ = true;
  if (!write_to_stream(stdout, text)) fail_to_print();
}

void Console::flush() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) fail_to_print();
}

void Console::print_json(Json result, std::span<const Diagnostic> findings) {
  if (result.is_null()) result = Json::object();
  std::string text = to_json_text(result);
  text.pop_back();
  jobs::JsonWriter json(text, !result.empty());
  json.messages(diagnostics(), findings);
  json.end_object();
  print(text + '\n');
}

void Console::print_json_of_failure() {
  if (json_ && !has_printed_) print_json(Json::object());
}

}  // namespace symship::cli
