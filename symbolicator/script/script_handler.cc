#include "symbolicator/script/script_handler.h"

#include <algorithm>
#include <map>
#include <span>
#include <vector>

#include "core/base/error.h"
#include "symbolicator/native/source_context.h"
#include "symbolicator/script/script_finder.h"
#include "symbolicator/script/script_line.h"
#include "symbolicator/text/scan.h"

namespace symship::symbolicator {
namespace {

// How many lines may lie between an error and its first frame, and between two frames in a log that
// others write to as well.
constexpr uint64_t kMaxErrorLines = 64;
constexpr uint64_t kMaxForeignLines = 8;
// React adds the components around an error to its message, one to a line, after this.
constexpr std::string_view kComponentsLabel = "This error is located at:";
constexpr uint64_t kMaxComponentLines = 1024;

constexpr std::string_view kJavaWrapper = "JavascriptException";

// Of a stack: how many frames decide which script it is from, and how many files are judged so.
constexpr size_t kMaxSampleSize = 64;
constexpr size_t kMaxSampledFiles = 8;

bool is_script_frame(std::string_view line) {
  const std::vector<ScriptFrame> frames = parse_script_frames(line);
  return !frames.empty() && (frames[0].is_sure() || frames[0].form == ScriptFrame::Form::built_in);
}

constexpr LineShape kScriptShapes[] = {
    {"at %w%_(address at %|%w{:%w}:%d:%d)", LineShape::Kind::native_frame, is_script_frame},
    {"at %w%_(%w{:%w}:%d:%d)", LineShape::Kind::native_frame, is_script_frame},
    {"at %w%_(native)", LineShape::Kind::native_frame, is_script_frame},
};

bool has_sure_frame(const CrashLog::Line* line) {
  return line != nullptr &&
         std::ranges::any_of(parse_script_frames(line->plain()), &ScriptFrame::is_sure);
}

bool may_be_component(std::string_view line) {
  return line.starts_with("in ") || contains(line, " in ") || contains(line, "(<anonymous>)");
}

// Of the line that heads a Java exception.
bool precedes_script_frame(CrashLog& log) {
  for (size_t distance = 1; distance <= kMaxComponentLines; ++distance) {
    const CrashLog::Line* next = log.peek(distance);
    if (next == nullptr || contains(next->plain(), "at com.facebook.")) break;
    if (!parse_script_frames(next->plain()).empty()) return true;
    if (distance > kMaxErrorLines && !may_be_component(next->plain())) break;
  }
  return false;
}

bool has_log_tag(const ScriptFrame& frame) {
  return trim_end(frame.prefix).ends_with(':');
}

// The first of `frames`, which are the rest of the current line, and those after it that are in the
// same stack and file.
std::vector<ScriptFrame> sample_of(std::span<const ScriptFrame> frames, CrashLog& log) {
  constexpr size_t kLongestLine = 16 << 10;
  const ScriptFrame& first = frames.front();
  std::vector<ScriptFrame> sample;
  const auto add = [&](std::span<const ScriptFrame> more) {
    for (const ScriptFrame& each : more.first(std::min(more.size(), kMaxSampleSize))) {
      if (each.form != ScriptFrame::Form::built_in && each.file == first.file)
        sample.push_back(each);
    }
  };
  add(frames);
  uint64_t gap = 0;
  for (size_t distance = 1; distance < kMaxSampleSize && sample.size() < kMaxSampleSize;
       ++distance) {
    const CrashLog::Line* line = log.peek(distance);
    if (line == nullptr || line->plain().size() > kLongestLine) break;
    const std::vector<ScriptFrame> found = parse_script_frames(line->plain());
    if (!error_name_in(found.empty() ? line->plain() : found[0].prefix).empty()) break;
    gap = found.empty() ? gap + 1 : 0;
    if (gap >= (has_log_tag(first) ? kMaxForeignLines : 1)) break;
    add(found);
  }
  return sample;
}

// What is known of the stack that is being read.
struct ScriptStack {
  uint64_t last_line = 0;
  std::map<std::string, ScriptChoice, std::less<>> choices;  // by the file in the frames
  EngineFrames engine;
  bool is_of_components = false;
  bool has_shown_source = false;
  bool has_resolved = false;
  std::string unmapped_script;  // of a frame that has no original
};

struct ScriptHeading {
  uint64_t line = 0;
  std::string error;
  std::string_view platform;
  bool is_cause = false;
};

class ScriptHandler : public LineHandler {
 public:
  ScriptHandler(const Stores& stores, const Release* release, uint32_t context_lines,
                Diagnostics& diagnostics)
      : scripts_(stores, release, diagnostics),
        context_lines_(context_lines),
        diagnostics_(diagnostics) {}

