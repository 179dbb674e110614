#include "symbolicator/log/native_handler.h"

#include "core/base/demangle.h"
#include "core/base/error.h"
#include "symbolicator/log/frame_forms.h"
#include "symbolicator/log/lookups_ahead.h"
#include "symbolicator/log/signal_frames.h"
#include "symbolicator/native/call_sites.h"
#include "symbolicator/text/scan.h"

namespace symship::symbolicator {
namespace {

// A stack is read ahead, so that all its frames can vouch for a module; this many at a time.
constexpr size_t kMaxBatchSize = 1024;
// Other processes write to a log between the frames.
constexpr uint64_t kMaxLinesBetweenFrames = 32;
constexpr std::string_view kIndent = "    ";

std::optional<FrameLine> frame_in(const CrashLog::Line& line) {
  if (const auto& intact = line.intact_frame()) return read_intact_frame(line.plain(), *intact);
  return parse_frame_line(line.plain());
}

// A JVM's log has the frame that crashed in its summary, and again at the top of the stack.
bool is_repeated_below(const FrameLine& frame, CrashLog& log) {
  constexpr size_t kMaxDistance = 48;
  if (frame.style != FrameStyle::thread || frame.number || !frame.prefix.ends_with("# "))
    return false;
  for (size_t distance = 1; distance <= kMaxDistance; ++distance) {
    const CrashLog::Line* ahead = log.peek(distance);
    if (ahead == nullptr || contains(ahead->plain(), "Problematic frame:")) break;
    if (contains(ahead->plain(), "Native frames:")) return true;
  }
  return false;
}

// The kernel's line starts with "NAME[ID]:".
ReportedThread faulted_thread(const FrameLine& frame) {
  ReportedThread thread{.crashed = true, .exception = std::string(frame.signal)};
  std::string_view name = trim_end(frame.prefix);
  consume_suffix(name, ":");
  if (!consume_suffix(name, "]")) return thread;
  thread.id = take_last_number(name, "[", 10).value_or(0);
  if (thread.id != 0) thread.name = trim(last_part(name, ":]"));
  return thread;
}

// Those that have symbolicated a stack give each function of an inline chain the call's address.
void mark_inline_chains(std::span<FrameLine> lines) {
  std::string_view first;
  for (size_t i = 0; i + 1 < lines.size(); ++i) {
    FrameLine& line = lines[i];
    const FrameLine& next = lines[i + 1];
    if (i == 0 || !lines[i - 1].is_inlined) first = line.symbol;
    // A recursion repeats an address too, but there the chain's first function comes round again.
    line.is_inlined = line.has_raw_address() && line.process_address &&
                      line.process_address == next.process_address && next.symbol != first;
  }
}

// The last frame that was read, and what has come since.
struct StackEnd {
  FrameStyle style = FrameStyle::android;
  std::optional<uint64_t> number;
  uint64_t lines_since = 0;
  bool has_text_since = false;

  // False if the stack cannot go on after this line.
  bool pass(const CrashLog::Line& line) {
    // What lay between joined frames, such as a log's prefix, does not part them.
    if (line.is_piece() && !line.plain().empty()) return true;
    has_text_since |= !trim(line.plain()).empty();
    return ++lines_since <= (number ? kMaxLinesBetweenFrames : 1);
  }

  bool goes_on_with(const FrameLine& frame) const {
    if (frame.style != style || !frame.signal.empty()) return false;
    if (!number || !frame.number) return !has_text_since && !number == !frame.number;
    // The Play Console used to number every frame #00.
    // What looks like Godot's number may be that of a process.
    if (style == FrameStyle::backtrace && frame.number == number) return !has_text_since;
    return *frame.number > *number ||
           (style == FrameStyle::android && *number == 0 && !has_text_since);
  }
};

class NativeHandler : public LineHandler {
 public:
  NativeHandler(StackLocator locator, FrameResolver& resolver)
      : locator_(std::move(locator)), resolver_(resolver) {}

  std::span<const LineShape> shapes() const override { return native_shapes(); }

  bool handle(CrashLog& log, CrashOutput& output) override {
    const std::string_view line = log.line().plain();
    // A handler before this one may have taken some of the batch's lines.
    while (next_ < lines_.size() && line_numbers_[next_] < log.number()) ++next_;
    if (next_ == lines_.size()) {
      std::optional<FrameLine> first = frame_in(log.line());
      if (first && !is_repeated_below(*first, log)) read_batch(std::move(*first), log, output);
    }
    if (next_ == lines_.size() || line_numbers_[next_] != log.number()) {
      const bool is_heading = headings_.read(line, log.number());
      if (end_ && (is_heading || !end_->pass(log.line()))) end_.reset();
      return false;
    }
    output.print_line(log.shown());
    frames_[next_].found = lookups_.take(log, frames_[next_]);
    report(lines_[next_], frames_[next_], output);
    ++next_;
    return true;
  }

