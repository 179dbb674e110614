#pragma once

// The lines that stand for native frames. Any log prefix may come before one.

#include <optional>
#include <string_view>

#include "core/formats/arch.h"
#include "core/formats/build_id.h"
#include "symbolicator/text/intact_frame.h"
#include "symbolicator/text/scan.h"

namespace symship::symbolicator {

inline constexpr std::string_view kUnknownModule = "<unknown>";

// Who wrote a frame decides what its numbers mean.
enum class FrameStyle : uint8_t {
  android,    // Android's unwinder, which has stepped each caller's pc back into the call
  sanitizer,  // these have too
  backtrace,  // glibc, libunwind and the Dart VM print return addresses as they are
  thread,     // so do debuggers and JVMs, but they start with the instruction that was running
};

// What a frame's address counts from.
enum class AddressBase : uint8_t {
  module,   // nothing: it is the binary's own
  image,    // the start of the binary's first segment
  file,     // the start of its file
  mapping,  // the start of the mapping of its code
};

// The texts are views into the line. What is empty is not in it.
struct FrameLine {
  FrameStyle style = FrameStyle::android;
  std::string_view prefix;
  std::optional<uint64_t> number;
  std::string_view path;
  std::string name;            // of the module
  bool is_in_binary = true;    // false for bytecode, generated code and unmapped addresses
  bool is_in_archive = false;  // the path is an APK's
  BuildId id;
  std::string partial_id;  // the digits of one that may be cut off, or is a debug id
  std::optional<Arch> arch;
  unsigned pointer_size = 0;

  // A signal may have stopped it anywhere, so its address need not be at a call.
  bool may_be_interrupted = false;
  bool is_exact = false;    // its address is known to be no return address
  bool is_inlined = false;  // into the next frame, which has the same address
  bool is_history = false;  // no part of a stack: a call that memory tagging recorded

  std::optional<uint64_t> address;  // in the module
  AddressBase base = AddressBase::module;
  std::optional<uint64_t> process_address;
  std::optional<uint64_t> mapping_size;
  std::optional<uint64_t> mapping_offset;  // Android's "(offset 0x...)"
  std::string_view symbol;
  std::optional<uint64_t> symbol_offset;
  // Of a frame that is symbolicated already.
  std::string_view file;
  uint64_t line = 0;

  std::string_view advice;  // for when the line lacks its module, or where that was loaded
  // Of a line of the kernel's, which is a whole crash.
  std::string_view signal;
  std::string_view code;  // the bytes around the address, in hex

  bool has_raw_address() const {
    return style == FrameStyle::backtrace || style == FrameStyle::thread;
  }
};

// A path without its folders and archives.
std::string_view module_name(std::string_view path);
// Sets the name from the path, and what that shows of the kind of code.
void name_module(FrameLine& frame);
// Sets the prefix, the path and the name. Both parts of `text` may have spaces.
void split_off_path(std::string_view text, FrameLine& frame);
void add_stated_id(StatedId stated, FrameLine& frame);
// Android installs libraries in folders, and splits APKs, by their architecture.
std::optional<Arch> arch_in_path(std::string_view path);
// Where another module is named after an Android frame's own. What follows belongs to that one.
size_t start_of_other_module(std::string_view line, const FrameLine& frame);

// Whether a file of this name holds bytecode, or what ART compiled from it.
bool is_managed_code(std::string_view name);

// The forms in frame_forms.cc that have no pattern. These take the line without its id, and any
// text may follow the frame.
//
// #NN pc HEX PATH[!SONAME][ (offset 0xHEX)][ (SYMBOL[+DECIMAL])]
// ndk-stack has "0xHEX" in place of "pc HEX".
std::optional<FrameLine> parse_android_frame(std::string_view line);
// The same for a line that has been split, with its id.
FrameLine read_intact_frame(std::string_view line, const IntactFrame& intact);
// [at ]libunity.[0x]HEX(Native Method), or [at ]libc.abort(abort:DECIMAL)
std::optional<FrameLine> parse_unity_frame(std::string_view line);
// #N [0xHEX ][in ][FUNCTION ][FILE:LINE ][(PATH+0xHEX)]
std::optional<FrameLine> parse_sanitizer_frame(std::string_view line);
// [PATH][ ][([SYMBOL][+0xHEX])][ ][[0xHEX]]
std::optional<FrameLine> parse_backtrace_frame(std::string_view line);
// pc 0xHEX fp 0xHEX PATH+0xHEX
std::optional<FrameLine> parse_dart_frame(std::string_view line);

}  // namespace symship::symbolicator
