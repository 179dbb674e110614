#pragma once

#include <set>
#include <vector>

#include "cli/console.h"
#include "symbolicator/log/line_handler.h"

namespace symship {

// Prints symbolicate's text as it comes or, for --json, collects the threads and prints them last.
class CrashPrinter : public CrashOutput {
 public:
  explicit CrashPrinter(Console& console) : console_(console) {}

  void print_line(std::string_view text) override;
  void begin_thread(const ReportedThread& thread) override;
  void add_frame(const ReportedFrame& frame) override;
  void add_missing(const MissingSymbols& missing) override;

  bool has_frames() const { return has_frames_; }
  void finish();

 private:
  struct Thread {
    ReportedThread heading;
    std::vector<ReportedFrame> frames;
  };

  Console& console_;
  bool has_frames_ = false;
  std::vector<Thread> threads_;
  std::set<MissingSymbols> missing_;
};

}  // namespace symship