 private:
  void read_batch(FrameLine first, CrashLog& log, CrashOutput& output) {
    const bool is_new_stack = !end_ || !end_->goes_on_with(first);
    StackEnd end{first.style, first.number};
    lines_.clear();
    lines_.push_back(std::move(first));
    line_numbers_ = {log.number()};
    next_ = 0;
    for (size_t distance = 1; lines_.size() < kMaxBatchSize; ++distance) {
      const CrashLog::Line* ahead = log.peek(distance);
      if (ahead == nullptr) break;
      const std::string_view line = ahead->plain();
      const bool follows_frame = log.number() + distance == line_numbers_.back() + 1;
      if (follows_frame && read_frame_sequel(line, lines_.back())) continue;
      if (std::optional<FrameLine> frame = frame_in(*ahead)) {
        if (!end.goes_on_with(*frame)) break;
        end = {frame->style, frame->number};
        lines_.push_back(std::move(*frame));
        line_numbers_.push_back(log.number() + distance);
      } else if (CrashHeadings::ends_stack(line) || !end.pass(*ahead)) {
        break;
      }
    }
    mark_inline_chains(lines_);
    frames_ = locator_.locate(lines_, headings_, log);
    if (!is_new_stack) return;
    stack_ = resolver_.new_stack();
    index_ = 0;
    const FrameLine& top = lines_.front();
    was_interrupted_ = headings_.is_catchsegv() ||
                       (top.style == FrameStyle::thread && top.number.value_or(0) == 0);
    const std::optional<ReportedThread> thread = thread_of(top);
    is_crashed_ = thread && thread->crashed;
    if (thread) output.begin_thread(*thread);
  }

  std::optional<ReportedThread> thread_of(const FrameLine& top) {
    if (top.is_history) return ReportedThread{.name = "MTE stack history"};
    return top.signal.empty() ? headings_.take_thread(top.style) : faulted_thread(top);
  }

  void report(const FrameLine& line, NativeFrame frame, CrashOutput& output) {
    end_ = {line.style, line.number};
    frame.stack = stack_;
    frame.index = index_++;
    frame.is_in_crashed_thread = is_crashed_;
    const bool has_symbols = frame.module != nullptr && frame.module->symbols != nullptr;
    // The whole chain is printed under its last line.
    if (line.is_inlined && has_symbols) return;
    if (line.is_exact) was_interrupted_ = false;
    if (line.has_raw_address() && !line.is_exact && !line.is_inlined) {
      if (is_return_address(line, frame) && frame.address) {
        frame.address = FrameAddress(ReturnAddress{frame.address->value()});
      }
      callee_ = line.name;
    }
    if (frame.module != nullptr && !line.is_inlined) {
      resolver_.report(frame, margin_.assign(line.prefix).append(kIndent), output);
      return;
    }
    if (line.is_in_binary && line.file.empty()) output.add_outcome(false);
    output.add_frame({.module = line.name,
                      .build_id = line.id.hex(),
                      .address = line.address,
                      .function = demangle(line.symbol),
                      .file = std::string(line.file),
                      .line = line.line,
                      .inlined = line.is_inlined});
  }

  bool is_return_address(const FrameLine& line, const NativeFrame& frame) {
    if (std::exchange(was_interrupted_, false)) return false;
    try {
      was_interrupted_ = is_signal_trampoline(line, frame, callee_);
      if (was_interrupted_ || !frame.address) return false;
      // Many handlers leave their own frames and the trampoline out.
      ModuleSymbols* symbols = frame.module != nullptr ? frame.module->symbols : nullptr;
      return symbols == nullptr || follows_call(*symbols, frame.address->value()).value_or(true);
    } catch (const Error&) {
      return true;  // the locator has reported the damaged file, or the resolver is about to
    }
  }

  StackLocator locator_;
  FrameResolver& resolver_;
  CrashHeadings headings_;
  LookupsAhead lookups_;

  // The batch. Its views point into lines that the log has not passed yet.
  std::vector<FrameLine> lines_;
  std::vector<uint64_t> line_numbers_;
  std::vector<NativeFrame> frames_;
  size_t next_ = 0;

  // The stack.
  std::optional<StackEnd> end_;
  size_t stack_ = 0;
  size_t index_ = 0;
  bool is_crashed_ = false;
  bool was_interrupted_ = false;  // true of the next frame
  std::string callee_;

  std::string margin_;  // reused
};

}  // namespace

std::unique_ptr<LineHandler> make_native_handler(StackLocator locator, FrameResolver& resolver) {
  return std::make_unique<NativeHandler>(std::move(locator), resolver);
}

}  // namespace symship::symbolicator
