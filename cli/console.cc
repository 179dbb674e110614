#include "cli/console.h"

#include <cerrno>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <system_error>

#include "base/error.h"

namespace symship {
namespace {

[[noreturn]] void fail_to_print() {
  fail("cannot write to standard output: {}", std::generic_category().message(errno));
}

// Spaces work on every terminal, unlike escape codes.
std::string erase(const std::string& line) {
  return line.empty() ? "" : fmt::format("\r{:{}}\r", "", line.size());
}

}  // namespace

bool Console::has_errors() const {
  const std::lock_guard lock(mutex_);
  return !errors_.empty();
}

void Console::report(std::string_view label, const std::string& message,
                     std::vector<std::string>& log) {
  const std::lock_guard lock(mutex_);
  log.push_back(message);
  std::fputs(fmt::format("{}{}: {}\n{}", erase(status_), label, message, status_).c_str(), stderr);
}

void Console::show_status(const std::string& line) {
  const std::lock_guard lock(mutex_);
  std::fputs((erase(status_) + line).c_str(), stderr);
  status_ = line;
}

void Console::warning(const std::string& message) {
  report("warning", message, warnings_);
}

void Console::error(const std::string& message) {
  report("error", message, errors_);
}

void Console::print(std::string_view text) {
  has_printed_ = true;
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) fail_to_print();
}

void Console::flush() {
  if (std::fflush(stdout) != 0) fail_to_print();
}

std::string Console::with_messages(Json result) const {
  const std::lock_guard lock(mutex_);
  result["warnings"] = warnings_;
  result["errors"] = errors_;
  return to_json_text(result) + '\n';
}

void Console::print_json(Json result) {
  print(with_messages(std::move(result)));
}

void Console::print_end_of_json(Json rest) {
  print(with_messages(std::move(rest)).substr(1));
}

void Console::print_json_of_failure() {
  if (json_ && !has_printed_) print_json(Json::object());
}

std::string to_json_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace symship
