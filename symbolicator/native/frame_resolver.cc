#include "symbolicator/native/frame_resolver.h"

#include <algorithm>

#include "core/base/demangle.h"
#include "core/base/error.h"

namespace symship::symbolicator {

namespace {

// Sets all that resolve() may have set before, but the id, the function and its place.
void reuse_for(const NativeFrame& native, ReportedFrame& frame) {
  frame.is_return_address = native.is_unplaced_caller;
  frame.found_by = native.found_by;
  frame.repeats = native.repeats;
  frame.omitted_before = native.omitted_before;
  if (native.address) {
    frame.address = native.address->value();
    frame.is_return_address = native.address->is_return_address();
  }
  if (const ModuleMatch* module = native.module) {
    frame.module = module->name;
    frame.is_matched_by_name = module->is_by_name();
  }
  frame.function_offset.reset();
  frame.folded = frame.inlines_missing = false;
  frame.cpp.reset();
  frame.signature.clear();
  frame.source.clear();
}

void rewrite_as_csharp(ReportedFrame& frame, const ManagedFrame& managed) {
  if (managed.empty()) return;
  frame.cpp = {frame.function, frame.file, frame.line};
  frame.signature = managed.signature;
  if (!managed.method.empty()) frame.function = managed.method;
  if (managed.file.empty()) return;
  frame.file = managed.file;
  frame.line = managed.line;
}

}  // namespace

ReportedFrame bare_frame(const NativeFrame& native) {
  ReportedFrame frame;
  reuse_for(native, frame);
  if (native.module != nullptr) frame.build_id = native.module->id.hex();
  return frame;
}

void FrameResolver::report(const NativeFrame& native, std::string_view margin,
                           CrashOutput& output) {
  const ModuleMatch* module = native.module;
  std::string why_missing = module != nullptr ? module->why_missing : "";
  if (module != nullptr && module->symbols != nullptr && native.address) {
    std::span<const ReportedFrame> frames;
    const bool is_read = diagnostics_.attempt("damaged-file"_code,
                                              [&] { frames = resolve(native, *native.address); });
    for (const ReportedFrame& frame : frames) output.print_frame(margin, frame);
    if (!frames.empty()) return output.add_outcome(true);
    why_missing = is_read ? "its symbols have no function at some of the addresses"
                          : "its symbols could not be read";
  }
  output.add_outcome(false);
  ReportedFrame frame = bare_frame(native);
  frame.function = demangle(native.function);
  output.add_frame(frame);
  if (module == nullptr) return;
  output.add_missing({.module = frame.module,
                      .build_id = frame.build_id,
                      .reason = why_missing,
                      .code = module->problem.name});
}

std::span<const ReportedFrame> FrameResolver::resolve(const NativeFrame& native,
                                                      FrameAddress address) {
  const ModuleMatch& module = *native.module;
  ModuleSymbols& symbols = *module.symbols;
  if (used_.insert({&symbols, module.is_by_name()}).second) {
    if (module.is_by_name()) {
      diagnostics_.warning(
          "matched-by-name"_code, module.name,
          fmt::format("matched by name to build {} in {}, as the crash has no build id for it",
                      module.id.hex(), module.name_found_in));
    }
    symbols.prepare_to_resolve(stores_, diagnostics_);
  }
  if (native.found == nullptr)
    symbols.find_named(address.instruction(symbols.binary().arch), named_);
  const auto& [location, functions] = native.found != nullptr ? *native.found : named_;
  if (location.frames.empty()) return {};
  const std::vector<ManagedFrame> managed = symbols.to_csharp(location, diagnostics_);

  frames_.resize(std::max(frames_.size(), location.frames.size()));
  const std::span<ReportedFrame> frames = std::span(frames_).first(location.frames.size());
  if (module.id != last_id_) last_id_in_hex_ = (last_id_ = module.id).hex();
  for (size_t i = 0; i < frames.size(); ++i) {
    ReportedFrame& frame = frames[i];
    reuse_for(native, frame);
    frame.build_id = last_id_in_hex_;
    frame.function = functions[i];
    frame.file = location.frames[i].file;
    frame.line = location.frames[i].line;
    frame.inlined = i + 1 < frames.size();
  }
  ReportedFrame& outermost = frames.back();
  if (outermost.file.empty()) outermost.function_offset = address.value() - location.function_start;
  outermost.folded = location.caveats.folded;
  outermost.inlines_missing = location.caveats.inlines_missing;
  for (size_t i = 0; i < managed.size(); ++i) rewrite_as_csharp(frames[i], managed[i]);
  if (native.is_in_crashed_thread) source_.add_to(frames, native.stack, symbols);
  return frames;
}

}  // namespace symship::symbolicator
