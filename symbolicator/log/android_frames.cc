// The frame lines of Android's unwinder and ndk-stack, of Unity and of the Dart VM.

#include "symbolicator/log/frame_line.h"
#include "symbolicator/text/scan.h"

namespace symship::symbolicator {
namespace {

// The size of a path that ends in a library's extension, whatever its folders are called and
// whatever follows it. 0 if there is none.
size_t size_of_library_path(std::string_view text) {
  constexpr size_t kLongestPath = 4096;
  text = text.substr(0, kLongestPath);
  if (text.starts_with('[') || text.starts_with('<')) return 0;
  for (size_t start = 0; start < text.size();) {
    const std::string_view word = first_part(text.substr(start), " \t");
    if (start != 0 && (word.starts_with('/') || word == "(offset")) break;
    const std::string_view path = word.substr(0, word.find_last_not_of(":;,.|`'\"*)]}>") + 1);
    if (ends_in_module_extension(path)) return start + path.size();
    // HTML's tags touch the text.
    const std::string_view untagged = word.substr(0, word.find('<'));
    if (ends_in_module_extension(untagged)) return start + untagged.size();
    if (word.ends_with(')') && contains(word, "+")) break;  // a symbol
    start += word.size() + 1;
  }
  return 0;
}

// Takes " (SYMBOL[+DECIMAL])", which any text may follow.
void take_symbol(std::string_view text, FrameLine& frame) {
  if (!consume_prefix(text, "(")) return;
  size_t close = 0;
  for (int depth = 1; close < text.size(); ++close) {
    depth += static_cast<int>(text[close] == '(') - static_cast<int>(text[close] == ')');
    if (depth == 0) break;
  }
  // Without its bracket the line was cut short, maybe within the number.
  const bool is_closed = close < text.size();
  text = text.substr(0, close);
  if (is_closed) frame.symbol_offset = take_last_number(text, "+", 10);
  take_last_number(text, " + ", 10);  // Crashlytics' own, which need not count from a symbol
  if (text != "???") frame.symbol = text;
}

std::string_view take_path(std::string_view& text) {
  // The name of an anonymous mapping is free text.
  const size_t name_end = text.starts_with('[') ? text.find(']') : 0;
  size_t end = text.find(" (", name_end);
  // The kernel and the loader add these to a mapping's name.
  const auto is_marked = [](std::string_view rest) {
    return rest.starts_with(" (deleted)") || rest.starts_with(kCompatMark);
  };
  // A folder may be "Pack (2)".
  const auto is_in_path = [&](std::string_view rest) {
    return is_marked(rest) || after(rest, ")").value_or("").starts_with('/');
  };
  for (unsigned i = 0; i < 4 && end != kNowhere && is_in_path(text.substr(end)); ++i) {
    end = text.find(" (", end + 1);
  }
  if (const size_t size = size_of_library_path(text); size != 0 && !is_marked(text.substr(size))) {
    end = size;
  }
  const std::string_view path = text.substr(0, end);
  text.remove_prefix(path.size());
  take_spaces(text);
  return trim_end(path);
}

// Takes Bugly's " [arm64-v8a]" or " [arm64-v8a::HEX]" off the end.
std::optional<Arch> take_abi(std::string_view& text) {
  const size_t start = text.ends_with(']') ? text.rfind(" [") : kNowhere;
  if (start == kNowhere) return std::nullopt;
  const std::string_view abi = text.substr(start + 2);
  const std::optional<Arch> arch = kAndroidAbiNames.parse(abi.substr(0, abi.find_first_of(":]")));
  if (arch) text = trim_end(text.substr(0, start));
  return arch;
}

// Other writers have a function's name there.
bool starts_with_android_path(std::string_view text) {
  return text.starts_with('/') || text.starts_with("[anon") || text.starts_with("[vdso") ||
         text.starts_with("<unknown>") || text.starts_with("<anonymous:") ||
         ends_in_module_extension(text.substr(0, text.find(' ')));
}

void read_offset_and_symbol(std::string_view text, FrameLine& frame) {
  if (consume_prefix(text, "(offset")) {
    take_spaces(text);
    frame.mapping_offset = take_hex(text);
    consume_prefix(text, ")");
    take_spaces(text);
  }
  take_symbol(text, frame);
  name_module(frame);
}

// Reads what follows "#NN ".
std::optional<FrameLine> parse_pc_and_place(std::string_view text) {
  const bool has_label = consume_prefix(text, "pc");
  if (has_label ? take_spaces(text) == 0 : !text.starts_with("0x")) return std::nullopt;
  FrameLine frame{.style = FrameStyle::android, .address = take_hex(text)};
  if (!frame.address || (take_spaces(text) == 0 && !text.empty())) return std::nullopt;
  if (!has_label && !starts_with_android_path(text)) return std::nullopt;
  frame.arch = take_abi(text);
  frame.path = take_path(text);
  read_offset_and_symbol(text, frame);
  return frame;
}

// debuggerd pads a pc to the size of a pointer. ANR dumps and the Play Console, which has two
// spaces before "pc", do not go by that.
unsigned pointer_size_of(std::string_view line, const FrameLine& frame) {
  if (contains(frame.path, "/lib64/")) return 8;
  std::string_view pc = line.substr(frame.prefix.size());
  take_any_of(pc, "#0123456789");
  if (!consume_prefix(pc, " pc ") || contains(frame.prefix, "native:")) return 0;
  const size_t digits = take_any_of(pc, kHexDigits).size();
  return digits == 8 || digits == 16 ? digits / 2 : 0;
}

std::optional<FrameLine> parse_unity_call(std::string_view line) {
  std::string_view text = line;
  const size_t open = consume_suffix(text, ")") ? text.rfind('(') : kNowhere;
  if (open == kNowhere) return std::nullopt;
  std::string_view place = text.substr(open + 1);
  const std::string_view word = last_part(trim_end(text.substr(0, open)), " \t");
  const size_t dot = word.rfind('.');
  if (dot == kNowhere || dot == 0) return std::nullopt;
  const std::string_view module = word.substr(0, dot);
  const std::string_view method = word.substr(dot + 1);
  const bool is_library = module.starts_with("lib") && module != "lib" && !contains(module, ".");

  FrameLine frame{.style = FrameStyle::android, .prefix = before(line, word), .path = module};
  std::string_view digits = method;
  const std::optional<uint64_t> address = take_hex(digits);
  const bool is_padded = method.size() == 8 || method.size() == 16;
  const std::optional<uint64_t> offset = take_last_number(place, ":", 10);
  if (address && digits.empty() &&
      (method.starts_with("0x") || (is_padded && (is_library || is_digit(method[0]))))) {
    frame.address = address;
  } else if (is_library && (place == method || place == "Native Method")) {
    frame.symbol = method;
    if (place == method) frame.symbol_offset = offset;
  } else {
    return std::nullopt;
  }
  frame.name = module;
  if (is_library) frame.name += ".so";
  consume_suffix(frame.prefix, "at ");
  return frame;
}

}  // namespace

std::optional<FrameLine> parse_android_frame(std::string_view line) {
  std::optional<FrameLine> frame = parse_numbered(line, parse_pc_and_place);
  if (frame) frame->pointer_size = pointer_size_of(line, *frame);
  return frame;
}

FrameLine read_intact_frame(std::string_view line, const IntactFrame& intact) {
  FrameLine frame{.style = FrameStyle::android,
                  .prefix = intact.prefix,
                  .number = intact.number,
                  .path = intact.path,
                  .arch = arch_in_path(intact.path),
                  .address = intact.address};
  read_offset_and_symbol(intact.brackets, frame);
  frame.pointer_size = pointer_size_of(line, frame);
  add_stated_id({BuildId::parse(intact.id).value_or(BuildId())}, frame);
  return frame;
}

std::optional<FrameLine> parse_unity_frame(std::string_view line) {
  if (std::optional<FrameLine> frame = parse_unity_call(line)) return frame;
  return parse_before_text(line, ")", parse_unity_call);
}

std::optional<FrameLine> parse_dart_frame(std::string_view line) {
  const size_t start = line.find("pc 0x");
  if (start == kNowhere) return std::nullopt;
  std::string_view text = line.substr(start + 3);
  FrameLine frame{.style = FrameStyle::backtrace,
                  .prefix = line.substr(0, start),
                  .process_address = take_hex(text)};
  if (!consume_prefix(text, " fp ") || !take_hex(text) || take_spaces(text) == 0) return {};
  if (const size_t mark = text.rfind("+0x"); mark != kNowhere && text.starts_with('/')) {
    text = text.substr(0, text.find_first_not_of(kHexDigits, mark + 3));
  }
  const std::optional<uint64_t> offset = take_last_number(text, "+0x", 16);
  frame.is_in_binary = offset && text.starts_with('/');
  if (frame.is_in_binary) {
    frame.path = text;
    frame.name = last_part(text, "/");
    frame.address = offset;
  } else if (text != "Unknown symbol") {
    frame.symbol = text;
  }
  return frame;
}

}  // namespace symship::symbolicator
