#include "symbolicator/dart/trace_line.h"

#include <algorithm>

#include "core/formats/binary_identity.h"
#include "symbolicator/text/scan.h"

namespace symship::symbolicator::dart {
namespace {

using Part = TraceHeader::Part;

// A line can name no more than these, which is far above what an app has.
constexpr size_t kMaxUnits = 4096;

uint64_t hex_after(std::string_view text, std::string_view label) {
  std::string_view rest = trim_start(after(text, label).value_or(""));
  return take_hex(rest).value_or(0);
}

std::string_view word_after(std::string_view text, std::string_view label) {
  const std::string_view rest = trim_start(after(text, label).value_or(""));
  return rest.substr(0, rest.find_first_of(" \t"));
}

// An id that is cut off lacks one of its quotes. Programs that pass a trace on curl or escape them.
BuildId quoted_id(std::string_view text) {
  text = trim_start(text);
  for (const std::string_view quote :
       {"''", "'", "\\'", "\"", "\u2018", "\u2019", "&#39;", "&#x27;", "&apos;"}) {
    if (!consume_prefix(text, quote)) continue;
    const std::string_view digits = take_any_of(text, kHexDigits);
    const bool is_closed = text.starts_with(quote) || text.starts_with("\u2019");
    return is_closed ? BuildId::parse(digits).value_or(BuildId()) : BuildId();
  }
  return {};
}

std::optional<Arch> parse_dart_arch(std::string_view name) {
  if (name == "x64") return Arch::x86_64;
  return name == "ia32" ? Arch::x86 : kArchNames.parse(name);
}

void note(Part part, TraceHeader& header) {
  if (header.first == Part::none) header.first = part;
  header.last = part;
}

// A tombstone's has "name:".
void read_thread(std::string_view line, TraceHeader& header) {
  std::optional<std::string_view> rest = after(line, ", tid: ");
  if (!rest) return;
  const std::optional<uint64_t> id = take_decimal(*rest);
  if (!id || !consume_prefix(*rest, ", name ")) return;
  header.thread_id = *id;
  header.thread_name = trim(rest->substr(0, rest->find(" os: ")));
  note(Part::thread, header);
}

void read_units(std::string_view line, TraceHeader& header) {
  constexpr std::string_view kLabel = "loading_unit: ";
  std::string_view own = line.substr(0, find_text(line, kLabel));
  if (const BuildId id = quoted_id(after(own, "build_id:").value_or("")); !id.empty()) {
    // What is left of a unit's line that lost its start is not the root's.
    if (contains(own, ", dso_base:")) return;
    header.units[kRootUnit].id = id;
    note(Part::build_id, header);
  }
  while (header.units.size() < kMaxUnits) {
    line = after(line, kLabel).value_or("");
    const std::optional<uint64_t> number = take_decimal(line);
    if (!number) return;
    own = line.substr(0, line.find(kLabel));
    if (!contains(own, "dso_base:")) continue;
    header.units[*number] = {quoted_id(after(own, "build_id:").value_or("")),
                             hex_after(own, " dso_base:"), hex_after(own, " instructions:")};
    note(Part::unit, header);
  }
}

// Dart pads an address to the size of a pointer, so one with other digits is cut off.
std::optional<uint64_t> take_address(std::string_view& text, TraceFrame& frame) {
  const std::string_view digits = take_any_of(text, kHexDigits);
  const bool is_padded = digits.size() == 8 || digits.size() == 16;
  const bool is_cut =
      frame.pointer_size != 0 ? digits.size() / 2 != frame.pointer_size : !is_padded;
  if (take_spaces(text) == 0 && is_cut) return std::nullopt;
  if (is_padded) frame.pointer_size = digits.size() / 2;
  return parse_number<uint64_t>(digits, 16);
}

bool take_label(std::string_view& text, std::string_view label) {
  return consume_prefix(text, label) && take_spaces(text) != 0;
}

std::optional<TraceFrame> parse_trace_place(std::string_view text) {
  if (!take_label(text, "abs")) return std::nullopt;
  TraceFrame frame;
  const std::optional<uint64_t> address = take_address(text, frame);
  if (!address) return std::nullopt;
  frame.process_address = *address;
  if (take_label(text, "unit")) {
    frame.unit = take_decimal(text).value_or(0);
    take_spaces(text);
  }
  if (take_label(text, "virt")) frame.file_address = take_address(text, frame);
  for (const std::string_view symbol : {kDartIsolateCode, kDartVmCode, kDartCode}) {
    // Markdown takes the underscore for emphasis.
    if (!consume_prefix(text, symbol) && !consume_prefix(text, symbol.substr(1))) continue;
    frame.is_in_vm = symbol == kDartVmCode;
    if (consume_prefix(text, "+0x")) frame.offset = take_hex(text);
  }
  if (frame.pointer_size == 0 && !frame.offset) return std::nullopt;
  return frame;
}

}  // namespace

void TraceHeader::add(const TraceHeader& later) {
  if (first == Part::none) first = later.first;
  last = later.last;
  if (later.first == Part::thread) {
    thread_name = later.thread_name;
    thread_id = later.thread_id;
  }
  if (!later.system.empty()) system = later.system;
  if (later.arch) arch = later.arch;
  for (const auto& [number, unit] : later.units) {
    if (units.size() >= kMaxUnits) break;
    LoadedUnit& known = units[number];
    if (known.id.empty()) known.id = unit.id;
    if (known.base == 0) known.base = unit.base;
    if (known.isolate_instructions == 0) known.isolate_instructions = unit.isolate_instructions;
    if (known.vm_instructions == 0) known.vm_instructions = unit.vm_instructions;
  }
}

TraceHeader parse_header_line(std::string_view line) {
  TraceHeader header;
  read_thread(line, header);
  if (const auto rest = after(line, "os: "); rest && contains(*rest, " comp: ")) {
    header.system = word_after(line, "os: ");
    header.arch = parse_dart_arch(word_after(*rest, " arch:"));
    note(Part::system, header);
  }
  if (!contains(line, "_")) return header;
  read_units(line, header);
  if (const uint64_t base = hex_after(line, "isolate_dso_base:")) {
    header.units[kRootUnit].base = base;
    note(Part::base, header);
  }
  if (const uint64_t start = hex_after(line, "isolate_instructions:")) {
    header.units[kRootUnit].isolate_instructions = start;
    header.units[kRootUnit].vm_instructions = hex_after(line, "vm_instructions:");
    note(Part::instructions, header);
  }
  return header;
}

std::optional<TraceFrame> parse_trace_frame(std::string_view line) {
  return parse_numbered(line, parse_trace_place);
}

}  // namespace symship::symbolicator::dart
