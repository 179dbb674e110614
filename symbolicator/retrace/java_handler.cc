#include "symbolicator/retrace/java_handler.h"

#include <algorithm>
#include <set>

#include "core/base/text.h"
#include "symbolicator/retrace/retrace_frame.h"
#include "symbolicator/text/scan.h"

namespace symship::symbolicator {
namespace {

// How many lines may lie between an exception and its first frame.
constexpr uint64_t kMaxMessageLines = 32;

bool is_java_frame(std::string_view line) {
  return parse_java_frame(line).has_value();
}

// A frame's file is replaced, so its shape must not take in other text.
constexpr LineShape kJavaShapes[] = {
    {"at %j%_(%|{Unknown }{Native }{:}{%w}{ (%w)}{:%w}){ ~[%*]}{ [%*.jar%*]}",
     LineShape::Kind::java_frame, is_java_frame},
    {"at %j%_(%w %.)", LineShape::Kind::java_frame, is_java_frame},
    {"%k%_({Unknown }{Native }%w{:%d})", LineShape::Kind::java_frame, is_java_frame},
    {"Caused by:%|{ %j:}"},
    {"Suppressed:%|{ %j:}"},
};

std::string map_id_of(const JavaFrame& frame) {
  return frame.file.starts_with(kMapIdPrefix) ? canonical_mapping_name(frame.file) : "";
}

// `line` with some of its parts, which are views into it from left to right, replaced.
std::string replaced(std::string_view line,
                     std::initializer_list<std::pair<std::string_view, std::string_view>> parts) {
  std::string text;
  for (const auto& [part, replacement] : parts) {
    const size_t start = part.data() - line.data();
    text.append(line.substr(0, start)).append(replacement);
    line.remove_prefix(start + part.size());
  }
  return text.append(line);
}

std::string frame_text(std::string_view line, const JavaFrame& frame, const OriginalFrame& source) {
  std::string number(source.line == kNoLine ? frame.line_text : "");
  if (source.line > 0) number = ':' + std::to_string(source.line);
  return replaced(line, {{frame.class_name, source.class_name},
                         {frame.method, source.method},
                         {frame.file, source.file},
                         {frame.line_text, number}});
}

// R8 prints alternatives level by level, and a line that is the same in several only once.
void print_alternatives(std::string_view line, const JavaFrame& frame,
                        const std::vector<InlineStack>& alternatives, CrashOutput& output) {
  for (size_t level = 0;; ++level) {
    std::set<std::string> printed;
    for (const InlineStack& stack : alternatives) {
      if (level >= stack.size()) continue;
      std::string text = frame_text(line, frame, stack[level]);
      if (!printed.insert(text).second) continue;
      if (&stack != alternatives.data()) text.insert(frame.prefix.size(), "<OR> ");
      output.print_line(text);
    }
    if (printed.empty()) return;
  }
}

void report_alternatives(const std::vector<InlineStack>& alternatives, CrashOutput& output) {
  unsigned number = 0;
  for (const InlineStack& stack : alternatives) {
    if (alternatives.size() > 1) ++number;
    for (const OriginalFrame& source : stack) {
      output.add_frame({.function = fmt::format("{}.{}", source.class_name, source.method),
                        .file = source.file,
                        .line = static_cast<uint64_t>(std::max<int64_t>(source.line, 0)),
                        .inlined = &source != &stack.back(),
                        .alternative = number});
    }
  }
}

bool has_package(std::string_view name) {
  return name.find('.') != std::string_view::npos && !name.starts_with('.') && !name.ends_with('.');
}

template <typename IsMapped>
std::string_view first_class_in(const std::vector<std::string_view>& names, IsMapped is_mapped) {
  for (const std::string_view name : names) {
    if (has_package(name) || is_mapped(name)) return name;
  }
  return {};
}

// Away from frames, the "a" of a log's "TAG: a" is a word rather than a class.
bool is_last_word(std::string_view name, std::string_view line) {
  return !has_package(name) && name.size() < line.size() && name.end() == line.end();
}

// R8 hands out class names such as "en" and "ok", and takes a message's last word for one. Only a
// whole message that is a class with a package is one: the cause that an exception wraps.
bool is_in_message(std::string_view name, std::string_view thrown) {
  if (name.empty() || thrown.empty() || name.data() <= thrown.data()) return false;
  return !has_package(name) || name.data() != thrown.data() + thrown.size() + sizeof(": ") - 1;
}

// The next run of frames in the log. An exception's line does not say which mapping it needs, nor
// do the system's frames; the app's frames further down may.
class UpcomingFrames {
 public:
  // Returns how many lines away the run starts, if it is near; 0 if the current line is in it.
  std::optional<uint64_t> find(CrashLog& log) {
    const uint64_t here = log.number();
    if (here < end_) return start_ > here ? start_ - here : 0;
    for (searched_ = std::max(searched_, here); searched_ <= here + kMaxMessageLines; ++searched_) {
      const CrashLog::Line* line = log.peek(searched_ - here);
      if (line == nullptr) break;
      if (line->intact_frame()) continue;
      if (const std::optional<JavaFrame> frame = parse_java_frame(line->text())) {
        prefix_ = frame->prefix;
        read_run(log);
        return start_ - here;
      }
    }
    return std::nullopt;
  }

