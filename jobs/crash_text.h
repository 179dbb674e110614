#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "jobs/crash_json.h"

namespace symship::jobs {

struct TextStyle {
  // Long names and paths are shortened, and a log's control characters do not get through.
  bool is_for_terminal = false;
  bool has_color = false;
};

// Writes a crash as its own text with the frames added, line by line.
class CrashTextWriter : public symbolicator::CrashSink {
 public:
  using Write = CrashJsonWriter::Write;

  CrashTextWriter(Write write, HintFor hint_for, TextStyle style = {})
      : write_(std::move(write)), hint_for_(hint_for), style_(style) {}

  void print_line(std::string_view text) override;
  void print_frame(std::string_view margin, const symbolicator::ReportedFrame& frame) override;
  void begin_thread(const symbolicator::ReportedThread& /*thread*/) override {}
  void add_frame(const symbolicator::ReportedFrame& /*frame*/) override {}

  // Ends the text with what had no symbols.
  void finish(const SymbolicateResult& result);

  // For text that stands between crashes.
  void print_heading(std::string_view text);
  // The innermost frames of a crash, with or without symbols.
  void print_stack(std::string_view margin, const symbolicator::Crash& crash);

 private:
  // The parameters of ANSI's "select graphic rendition".
  enum class Color : uint8_t { function = 1, remark = 2, place = 32, warning = 33 };

  std::string name_of(const symbolicator::ReportedFrame& frame) const;
  std::string colored(Color color, std::string_view unsafe) const;
  void add_colored(Color color, std::string_view unsafe, std::string& text) const;
  void start_color(Color color, std::string& text) const;
  void end_color(std::string& text) const;

  Write write_;
  HintFor hint_for_;
  TextStyle style_;
  // Reused, so that printing allocates nothing.
  std::string frame_line_;
  std::string line_;
};

}  // namespace symship::jobs
