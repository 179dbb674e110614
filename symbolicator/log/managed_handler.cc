#include "symbolicator/log/managed_handler.h"

#include "symbolicator/retrace/java_line.h"
#include "symbolicator/text/scan.h"

namespace symship::symbolicator {
namespace {

// Takes the source place off the end of
//   Type.Method (Args) [0x0001a] in FILE:LINE     or     Type:Method (Args) (at FILE:LINE)
std::optional<std::string_view> take_place(std::string_view& text) {
  const size_t mono = text.rfind(") [0x");
  const size_t unity = text.rfind(") (at ");
  std::optional<std::string_view> place;
  if (mono != kNowhere) {
    place = after(text.substr(mono), "] in ");
  } else if (unity != kNowhere && consume_suffix(text, ")")) {
    place = after(text.substr(unity), "(at ");
  }
  if (place) text = text.substr(0, std::min(mono, unity) + 1);
  return place;
}

// Without a place a frame is only "Type.Method(Args)", as a message may end too. So it must be the
// engine's, or be close to another frame.
std::optional<ReportedFrame> parse_managed_frame(std::string_view line, bool follows_frame) {
  std::optional<std::string_view> place = take_place(line);
  if (!line.ends_with(')')) return std::nullopt;
  const size_t open = line.rfind('(');
  if (open == kNowhere) return std::nullopt;
  const std::string_view name = last_part(trim_end(line.substr(0, open)), " \t");
  const std::string_view method = last_part(name, ".:");
  if (method.empty() || method.size() + 1 >= name.size() || is_digit(method[0])) return {};
  if (!place && !follows_frame && !name.starts_with("UnityEngine.")) return std::nullopt;

  ReportedFrame frame{.function = std::string(name)};
  if (place && !place->starts_with('<')) {
    frame.line = take_last_number(*place, ":", 10).value_or(0);
    frame.file = *place;
  }
  return frame;
}

bool is_managed_frame(std::string_view line) {
  return parse_managed_frame(line, false).has_value();
}

constexpr LineShape kManagedShapes[] = {
    {"%q%_(%.) (at %*:%d)", LineShape::Kind::native_frame, is_managed_frame},
    {"%q%_(%.) [0x%h] in %*:%d", LineShape::Kind::native_frame, is_managed_frame},
};

class ManagedHandler : public LineHandler {
 public:
  std::span<const LineShape> shapes() const override { return kManagedShapes; }

  bool handle(CrashLog& log, CrashOutput& output) override {
    const std::string_view line = log.line().plain();
    const bool is_adjacent = last_frame_line_ != 0 && last_frame_line_ + 1 == log.number();
    if (parse_java_frame(line)) {
      // An exception from Java goes on with the C# that called it.
      last_frame_line_ = log.number();
      was_managed_ = false;
      return false;
    }
    std::optional<ReportedFrame> frame = parse_managed_frame(line, is_adjacent && was_managed_);
    if (!frame && line.ends_with(')') && parse_managed_frame(line, true) &&
        log.peek(1) != nullptr && is_managed_frame(log.peek(1)->plain())) {
      frame = parse_managed_frame(line, true);
    }
    if (!frame) {
      if (const size_t end = find_text(line, "Exception:"); end != kNowhere) {
        exception_ = last_part(line.substr(0, line.find(':', end)), " \t");
        exception_line_ = log.number();
      }
      return false;
    }
    if (!is_adjacent) {
      const bool was_thrown =
          exception_line_ != 0 && log.number() - exception_line_ <= kMaxMessageLines;
      output.begin_thread({.crashed = was_thrown, .exception = was_thrown ? exception_ : ""});
    }
    last_frame_line_ = log.number();
    was_managed_ = true;
    output.print_line(log.shown());
    output.add_frame(*frame);
    return true;
  }

 private:
  static constexpr uint64_t kMaxMessageLines = 3;

  uint64_t last_frame_line_ = 0;
  bool was_managed_ = false;
  std::string exception_;
  uint64_t exception_line_ = 0;
};

}  // namespace

std::unique_ptr<LineHandler> make_managed_handler() {
  return std::make_unique<ManagedHandler>();
}

}  // namespace symship::symbolicator
