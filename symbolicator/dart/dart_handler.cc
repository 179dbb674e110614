#include "symbolicator/dart/dart_handler.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/base/error.h"
#include "core/formats/dart_map.h"
#include "core/formats/store_layout.h"
#include "symbolicator/dart/error_message.h"
#include "symbolicator/dart/frame_placer.h"
#include "symbolicator/dart/trace_headers.h"
#include "symbolicator/text/scan.h"

namespace symship::symbolicator::dart {
namespace {

// From a message to its first frame: its other lines, the header, and what others log meanwhile.
constexpr uint64_t kMaxLinesToTrace = 48;

bool is_trace_frame(std::string_view line) {
  return parse_trace_frame(line).has_value();
}

constexpr LineShape frame_shape(std::string_view pattern) {
  return {pattern, LineShape::Kind::native_frame, is_trace_frame};
}

constexpr LineShape kDartShapes[] = {
    frame_shape("#%d abs %|%h{ unit %d}{ virt %h} _kDartIsolateSnapshotInstructions+0x%h"),
    frame_shape("#%d abs %h{ unit %d}{ virt %h} _kDartVmSnapshotInstructions+0x%h"),
    frame_shape("#%d abs %h{ unit %d}{ virt %h} _kDartSnapshotText+0x%h"),
    frame_shape("#%d abs %h{ unit %d}{ virt %h}"),
    {"loading_unit:%| %d, build_id: '%h', dso_base: %h, instructions: %h"},
    {"build_id: '%h'"},
    {"isolate_dso_base:%| %h, vm_dso_base: %h"},
    {"isolate_instructions:%| %h, vm_instructions: %h"},
};

// A build's obfuscation map, with the names that have been asked for.
class Names {
 public:
  explicit Names(DartMap map) : map_(std::move(map)) {}

  std::string_view original_of(std::string_view name) {
    // Each new name takes a search of the map.
    constexpr size_t kMaxNames = 4096;
    if (const auto found = known_.find(name); found != known_.end()) return found->second;
    return known_.size() < kMaxNames ? known_[std::string(name)] = map_.original_of(name) : "";
  }

 private:
  DartMap map_;
  std::map<std::string, std::string_view, std::less<>> known_;
};

class DartHandler : public LineHandler {
 public:
  DartHandler(const Stores& stores, ModuleFinder& modules, FrameResolver& resolver,
              Diagnostics& diagnostics)
      : stores_(stores), modules_(modules), resolver_(resolver), diagnostics_(diagnostics) {}

  std::span<const LineShape> shapes() const override { return kDartShapes; }

  bool handle(CrashLog& log, CrashOutput& output) override {
    if (log.line().intact_frame()) return false;
    const std::string_view line = log.line().plain();
    const std::optional<TraceFrame> frame = parse_trace_frame(line);
    // A message, a header and a frame may have been joined into one line.
    const std::string_view text = frame ? frame->prefix : line;
    Names* names = has_program_names(text) ? names_of(build_of_next_trace(log)) : nullptr;
    const auto original_of = [&](std::string_view name) { return names->original_of(name); };
    if (std::ranges::any_of(text, OneOf("'E"))) {
      note_error(names != nullptr ? restore_names(text, original_of) : text, log.number());
    }
    const TraceHeader part = parse_header_line(text);
    if (!part.empty()) headers_.add(part, text);
    // The readers of tombstones would take the thread for theirs.
    if (!frame && names == nullptr && part.first != TraceHeader::Part::thread) return false;
    const std::string_view shown = log.shown();
    if (names == nullptr) {
      output.print_line(shown);
    } else {
      // A line that was split is shown whole above its first piece, and may be of several builds.
      const size_t start = log.line().is_piece() ? shown.size() - log.line().text().size() : 0;
      output.print_line(std::string(shown.substr(0, start)) +
                        restore_names(shown.substr(start), original_of));
    }
    if (frame) report(*frame, part.empty() ? text : "", log, output);
    return true;
  }

 private:
  void note_error(std::string_view line, uint64_t number) {
    const std::string_view type = error_type_in(line);
    if (type.empty()) return;
    error_type_ = type;
    error_line_ = number;
  }

