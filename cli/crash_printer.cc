#include "cli/crash_printer.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace symship {
namespace {

void set_if_known(Json& json, const char* key, const std::string& value) {
  if (!value.empty()) json[key] = value;
}

Json to_json(const ReportedFrame& frame) {
  Json json;
  set_if_known(json, "module", frame.module);
  set_if_known(json, "build_id", frame.build_id);
  if (frame.address) json["address"] = fmt::format("{:#x}", *frame.address);
  set_if_known(json, "function", frame.function);
  set_if_known(json, "file", frame.file);
  if (frame.line != 0) json["line"] = frame.line;
  json["inlined"] = frame.inlined;
  if (frame.alternative != 0) json["alternative"] = frame.alternative;
  return json;
}

Json to_json(const MissingSymbols& missing) {
  Json json;
  set_if_known(json, "module", missing.module);
  set_if_known(json, "build_id", missing.build_id);
  set_if_known(json, "mapping", missing.mapping);
  return json;
}

}  // namespace

void CrashPrinter::print_line(std::string_view text) {
  if (console_.wants_json()) return;
  console_.print(text);
  console_.print("\n");
}

void CrashPrinter::begin_thread(const ReportedThread& thread) {
  if (!threads_.empty() && threads_.back().frames.empty()) threads_.pop_back();
  threads_.push_back({thread});
}

void CrashPrinter::add_frame(const ReportedFrame& frame) {
  has_frames_ = true;
  if (!console_.wants_json()) return;
  if (threads_.empty()) threads_.emplace_back();
  threads_.back().frames.push_back(frame);
}

void CrashPrinter::add_missing(const MissingSymbols& missing) {
  missing_.insert(missing);
}

void CrashPrinter::finish() {
  if (!console_.wants_json()) return;
  Json json = {{"threads", Json::array()}, {"missing", Json::array()}};
  for (const auto& [heading, frames] : threads_) {
    if (frames.empty()) continue;
    Json thread = {{"crashed", heading.crashed}};
    set_if_known(thread, "name", heading.name);
    set_if_known(thread, "exception", heading.exception);
    for (const ReportedFrame& frame : frames) thread["frames"].push_back(to_json(frame));
    json["threads"].push_back(std::move(thread));
  }
  for (const MissingSymbols& missing : missing_) json["missing"].push_back(to_json(missing));
  console_.print_json(std::move(json));
}

}  // namespace symship
