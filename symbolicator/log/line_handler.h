#pragma once

// A log is symbolicated line by line, and may mix formats. Each family of formats has a handler.

#include <compare>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "io/line_reader.h"

namespace symship {

// In these three, what is empty or zero is not known.
struct ReportedThread {
  std::string name;
  bool crashed = false;
  std::string exception;
};

struct ReportedFrame {
  std::string module;
  std::string build_id;
  std::optional<uint64_t> address;
  std::string function;
  std::string file;
  uint64_t line = 0;
  bool inlined = false;  // into the frame that follows
  // When a frame has several readings, each one's frames carry its number, from 1.
  unsigned alternative = 0;
};

struct MissingSymbols {
  std::string module;
  std::string build_id;
  std::string mapping;  // the map id that frames named

  auto operator<=>(const MissingSymbols&) const = default;
};

// Takes a handler's results in both forms: text, and the structure that --json prints.
class CrashOutput {
 public:
  virtual ~CrashOutput() = default;

  virtual void print_line(std::string_view text) = 0;
  // The frames that follow belong to it. A thread that gets none is left out.
  virtual void begin_thread(const ReportedThread& thread) = 0;
  // Innermost first.
  virtual void add_frame(const ReportedFrame& frame) = 0;
  virtual void add_missing(const MissingSymbols& missing) = 0;
};

class LineHandler {
 public:
  virtual ~LineHandler() = default;

  // Looks at log.line(), and may peek() at later ones. Returns true if it has printed what stands
  // for the line; otherwise the next handler is asked.
  virtual bool handle(LineReader& log, CrashOutput& output) = 0;
  // Called at the end of the log.
  virtual void finish(CrashOutput& /*output*/) {}
};

// Offers each line to the handlers in their order, and prints those that none takes.
void symbolicate_log(LineReader& log, std::span<const std::unique_ptr<LineHandler>> handlers,
                     CrashOutput& output);

}  // namespace symship