  const std::string& prefix() const { return prefix_; }
  const std::string& map_id() const { return map_id_; }

 private:
  void read_run(CrashLog& log) {
    map_id_.clear();
    for (start_ = end_ = searched_;; ++end_) {
      const CrashLog::Line* line = log.peek(end_ - log.number());
      const std::optional<JavaFrame> frame = parse_java_frame(line != nullptr ? line->text() : "");
      if (!frame) return;
      if (map_id_.empty()) map_id_ = map_id_of(*frame);
    }
  }

  uint64_t searched_ = 0;
  uint64_t start_ = 0;
  uint64_t end_ = 0;
  std::string prefix_;
  std::string map_id_;
};

class JavaHandler : public LineHandler {
 public:
  JavaHandler(MappingChooser& mappings, Diagnostics& diagnostics)
      : mappings_(mappings), diagnostics_(diagnostics) {}

  std::span<const LineShape> shapes() const override { return kJavaShapes; }

  bool handle(CrashLog& log, CrashOutput& output) override {
    const std::string_view line = log.line().text();
    const std::optional<uint64_t> distance = upcoming_.find(log);
    const std::optional<JavaFrame> frame = parse_java_frame(line);
    return frame ? handle_frame(line, *frame, output) : handle_text(line, distance, output);
  }

  void finish(CrashOutput& /*output*/) override {
    for (const auto& [mapping, has_matched] : used_) {
      if (has_matched) continue;
      diagnostics_.warning("other-mapping"_code, mapping->origin(),
                           "has none of the classes in the Java frames; is it from this build?");
    }
  }

 private:
  // Runs `use` on the mapping for `map_id`, if there is one. A damaged one counts as none.
  template <typename Use>
  void with_mapping(const std::string& map_id, Use use) {
    Mapping* mapping = mappings_.choose(map_id);
    if (mapping == nullptr) return;
    try {
      use(*mapping);
    } catch (const Error& error) {
      mappings_.give_up(*mapping, error);
    }
  }

  bool handle_frame(std::string_view line, const JavaFrame& frame, CrashOutput& output) {
    last_prefix_ = frame.prefix;
    if (const auto thread = std::exchange(next_thread_, std::nullopt)) output.begin_thread(*thread);
    lines_since_stack_ = 0;
    is_after_blank_ = false;
    std::string map_id = map_id_of(frame);
    if (map_id.empty()) map_id = upcoming_.map_id();
    if (!map_id.empty()) trace_map_id_ = map_id;
    has_seen_map_id_ |= !map_id.empty();

    std::optional<RetracedFrame> retraced;
    // Where the app's frames name a mapping, frames that name none are the system's.
    if (!map_id.empty() || !has_seen_map_id_ || mappings_.has_default()) {
      with_mapping(map_id, [&](Mapping& mapping) {
        retraced = retrace_frame(mapping, frame, context_);
        used_[&mapping] |= retraced->is_mapped;
      });
    }
    context_ = retraced ? retraced->next : RetraceContext();
    output.add_outcome(retraced && retraced->is_mapped);
    if (!retraced) {
      if (!map_id.empty()) output.add_missing({.mapping = map_id});
      report_alternatives({{{frame.class_name, frame.method, std::string(frame.file), frame.line}}},
                          output);
      return false;
    }
    print_alternatives(line, frame, retraced->alternatives, output);
    report_alternatives(retraced->alternatives, output);
    return true;
  }

  // Frames that no exception heads are still not those of whatever stack came before.
  void pass_text(std::string_view line, std::optional<uint64_t> distance) {
    line = trim(line);
    const bool starts_paragraph = std::exchange(is_after_blank_, line.empty()) && !line.empty();
    ++lines_since_stack_;
    if (distance != 1 || next_thread_) return;
    if (starts_paragraph) {
      // Crashlytics lists the other threads so, each under its name.
      if (line.ends_with(':')) line.remove_suffix(1);
      next_thread_ = {.name = std::string(line)};
    } else if (lines_since_stack_ > kMaxMessageLines) {
      next_thread_ = ReportedThread();
    }
  }