  std::span<const LineShape> shapes() const override { return kScriptShapes; }

  bool handle(CrashLog& log, CrashOutput& output) override {
    if (log.line().intact_frame()) return pass_text(log, output);
    const std::string_view line = log.line().plain();
    if (is_in_stack(log) && is_skipped_frames_line(line)) stack_.last_line = log.number();
    std::vector<ScriptFrame> frames = parse_script_frames(line);
    if (frames.empty() || !are_frames(frames, log)) return pass_text(log, output);

    note_heading(frames[0].prefix, log.number());
    is_in_components_ &= !contains(frames[0].prefix, "stack:");
    if (!continues_stack(frames[0], log)) begin_stack(log, output);
    stack_.last_line = log.number();
    follows_stack_label_ = line.ends_with("stack:");
    is_in_components_ &= !follows_stack_label_ && !contains(line, "js engine:");
    output.print_line(log.shown());
    if (is_cut_by_wrapping(frames.back(), log)) frames.back().form = ScriptFrame::Form::built_in;
    const std::string_view prefix = frames.size() == 1 ? frames[0].prefix : "";
    const std::string margin = margin_for(prefix);
    for (size_t i = 0; i < frames.size(); ++i) {
      report(std::span(frames).subspan(i), margin, log, output);
    }
    return true;
  }

  void finish(CrashOutput& output) override { end_stack(output); }

 private:
  bool is_in_stack(const CrashLog& log) const {
    return stack_.last_line != 0 && stack_.last_line + 1 == log.number();
  }

  // "standup@10:30" is no frame, unless what is around it says so.
  bool are_frames(std::span<const ScriptFrame> frames, CrashLog& log) const {
    const auto is_sure = [&](const ScriptFrame& frame) {
      return frame.is_sure() || scripts_.release_has(frame.file_name());
    };
    if (std::ranges::any_of(frames, is_sure)) return true;
    const ScriptFrame& first = frames[0];
    if (first.form == ScriptFrame::Form::at) return is_in_stack(log);
    if (is_in_stack(log) || is_in_components_ || follows_stack_label_ ||
        contains(first.prefix, "stack:"))
      return true;
    if (first.form == ScriptFrame::Form::built_in) return has_sure_frame(log.peek(1));
    if (!scripts_.release_has_scripts() || !first.file.empty()) return false;
    const auto next = log.peek(1);
    return trim(first.prefix).empty() || frames.size() > 1 ||
           (next != nullptr && !parse_script_frames(next->plain()).empty());
  }

  // A column that ends the line may go on in the next, and half of it would be another place.
  static bool is_cut_by_wrapping(const ScriptFrame& frame, CrashLog& log) {
    if (frame.form != ScriptFrame::Form::at_sign) return false;
    const CrashLog::Line* next = log.peek(1);
    if (next == nullptr) return false;
    std::string_view rest = trim_start(next->plain());
    if (!take_decimal(rest)) return false;
    if (without_closing_quote(rest).empty() || rest.starts_with("\\n")) return true;
    // More frames may have been joined to it. A list's lines all start with a number.
    const std::vector<ScriptFrame> more = parse_script_frames(rest);
    return rest.starts_with(' ') && !more.empty() && trim(more[0].prefix).empty() &&
           !parse_number<uint32_t>(trim(frame.prefix));
  }

