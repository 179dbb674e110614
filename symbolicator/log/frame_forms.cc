#include "symbolicator/log/frame_forms.h"

#include <bit>
#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "symbolicator/text/line_pattern.h"
#include "symbolicator/text/marks.h"
#include "symbolicator/text/scan.h"

namespace symship::symbolicator {
namespace {

enum Trait : uint8_t {
  kRejoined = 1,  // it is found again when wrapped or joined; that takes a pattern with a sure end
  kExact = 2,
  kHistory = 4,
  kNoBinary = 8,
  kAlone = 16,  // it is so plain that after other text it is no frame
};

// A pattern (text/line_pattern.h) is matched against the line without its id, which any form may
// end in. It may have these fields:
//
//   number   the frame's, in its stack         path        of the module
//   address  in the module, from `base`        symbol      and `distance` from its start
//   pc       the address in the process        file, line  of a frame that needs no symbols
//   start    of the mapping, and its `size`
struct FrameForm {
  std::string_view marks;  // as in text/marks.h
  std::string_view pattern;
  FrameStyle style = FrameStyle::android;
  AddressBase base = AddressBase::module;
  unsigned traits = 0;
  std::string_view advice;  // as in FrameLine
  std::string_view signal;
  // In place of a pattern, for a form that varies too much.
  std::optional<FrameLine> (*parse)(std::string_view line) = nullptr;
};

constexpr std::string_view kEuStackAdvice = "run eu-stack with -b -m";

constexpr FrameForm eu_stack_form(std::string_view pattern) {
  return {" 0x", pattern, FrameStyle::thread, AddressBase::image, 0, kEuStackAdvice};
}

constexpr FrameForm kernel_form(std::string_view marks, std::string_view pattern,
                                std::string_view signal) {
  return {marks, pattern, FrameStyle::thread, AddressBase::file, kRejoined, {}, signal};
}

constexpr FrameForm jvm_form(std::string_view marks, std::string_view pattern, unsigned traits) {
  return {marks, pattern, FrameStyle::thread, AddressBase::image, traits};
}

constexpr std::string_view kModuleMarks = ".so:|.apk:|.odex:|.oat:|.jar:|.vdex:";

// The first that fits wins.
constexpr FrameForm kFrameForms[] = {
    // Godot from 4.7, where a line of glibc's may follow.
    {") - ", "[<number:d>] <pc:x> (<path:p>+<address:x>) - ", FrameStyle::backtrace,
     AddressBase::image},
    // Android's unwinder, and ndk-stack.
    {.marks = "#", .parse = parse_android_frame},
    // systemd-coredump. Sentry's events are written so too, and only they have "(exact)".
    {"(exact)", "#<number:d> 0x<pc:x> <symbol:s> (<path:p> + 0x<address:x>) (exact)",
     FrameStyle::thread, AddressBase::image, kExact},
    {" + 0x", "#<number:d> 0x<pc:x> <symbol:s> (<path:p> + 0x<address:x>)", FrameStyle::thread,
     AddressBase::image, kRejoined},
    // A sanitizer's "in f (lib+0x1)" would pass for one of the forms below.
    {.marks = "#", .parse = parse_sanitizer_frame},
    {"stack_record", "stack_record fp:%|<:*> pc:<path:p>+0x<address:x>", FrameStyle::sanitizer,
     AddressBase::module, kHistory},
    {"record_addr:", "record_addr:%|0x<:x> record:0x<:x> (<path:p>+0x<address:x>)",
     FrameStyle::sanitizer, AddressBase::module, kHistory | kRejoined},
    // LLVM's signal handler: with a module, with a source line, and as symbolizer markup.
    {"+0x", "#<number:d> 0x<pc:x> {<symbol:s> }(<path:p>+0x<address:x>)", FrameStyle::backtrace},
    {" 0x", "#<number:d> 0x<pc:X> <symbol:s> <file:w>:<line:d>:<:d>", FrameStyle::backtrace},
    {"{{{bt:", "bt:<number:d>:0x<pc:x>:pc", FrameStyle::backtrace, AddressBase::module, kExact,
     "include the \"module\" and \"mmap\" lines above them"},
    {"{{{bt:", "bt:<number:d>:0x<pc:x>", FrameStyle::backtrace, AddressBase::module, 0,
     "include the \"module\" and \"mmap\" lines above them"},
    // Dart, in a build that keeps its names.
    {".dart:", "#<number:d> <symbol:s> (<file:p>:<line:d>{:<:d>})", FrameStyle::backtrace,
     AddressBase::module, kNoBinary},
    {".dart)", "#<number:d> <symbol:s> (<file:p>)", FrameStyle::backtrace, AddressBase::module,
     kNoBinary},
    // Linux's log. It has the offset in the file from 6.9.
    kernel_form("segfault at",
                "segfault at %|<:x> ip <pc:x> sp <:x> error <:x>"
                " in <path:p>[{<address:x>,}<start:x>+<size:x>]",
                "SIGSEGV"),
    kernel_form("general protection",
                "general protection {fault }ip:%|<pc:x> sp:<:x> error:<:x>"
                " in <path:p>[{<address:x>,}<start:x>+<size:x>]",
                "SIGSEGV"),
    kernel_form("trap invalid",
                "trap invalid opcode ip:%|<pc:x> sp:<:x> error:<:x>"
                " in <path:p>[{<address:x>,}<start:x>+<size:x>]",
                "SIGILL"),
    kernel_form("trap divide",
                "trap divide error ip:%|<pc:x> sp:<:x> error:<:x>"
                " in <path:p>[{<address:x>,}<start:x>+<size:x>]",
                "SIGFPE"),
    kernel_form("trap stack",
                "trap stack segment ip:%|<pc:x> sp:<:x> error:<:x>"
                " in <path:p>[{<address:x>,}<start:x>+<size:x>]",
                "SIGBUS"),
    {"segfault at", "segfault at <:x> ip <pc:x> sp <:x> error <:x>", FrameStyle::thread,
     AddressBase::file, 0, "the kernel names none for an address that is in no file", "SIGSEGV"},
    // A JVM's crash log: native code, its own code, and then Java and generated code.
    jvm_form("+0x", "C [%|<path:p>+0x<address:x>]{ <symbol:s>+0x<distance:x>}", kRejoined),
    jvm_form("+0x", "V [%|<path:p>+0x<address:x>]{ <symbol:s>+0x<distance:x>}", kRejoined),
    jvm_form("C  0x|C 0x0000", "C 0x<pc:X>$", kNoBinary),
    jvm_form("j  |j java", "j <symbol:w>(<:*>+<:d>", kNoBinary),
    jvm_form(" bytes) @ 0x", "J <:d>{%} {c<:d> }{C<:d> }{jvmci }<symbol:w>(<:*> bytes) @ 0x<pc:x>",
             kNoBinary),
    jvm_form("v  ~|v ~", "v ~<symbol:*>", kNoBinary),
    // GrapheneOS's crash dialog.
    {", pc ", "<path:p> (<symbol:s>+<distance:d>, pc <address:x>)", FrameStyle::android,
     AddressBase::module, kRejoined},
    {"(pc ", "<path:p> (pc <address:x>)", FrameStyle::android, AddressBase::module, kRejoined},
    // Bugsnag, which puts the address where a line number would be.
    {kModuleMarks, "at {<symbol:s>}(<path:l>:<address:d>)", FrameStyle::android,
     AddressBase::module, kRejoined},
    {kModuleMarks, "<path:l>:<address:d> - <symbol:*>"},
    {kModuleMarks, "<path:l>:<address:d> <symbol:*>", FrameStyle::android, AddressBase::module,
     kAlone},
    // glibc, libunwind, and Godot before 4.7.
    {.marks = "[0x|+0|[(nil)", .parse = parse_backtrace_frame},
    {.marks = "(Native|(Unknown|.0|lib", .parse = parse_unity_frame},
    {.marks = "pc 0x", .parse = parse_dart_frame},
    {"(??:", "[<number:d>] <symbol:s> (?\?:<:w>)", FrameStyle::backtrace, AddressBase::module, 0,
     "Godot prints a function's name in their place if it knows that"},
    // systemd-coredump before 245.
    {" 0x", "#<number:d> 0x<pc:X> <symbol:w> (<path:w>)$", FrameStyle::thread, AddressBase::image,
     0, "give the core file instead"},
    // eu-stack. With -a it marks the return addresses, and with -m it adds the module.
    eu_stack_form("#<number:d> 0x<pc:X> - 1 {<symbol:s> }- <path:p>"),
    eu_stack_form("#<number:d> 0x<pc:X> - 1{ <symbol:*>}"),
    eu_stack_form("#<number:d> 0x<pc:X> {<symbol:s> }- <path:p>"),
    eu_stack_form("#<number:d> 0x<pc:X>{ <symbol:*>}"),
};

// `text` names a module, and may start with the log's prefix.
bool read_path(std::string_view text, const FrameForm& form, FrameLine& frame) {
  frame.path = text;
  if (form.pattern.starts_with("<path")) {
    split_off_path(text, frame);
    if (!contains(frame.path, "/") && !frame.path.starts_with('<') &&
        !frame.path.starts_with('[') && !ends_in_module_extension(frame.path)) {
      return false;
    }
  }
  if (frame.path == "n/a") {
    frame.path = {};
    frame.address.reset();
  }
  name_module(frame);
  return true;
}

std::optional<FrameLine> parse_as(const FrameForm& form, std::string_view line) {
  if (form.parse != nullptr) return form.parse(line);
  const std::optional<LineFields> fields = match_line(form.pattern, line);
  if (!fields) return std::nullopt;
  FrameLine frame{.style = form.style,
                  .prefix = fields->prefix(),
                  .number = fields->number("number"),
                  .is_in_binary = (form.traits & kNoBinary) == 0,
                  .is_exact = (form.traits & kExact) != 0,
                  .is_history = (form.traits & kHistory) != 0,
                  .address = fields->number("address"),
                  .base = form.base,
                  .process_address = fields->number("pc"),
                  .mapping_size = fields->number("size"),
                  .symbol = fields->text("symbol"),
                  .symbol_offset = fields->number("distance"),
                  .file = fields->text("file"),
                  .line = fields->number("line").value_or(0),
                  .advice = form.advice,
                  .signal = form.signal};
  consume_suffix(frame.prefix, "{{{");
  // gdb's frames have been symbolicated as far as they can be.
  if (frame.symbol == "in" || frame.symbol.starts_with("in ")) return std::nullopt;
  if (frame.symbol == "n/a" || frame.symbol.starts_with("0x")) frame.symbol = {};
  if (const auto start = fields->number("start"); start && !frame.address) {
    frame.address = frame.process_address.value_or(0) - *start;
    frame.base = AddressBase::mapping;
  }
  const std::string_view path = fields->text("path");
  if (!path.empty() && !read_path(path, form, frame)) return std::nullopt;
  if ((form.traits & kAlone) != 0 && frame.prefix.find_first_not_of(" \t>") != kNowhere) {
    return std::nullopt;
  }
  return frame;
}

std::optional<FrameLine> parse_in_forms(uint64_t rows, std::string_view text, StatedId stated) {
  for (; rows != 0; rows &= rows - 1) {
    std::optional<FrameLine> frame = parse_as(kFrameForms[std::countr_zero(rows)], text);
    if (!frame) continue;
    if (const size_t other = start_of_other_module(text, *frame); other != kNowhere) {
      return parse_frame_line(trim_end(text.substr(0, other)));
    }
    if (!frame->arch) frame->arch = arch_in_path(frame->path);
    if (stated.id.empty() && stated.partial.empty()) return frame;
    // The id may be that of a frame which the line was joined to.
    if (frame->number && parse_android_frame(text.substr(frame->prefix.size() + 1))) return frame;
    add_stated_id(std::move(stated), *frame);
    return frame;
  }
  return std::nullopt;
}

bool is_native_frame(std::string_view line) {
  const std::optional<FrameLine> frame = parse_frame_line(line);
  // The start of any numbered frame is all that one of eu-stack's needs.
  if (!frame || frame->advice == kEuStackAdvice) return false;
  if (frame->style != FrameStyle::backtrace) return true;
  // In the middle of a text, "f(x+0x1)" and "buffer[0x7f001000]" are no frames.
  return contains(frame->path, "/") || contains(frame->path, ".so") ||
         (frame->process_address && frame->process_address != frame->address);
}

constexpr LineShape native_shape(std::string_view pattern) {
  return {pattern, LineShape::Kind::native_frame, is_native_frame};
}

// The shapes that no pattern above gives.
constexpr LineShape kNativeShapes[] = {
    // Android.
    native_shape("#%d pc {0x}%h [%*]{ (%*)}{ (%*)}{ (%*)}"),
    native_shape("#%d pc {0x}%h <%*>{ (%*)}{ (%*)}{ (%*)}"),
    native_shape("#%d pc %|{0x}%h{ %p}{ (%*)}{ (%*)}{ (%*)}{ (%*)}"
                 "{ [arm%*]}{ [x86%*]}{ [build%*]}{ [Build%*]}{ BuildId:%_%h}"),
    // ndk-stack.
    native_shape("#%d 0x%h /%p{ (%*)}{ (%*)}{ (%*)}{ (%*)}"),
    // The sanitizers and LLVM. What fits into a line goes before what needs the next.
    native_shape("#%d 0x%|%h {%. }(%*+0x%h){ (%*)}"),
    native_shape("#%d 0x%h in %. %w:%d{:%d}"),
    native_shape("#%d 0x%h %. %w:%d:%d"),
    native_shape("#%d 0x%h %* (%*+0x%h){ (%*)}"),
    native_shape("#%d 0x%h in %* %w:%d{:%d}"),
    native_shape("#%d %* <null> (%*+0x%h){ (%*)}"),
    native_shape("#%d %* %w:%d{:%d} (%*+0x%h){ (%*)}"),
    native_shape("stack_record fp:%|%* pc:%*+0x%h{ (%*)}"),
    // The Dart VM, libunwind and glibc.
    native_shape("pc 0x%h fp %|0x%h /%*+0x%h"),
    native_shape("pc 0x%h fp 0x%h Unknown symbol"),
    native_shape("%d: %q%_(%*)%_[0x%h]"),
    native_shape("%q{%_(%*)}%_[0x%h]{ (Build%*)}"),
    native_shape("%q%_(%*+0x%h){ (Build%*)}"),
    // Unity.
    native_shape("at %j%_({Native }%w{:%w})"),
    native_shape("%k%_(%w{ %w}{:%w})"),

    {"*** *** *** ***%|"},
    {"Build fingerprint:%| '%*'"},
    {"ABI: '%|%w"},
    {"pid: %d, tid:%| %d{, name: %*<<<}"},
    {"signal %d (SIG%|%w)"},
    {"backtrace:%|"},
    {"Stack trace of thread%| %d:"},
    {"%q (BuildId:%*)"},  // in a memory map
};

struct AllNativeShapes {
  std::deque<std::string> patterns;
  std::vector<LineShape> shapes{std::begin(kNativeShapes), std::end(kNativeShapes)};

