#include "symbolicator/report/fingerprint.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "core/base/checksum.h"
#include "core/formats/source_path.h"
#include "symbolicator/report/function_names.h"
#include "symbolicator/report/own_code.h"

namespace symship::symbolicator {
namespace {

// Callers further out tell how a user got there, and an optimiser drops some of them.
constexpr size_t kOwnFrames = 3;
// The platform's first frames are those that raise the signal, whatever its reason.
constexpr size_t kPlatformFrames = 10;
// Fewer calls of a function in one stack are no runaway recursion.
constexpr size_t kRecurring = 4;
// Nor are fewer frames of such functions.
constexpr size_t kDeep = 32;

std::string identity_of(const ReportedFrame& frame) {
  // JavaScript has no namespaces, and many functions that are called "onPress" or nothing.
  if (frame.column) return fmt::format("{} {}", frame.function, base_name(frame.file));
  if (!frame.function.empty()) return stable_function_name(frame.function);
  // Generated code and wild jumps are at another address in each process.
  const bool is_in_file = frame.module.find_first_not_of("<[/") == 0 || !frame.build_id.empty();
  if (!is_in_file) return "";
  return fmt::format("{} {} {:x}", frame.module, frame.build_id, frame.address.value_or(0));
}

using Frames = std::vector<const ReportedFrame*>;

// A quick look, which spares most stacks a judgement of every frame.
bool may_be_runaway(std::span<const ReportedFrame> stack) {
  std::vector<size_t> hashes;
  hashes.reserve(stack.size());
  for (const ReportedFrame& frame : stack) {
    if (frame.repeats > 1) return true;
    hashes.push_back(std::hash<std::string>()(frame.function));
  }
  std::ranges::sort(hashes);
  size_t depth = 0;
  for (auto first = hashes.begin(), last = first; first != hashes.end(); first = last) {
    last = std::upper_bound(first, hashes.end(), *first);
    const auto count = static_cast<size_t>(last - first);
    if (count >= kRecurring) depth += count;
  }
  return depth >= kDeep;
}

// The functions of a runaway recursion, in any of which the stack may have overflowed. Empty if
// there is none. Only under a very deep one can a function outside it be taken for a bystander.
std::set<std::string> runaway_functions(const Frames& frames) {
  constexpr size_t kVeryDeep = 200;
  std::map<std::string_view, size_t> calls;
  for (const ReportedFrame* frame : frames) {
    if (!frame->function.empty()) calls[frame->function] += std::max<size_t>(frame->repeats, 1);
  }
  std::erase_if(calls, [](const auto& each) { return each.second < kRecurring; });
  size_t depth = 0;
  for (const auto& [function, count] : calls) depth += count;

  std::set<std::string> names;
  if (depth < kDeep || (depth < kVeryDeep && !calls.contains(frames[0]->function))) return names;
  for (const ReportedFrame* frame : frames) {
    if (calls.erase(frame->function) != 0) names.insert(identity_of(*frame));
  }
  return names;
}

// The first `count` different functions among the frames that `counts` picks.
std::vector<std::string> top_functions(std::span<const ReportedFrame> stack, bool may_run_away,
                                       size_t count, bool (*counts)(const ReportedFrame&)) {
  const auto is_picked = [&](const ReportedFrame& frame) {
    return frame.alternative <= 1 && counts(frame);
  };
  if (may_run_away) {
    Frames frames;
    for (const ReportedFrame& frame : stack) {
      if (is_picked(frame)) frames.push_back(&frame);
    }
    const std::set<std::string> runaway = runaway_functions(frames);
    if (!runaway.empty()) return {runaway.begin(), runaway.end()};
  }
  std::vector<std::string> names;
  for (const ReportedFrame& frame : stack) {
    if (names.size() == count) break;
    if (!is_picked(frame)) continue;
    std::string name = identity_of(frame);
    if (std::ranges::find(names, name) == names.end()) names.push_back(std::move(name));
  }
  return names;
}

}  // namespace

std::string fingerprint_of(std::span<const ReportedFrame> stack) {
  const bool may_run_away = may_be_runaway(stack);
  std::vector<std::string> names = top_functions(stack, may_run_away, kOwnFrames, is_in_app);
  if (names.empty()) {
    names = top_functions(stack, may_run_away, kOwnFrames, [](const ReportedFrame& frame) {
      return !frame.module.empty() && !is_platform_code(frame);
    });
  }
  if (names.empty()) {
    names = top_functions(stack, may_run_away, kPlatformFrames,
                          [](const ReportedFrame&) { return true; });
  }
  Checksum checksum;
  for (const std::string& name : names) checksum.add(as_bytes(name + '\n'));
  return checksum.hex().substr(0, 16);
}

}  // namespace symship::symbolicator