  static std::string margin_for(std::string_view prefix) {
    constexpr size_t kWidestPrefix = 80;
    const bool is_indent = trim(prefix).empty();
    return (is_indent ? std::string(prefix)
                      : std::string(prefix.size() <= kWidestPrefix ? prefix.size() : 0, ' ')) +
           "    ";
  }

  void note_heading(std::string_view text, uint64_t number) {
    if (!contains(text, "Error") && !contains(text, "Exception") && !contains(text, "Violation")) {
      return;
    }
    const std::string_view error = error_name_in(text);
    // A message may quote other errors, but the first line has the one that was thrown.
    const bool is_in_message = heading_.error.ends_with(kJavaWrapper) &&
                               number - heading_.line <= kMaxErrorLines &&
                               !error.ends_with(kJavaWrapper);
    if (error.empty() || is_in_message) return;
    const bool is_ios = contains(text, "RCTFatal") || contains(text, "Unhandled JS Exception");
    heading_ = {number, std::string(error),
                error.ends_with(kJavaWrapper) ? "android"
                : is_ios                      ? "ios"
                                              : "",
                contains(before(text, error), "Caused by:")};
  }

  // The Java frames of a JavascriptException follow its message's stack, and belong to one thread
  // with it. So the Java handler must not see its first line or its components, and begin another.
  bool pass_text(CrashLog& log, CrashOutput& output) {
    const std::string_view line = log.line().plain();
    follows_stack_label_ = line.empty() ? follows_stack_label_ : line.ends_with("stack:");
    is_in_components_ = line.ends_with(kComponentsLabel) ||
                        (is_in_components_ && !follows_stack_label_ && may_be_component(line));
    if (line.empty()) {
      if (stack_.last_line != 0) end_stack(output);
      return false;
    }
    if (!log.line().intact_frame()) note_heading(line, log.number());
    const bool is_taken =
        heading_.error.ends_with(kJavaWrapper) &&
        (is_in_components_ || (heading_.line == log.number() && precedes_script_frame(log)));
    if (is_taken) output.print_line(log.shown());
    return is_taken;
  }

  bool continues_stack(const ScriptFrame& frame, const CrashLog& log) const {
    if (stack_.is_of_components) return is_in_components_;
    if (stack_.last_line == 0 || is_in_components_ || heading_.line > stack_.last_line ||
        follows_stack_label_) {
      return false;
    }
    return log.number() - stack_.last_line <= (has_log_tag(frame) ? kMaxForeignLines : 1);
  }

  void begin_stack(const CrashLog& log, CrashOutput& output) {
    end_stack(output);
    stack_.is_of_components = is_in_components_;
    if (is_in_components_) return output.begin_thread({.name = "React components"});
    const uint64_t reach = follows_stack_label_ ? kMaxComponentLines : kMaxErrorLines;
    const ScriptHeading heading =
        heading_.line != 0 && log.number() - heading_.line <= reach ? heading_ : ScriptHeading();
    platform_ = heading.platform;
    output.begin_thread({.crashed = heading.line != 0 || follows_stack_label_,
                         .exception = heading.error,
                         .is_cause = heading.is_cause});
    heading_ = {};
  }

  // The code that a bundler adds has no original, but no stack is wholly in that.
  void end_stack(CrashOutput& output) {
    if (!stack_.has_resolved && !stack_.unmapped_script.empty()) {
      output.add_missing({.module = stack_.unmapped_script,
                          .reason = "its map has no source for any frame of a stack"});
    }
    stack_ = {};
  }

