#pragma once

// Turns (module, address) into frames, for every kind of crash:
//
//   const ModuleMatch& module = finder.find({.name = "libgame.so", .id = id});
//   output.begin_thread(thread);
//   output.print_line(a_line_that_stands_for_the_raw_frame);
//   resolver.report({.module = &module, .address = FrameAddress(0x1a2b)}, "    ", output);

#include <set>
#include <span>
#include <vector>

#include "symbolicator/native/code_address.h"
#include "symbolicator/native/module_finder.h"
#include "symbolicator/native/source_context.h"
#include "symbolicator/report/crash_output.h"

namespace symship::symbolicator {

struct NativeFrame {
  const ModuleMatch* module = nullptr;   // null for code that is in no file
  std::optional<FrameAddress> address;   // in the module's own address space
  std::string_view function;             // what the crash calls it, for when there are no symbols
  const NamedLocation* found = nullptr;  // at `address`, if that has been looked up already
  size_t stack = 0;                      // differs between the stacks of a log
  size_t index = 0;                      // in its stack, from the innermost
  bool is_in_crashed_thread = false;
  // As in ReportedFrame.
  std::string_view found_by;
  size_t repeats = 0;
  size_t omitted_before = 0;
  bool is_unplaced_caller = false;  // `address` is not known, but would be a return address
};

// What is known of the frame without symbols.
ReportedFrame bare_frame(const NativeFrame& native);

class FrameResolver {
 public:
  // `context_lines` of stored source are shown on each side of a crash's line.
  FrameResolver(const Stores& stores, uint32_t context_lines, Diagnostics& diagnostics)
      : stores_(stores), diagnostics_(diagnostics), source_(context_lines, diagnostics) {}

  // Prints the address's frames, innermost first. Without symbols it prints nothing, adds the one
  // bare frame and lists the module as missing. A damaged table is reported as an error.
  void report(const NativeFrame& native, std::string_view margin, CrashOutput& output);

  // A value for NativeFrame::stack that differs from all earlier ones, and from any small number.
  size_t new_stack() { return ~++stacks_; }

 private:
  // The frames last until the next call.
  std::span<const ReportedFrame> resolve(const NativeFrame& native, FrameAddress address);

  const Stores& stores_;
  Diagnostics& diagnostics_;
  SourceContext source_;
  size_t stacks_ = 0;
  std::set<std::pair<const ModuleSymbols*, bool>> used_;  // and whether by name
  // Kept from one frame to the next, so that most frames allocate nothing.
  NamedLocation named_;
  std::vector<ReportedFrame> frames_;
  BuildId last_id_;
  std::string last_id_in_hex_;
};

}  // namespace symship::symbolicator
