#include "symbolicator/log/frame_line.h"

#include <algorithm>
#include <array>

#include "symbolicator/text/scan.h"

namespace symship::symbolicator {
namespace {

// Not "f.cold" or "f.llvm.123", which compilers make of C names.
bool is_java_method(std::string_view symbol) {
  const std::string_view method = last_part(symbol, ".");
  return !method.empty() && method.size() < symbol.size() && !is_digit(method[0]) &&
         method != "cold" && !contains(symbol, "::") && !contains(symbol, "(");
}

}  // namespace

std::string_view module_name(std::string_view path) {
  // A "!" parts an archive from what is in it, but may be in a file's own name too.
  const std::string_view name = last_part(path, "/\\");
  const size_t mark = name.rfind('!');
  return mark != kNowhere && contains(name.substr(0, mark), ".") ? name.substr(mark + 1) : name;
}

void name_module(FrameLine& frame) {
  std::string_view path = frame.path;
  consume_suffix(path, " (deleted)");
  if (const size_t mark = find_text(path, kCompatMark); mark != kNowhere) {
    path = path.substr(0, mark);
    consume_prefix(path, "[anon:");
  }
  if (path.ends_with(".so")) consume_prefix(path, "/memfd:");
  if (path.empty() || path[0] == '[' || path[0] == '<' || path == "???" ||
      path.starts_with("/memfd:") || path.starts_with("/dev/")) {
    frame.name = path;
    frame.is_in_binary = false;
    return;
  }
  frame.name = module_name(path);
  const bool is_apk = frame.name.ends_with(".apk");
  frame.is_in_archive = is_apk || contains(path, "!");
  const bool is_bytecode = is_apk && is_java_method(frame.symbol);
  frame.is_in_binary = !is_managed_code(frame.name) && !is_bytecode;
}

void split_off_path(std::string_view text, FrameLine& frame) {
  std::string_view tail = text;
  for (const std::string_view separator : {": ", "] ", "\t", "  ", "\""}) {
    const size_t end = tail.rfind(separator);
    if (end != kNowhere) tail.remove_prefix(end + separator.size());
  }
  frame.path = last_part(tail.substr(0, tail.find('/')), " ");
  frame.path = tail.substr(before(tail, frame.path).size());
  // A tag may touch the path: HTML's, or syslog's "<3>".
  if (const size_t end = frame.path.starts_with('<') ? frame.path.find(">/") : kNowhere;
      end != kNowhere) {
    frame.path.remove_prefix(end + 1);
  }
  frame.prefix = before(text, frame.path);
  frame.name = module_name(frame.path);
}

void add_stated_id(StatedId stated, FrameLine& frame) {
  frame.id = std::move(stated.id);
  frame.partial_id = std::move(stated.partial);
  // An id shows a binary, whatever its mapping is called. ART's own files have ids too.
  if (!frame.is_in_binary) frame.is_in_binary = frame.address && !is_managed_code(frame.name);
  if (frame.name.empty()) frame.name = kUnknownModule;
}

bool is_managed_code(std::string_view name) {
  const std::string_view extension = last_part(name, ".");
  return contains(name, ".") && (extension == "jar" || extension == "dex" || extension == "vdex" ||
                                 extension == "odex" || extension == "oat" || extension == "art");
}

std::optional<Arch> arch_in_path(std::string_view path) {
  static constexpr std::array<std::pair<std::string_view, Arch>, 11> kMarks = {{
      {"/lib/arm64/", Arch::arm64},
      {"/lib/arm64-v8a/", Arch::arm64},
      {".arm64_v8a.apk", Arch::arm64},
      {"/lib/arm/", Arch::arm},
      {"/lib/armeabi-v7a/", Arch::arm},
      {".armeabi_v7a.apk", Arch::arm},
      {"/lib/x86_64/", Arch::x86_64},
      {".x86_64.apk", Arch::x86_64},
      {"/lib/x86/", Arch::x86},
      {".x86.apk", Arch::x86},
      {"/lib/riscv64/", Arch::riscv64},
  }};
  if (!contains(path, "/lib/") && !contains(path, ".apk")) return std::nullopt;
  for (const auto& [mark, arch] : kMarks) {
    if (contains(path, mark)) return arch;
  }
  return std::nullopt;
}

size_t start_of_other_module(std::string_view line, const FrameLine& frame) {
  if (frame.style != FrameStyle::android || !frame.number || frame.path.empty()) return kNowhere;
  const std::string_view first = frame.path.substr(0, frame.path.find(' '));
  std::string_view rest = line.substr(before(line, frame.path).size());
  std::ptrdiff_t depth = 0;
  bool is_path_whole = false;
  while (!rest.empty()) {
    const std::string_view word = first_part(rest, " \t");
    const bool is_path = word.starts_with('/') && !contains(word, ":");
    const bool is_library = word.ends_with(".so") && !first.ends_with(".apk") &&
                            (is_path_whole || (word.starts_with("lib") && !contains(word, "/")));
    const bool is_own = word.data() == frame.path.data();
    if (!is_own && depth == 0 && (is_path || is_library) &&
        last_part(word, "/!") != last_part(first, "/!")) {
      return before(line, word).size();
    }
    depth += std::ranges::count(word, '(') + std::ranges::count(word, '[') -
             std::ranges::count(word, ')') - std::ranges::count(word, ']');
    is_path_whole |= word.ends_with(".so") || (word.ends_with(')') && contains(word, "+"));
    rest.remove_prefix(word.size());
    take_spaces(rest);
  }
  return kNowhere;
}

}  // namespace symship::symbolicator