  void report(const TraceFrame& frame, std::string_view margin, const CrashLog& log,
              CrashOutput& output) {
    const TraceHeader& header = headers_.take_for(frame);
    if (!last_number_ || frame.number <= last_number_ || &header != last_header_) {
      const bool has_error = log.number() - error_line_ <= kMaxLinesToTrace;
      output.begin_thread({.name = header.thread_name,
                           .crashed = true,
                           .exception = has_error ? error_type_ : "",
                           .id = header.thread_id});
      error_type_.clear();
      --stack_;
      index_ = 0;
    }
    last_number_ = frame.number;
    last_header_ = &header;
    NativeFrame native = place_frame(frame, header, modules_);
    native.stack = stack_;
    native.index = index_++;
    native.is_in_crashed_thread = true;
    resolver_.report(native, std::string(margin).append("    "), output);
  }

  // Most messages have none, and no line is looked at twice for their sake.
  bool is_frame_near(CrashLog& log) {
    next_frame_ = std::max(next_frame_, log.number());
    for (; next_frame_ <= log.number() + kMaxLinesToTrace; ++next_frame_) {
      const CrashLog::Line* ahead = log.peek(next_frame_ - log.number());
      if (ahead == nullptr) return false;
      if (is_trace_frame(ahead->plain())) return true;
    }
    return false;
  }

  // The build of the next trace that the current line's process writes. Null if there is none.
  const ModuleMatch* build_of_next_trace(CrashLog& log) {
    if (!is_frame_near(log)) return nullptr;
    TraceHeaders headers_ahead;
    const std::string writer = writer_of(log.line().plain());
    for (size_t distance = 0; distance <= kMaxLinesToTrace; ++distance) {
      const CrashLog::Line* ahead = log.peek(distance);
      if (ahead == nullptr) break;
      const std::optional<TraceFrame> frame = parse_trace_frame(ahead->plain());
      const std::string_view text = frame ? frame->prefix : ahead->plain();
      const TraceHeader part = parse_header_line(text);
      if (!part.empty()) headers_ahead.add(part, text);
      if (!frame) continue;
      const std::string other = writer_of(text);
      if (distance != 0 && !writer.empty() && !other.empty() && other != writer) continue;
      const TraceHeader* header = &headers_ahead.find_for(*frame);
      if (header->empty()) header = &headers_.find_for(*frame);
      return frame->unit == kRootUnit ? place_frame(*frame, *header, modules_).module
                                      : find_unit(*header, kRootUnit, modules_);
    }
    return nullptr;
  }

  Names* names_of(const ModuleMatch* module) {
    if (module == nullptr || module->symbols == nullptr) return nullptr;
    const BinaryIdentity& binary = module->symbols->binary();
    if (!binary.dart) return nullptr;
    constexpr size_t kMaxMaps = 16;
    if (names_.size() == kMaxMaps && !names_.contains(binary.id)) names_.clear();
    const auto [known, is_new] = names_.try_emplace(binary.id);
    std::optional<Names>& names = known->second;
    if (is_new) diagnostics_.attempt("damaged-file"_code, [&] { open_map(binary, names); });
    return names ? &*names : nullptr;
  }

  void open_map(const BinaryIdentity& binary, std::optional<Names>& names) {
    const auto found = find_richest(stores_, binary.key(), kDartMapFile, diagnostics_);
    if (!found) {
      if (!binary.dart->is_obfuscated) return;
      return diagnostics_.warning("no-dart-map"_code, binary.name,
                                  "has no obfuscation map, so the names in messages stay "
                                  "obfuscated; extract the map together with its symbols");
    }
    const Blob stored = found->store->open(found->manifest, kDartMapFile);
    with_context(found->store->location() + '/' + file_key(binary.key(), kDartMapFile),
                 [&] { names.emplace(DartMap(stored.bytes())); });
  }

  const Stores& stores_;
  ModuleFinder& modules_;
  FrameResolver& resolver_;
  Diagnostics& diagnostics_;
  TraceHeaders headers_;
  std::map<BuildId, std::optional<Names>> names_;
  uint64_t next_frame_ = 0;  // no line between the current one and this is a frame

  std::string error_type_;
  uint64_t error_line_ = 0;

  // The stack. They are counted down, so as to differ from the native ones.
  size_t stack_ = SIZE_MAX;
  size_t index_ = 0;
  std::optional<uint64_t> last_number_;
  const TraceHeader* last_header_ = nullptr;
};

}  // namespace
}  // namespace symship::symbolicator::dart

namespace symship::symbolicator {

std::unique_ptr<LineHandler> make_dart_handler(const Stores& stores, ModuleFinder& modules,
                                               FrameResolver& resolver, Diagnostics& diagnostics) {
  return std::make_unique<dart::DartHandler>(stores, modules, resolver, diagnostics);
}

}  // namespace symship::symbolicator