  // The line is among a thread's frames, so it needs their mapping.
  bool handle_lock(std::string_view line, std::string_view name, std::optional<uint64_t> distance,
                   CrashOutput& output) {
    std::string map_id = distance ? upcoming_.map_id() : "";
    if (map_id.empty()) map_id = trace_map_id_;
    const std::string_view original = original_class(map_id, name);
    if (original.empty()) return false;
    output.print_line(replaced(line, {{name, original}}));
    output.add_outcome(true);
    return true;
  }

  // Empty for a name that is no class of the mapping.
  std::string_view original_class(const std::string& map_id, std::string_view name) {
    std::string_view original;
    if (name.empty() || (map_id.empty() && !mappings_.has_default())) return original;
    with_mapping(map_id, [&](Mapping& mapping) {
      const MappedClass* found = mapping.find_class(name);
      if (found == nullptr) return;
      original = found->original_name();
      used_[&mapping] = true;
    });
    return original;
  }

  // A log interleaves processes. Within a trace, its own lines have the tag that its frames have.
  bool is_from_another_writer(std::string_view line) const {
    if (lines_since_stack_ > kMaxMessageLines || upcoming_.prefix() != last_prefix_) return false;
    const std::string_view tag = last_part(trim_end(last_prefix_), " \t");
    return tag.size() > 1 && tag.ends_with(':') && !contains(line, tag);
  }

  // `distance` is to the next frame, if that is near.
  bool handle_text(std::string_view line, std::optional<uint64_t> distance, CrashOutput& output) {
    if (const std::optional<std::string_view> name = parse_thread_name(line)) {
      output.begin_thread({.name = std::string(*name)});
      next_thread_.reset();
      lines_since_stack_ = 0;
      context_ = {};
      return false;
    }
    pass_text(line, distance);
    if (const std::string_view name = parse_locked_class(line); !name.empty()) {
      return handle_lock(line, name, distance, output);
    }
    const bool is_cause = continues_java_trace(line);
    if (distance && is_from_another_writer(line)) return false;
    // The lines between an exception and its first frame are the rest of its message.
    const bool is_message = !is_cause && distance && next_thread_ && next_thread_->crashed;
    const bool heads_frames = is_cause || (distance == 1 && !is_message);
    std::string map_id = distance ? upcoming_.map_id() : "";
    if (is_cause && !trace_map_id_.empty()) map_id = trace_map_id_;
    if (is_cause || distance == 1) trace_map_id_ = map_id;

    const auto original_of = [&](std::string_view name) { return original_class(map_id, name); };

    std::string_view r8_choice = exception_name_as_r8_reads_it(line);
    if (!has_package(r8_choice) &&
        (is_message || (!heads_frames && is_last_word(r8_choice, line)))) {
      r8_choice = {};
    }
    if (original_of(r8_choice).empty()) r8_choice = {};

    std::string_view thrown;
    if (distance || is_cause || !r8_choice.empty()) {
      thrown = first_class_in(exception_name_candidates(line, upcoming_.prefix()), [&](auto name) {
        return (heads_frames || name == r8_choice) && !original_of(name).empty();
      });
    }
    if (is_in_message(r8_choice, thrown)) r8_choice = {};
    if (!distance && !is_cause) thrown = {};
    if (!thrown.empty()) {
      const std::string_view original = original_of(thrown);
      context_ = {.thrown = std::string(thrown)};
      next_thread_ = {.crashed = true,
                      .exception = std::string(original.empty() ? thrown : original),
                      .is_cause = is_cause,
                      .is_suppressed = contains(line, "Suppressed:")};
    }

    for (const std::string_view name : {thrown, r8_choice}) {
      const std::string_view original = original_of(name);
      if (original.empty()) continue;
      output.print_line(replaced(line, {{name, original}}));
      output.add_outcome(true);
      return true;
    }
    return false;
  }

  MappingChooser& mappings_;
  Diagnostics& diagnostics_;
  UpcomingFrames upcoming_;
  std::string trace_map_id_;  // holds for the exception's causes too
  bool has_seen_map_id_ = false;
  std::string last_prefix_;                    // of the last frame
  std::optional<ReportedThread> next_thread_;  // until its first frame comes
  uint64_t lines_since_stack_ = 0;
  bool is_after_blank_ = false;
  RetraceContext context_;
  std::map<const Mapping*, bool> used_;  // whether it had any of the log's classes
};

}  // namespace

std::unique_ptr<LineHandler> make_java_handler(MappingChooser& mappings, Diagnostics& diagnostics) {
  return std::make_unique<JavaHandler>(mappings, diagnostics);
}

}  // namespace symship::symbolicator