  const ScriptChoice& choice_for(std::span<const ScriptFrame> frames, CrashLog& log) {
    const std::string_view file = frames.front().file;
    if (const auto known = stack_.choices.find(file); known != stack_.choices.end()) {
      return known->second;
    }
    const std::vector<ScriptFrame> sample = stack_.choices.size() < kMaxSampledFiles
                                                ? sample_of(frames, log)
                                                : std::vector{frames.front()};
    if (stack_.choices.size() > kMaxSampleSize) stack_.choices.erase(stack_.choices.begin());
    return stack_.choices[std::string(file)] = scripts_.choose(sample, platform_);
  }

  // Reports the first of `frames`.
  void report(std::span<const ScriptFrame> frames, const std::string& margin, CrashLog& log,
              CrashOutput& output) {
    const ScriptFrame& frame = frames.front();
    ReportedFrame reported{.module = std::string(frame.file_name()),
                           .function = std::string(frame.function)};
    if (frame.form == ScriptFrame::Form::built_in || reported.module == EngineFrames::kScriptName) {
      return output.add_frame(reported);
    }
    const ScriptChoice& choice = choice_for(frames, log);
    bool is_resolved = false;
    if (choice.script) {
      diagnostics_.attempt("damaged-file"_code, [&] {
        with_context(choice.script->location(),
                     [&] { is_resolved = resolve(frame, *choice.script, reported, output); });
      });
    } else {
      output.add_missing(choice.missing);
    }
    stack_.has_resolved |= is_resolved;
    output.add_outcome(is_resolved);
    is_resolved ? output.print_frame(margin, reported) : output.add_frame(reported);
  }

  // Empty if the frame may be in the script.
  static std::string_view why_outside(const ScriptFrame& frame, const StoredScript& stored) {
    if (frame.column > stored.identity().size) {
      return "a frame lies past the end of the release's script";
    }
    if (stored.is_bytecode() && frame.line != 1) {
      return "its frames are in lines of JavaScript, and the release's script is bytecode";
    }
    const bool is_address = frame.form == ScriptFrame::Form::address;
    return is_address && !stored.is_bytecode()
               ? "its frames are in bytecode, and the release's is not"
               : "";
  }

  bool resolve(const ScriptFrame& frame, const StoredScript& stored, ReportedFrame& reported,
               CrashOutput& output) {
    const std::string& name = stored.identity().name;
    const script::PositionAnswer answer = position_of(frame, stored);
    if (stored.is_bytecode() && stack_.engine.include(frame, answer)) return false;
    if (const std::string_view reason = why_outside(frame, stored); !reason.empty()) {
      output.add_missing({.module = name, .reason = std::string(reason)});
      return false;
    }
    reported.module = name;
    const std::optional<script::Position>& position = answer.position;
    if (!position) {
      stack_.unmapped_script = name;
      return false;
    }
    if (!position->function.empty()) reported.function = position->function;
    reported.file = position->file;
    reported.line = uint64_t{position->place.line} + 1;
    reported.column = position->place.column;
    add_source(stored, *position, reported);
    return true;
  }

  void add_source(const StoredScript& stored, const script::Position& position,
                  ReportedFrame& frame) {
    if (context_lines_ == 0 || stack_.has_shown_source || stack_.is_of_components) return;
    try {
      const std::string text = stored.source_of(position);
      frame.source =
          lines_around(Blob(ByteVector(text.begin(), text.end())), frame.line, context_lines_);
    } catch (const Error& error) {
      diagnostics_.warning("damaged-file"_code, error);
    }
    stack_.has_shown_source = !frame.source.empty();
  }

  ScriptFinder scripts_;
  uint32_t context_lines_;
  Diagnostics& diagnostics_;
  ScriptHeading heading_;  // the last that no stack has followed yet
  std::string_view platform_;
  bool is_in_components_ = false;
  bool follows_stack_label_ = false;
  ScriptStack stack_;
};

}  // namespace

std::unique_ptr<LineHandler> make_script_handler(const Stores& stores, const Release* release,
                                                 uint32_t context_lines, Diagnostics& diagnostics) {
  return std::make_unique<ScriptHandler>(stores, release, context_lines, diagnostics);
}

}  // namespace symship::symbolicator