  AllNativeShapes() {
    for (const FrameForm& form : kFrameForms) {
      if ((form.traits & kRejoined) == 0) continue;
      patterns.push_back(shape_of_pattern(form.pattern) + "{ (Build%*)}");
      shapes.push_back(native_shape(patterns.back()));
    }
  }
};

}  // namespace

std::optional<FrameLine> parse_frame_line(std::string_view line) {
  static const MarkFinder marks = marks_of(kFrameForms);
  const uint64_t rows = marks.rows_in(line);
  if (rows == 0) return std::nullopt;
  line = without_closing_quote(line);
  std::string_view text = line;
  StatedId stated = take_build_id(text);
  if (std::optional<FrameLine> frame = parse_in_forms(rows, text, stated)) return frame;
  // What looked like an id was in the log's prefix.
  const size_t mark = line.find('#', text.size());
  if (mark == kNowhere) return std::nullopt;
  text = line.substr(mark);
  stated = take_build_id(text);
  return parse_in_forms(rows, text, std::move(stated));
}

bool read_frame_sequel(std::string_view line, FrameLine& frame) {
  if (frame.style != FrameStyle::thread) return false;
  // The kernel's next line has the bytes around the fault.
  if (const auto code = after(line, "Code: "); code && !frame.signal.empty()) {
    frame.code = *code;
    return true;
  }
  // eu-stack -b. It steps the offset back if the address is a return address.
  const std::optional<LineFields> fields = match_line("[<id:x>]@0x<start:x>+0x<offset:x>", line);
  if (!fields || !frame.process_address) return false;
  frame.id = BuildId::parse(fields->text("id")).value_or(BuildId());
  frame.address = *frame.process_address - fields->number("start").value_or(0);
  frame.is_exact = frame.address == fields->number("offset");
  if (frame.name.empty()) frame.name = kUnknownModule;
  return true;
}

std::span<const LineShape> native_shapes() {
  static const AllNativeShapes all;
  return all.shapes;
}

}  // namespace symship::symbolicator
