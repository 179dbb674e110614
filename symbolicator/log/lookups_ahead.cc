#include "symbolicator/log/lookups_ahead.h"

#include <algorithm>

#include "core/base/error.h"

namespace symship::symbolicator {
namespace {

constexpr uint64_t kFewestFrames = 200;
constexpr uint64_t kLinesPerBatch = 512;
constexpr size_t kMaxTextsPerBatch = 1 << 20;
constexpr size_t kMaxRememberedModules = 4096;

}  // namespace

void LookupsAhead::Batch::run() {
  texts.clear();
  texts.reserve(kMaxTextsPerBatch);
  const auto move_nearer = [&](std::string_view& text) {
    if (texts.size() + text.size() > texts.capacity()) return;
    text = std::string_view(texts.append(text)).substr(texts.size() - text.size());
  };
  for (Lookup& lookup : std::span(lookups).first(size)) {
    try {
      lookup.symbols->find_named(lookup.address, lookup.found);
    } catch (const Error&) {
      lookup.found = {};  // the look-up will be made again, and report it
    }
    std::ranges::for_each(lookup.found.functions, move_nearer);
    for (SourceFrame& frame : lookup.found.location.frames) move_nearer(frame.file);
  }
}

void LookupsAhead::start(Batch& batch, CrashLog& log) {
  batch.task.reset();
  batch.size = 0;
  last_line_ = std::max(last_line_, log.number());
  for (const uint64_t end = last_line_ + kLinesPerBatch; last_line_ < end; ++last_line_) {
    const CrashLog::Line* line = log.peek(last_line_ + 1 - log.number());
    if (line == nullptr) break;
    const std::optional<IntactFrame>& frame = line->intact_frame();
    const auto module = frame ? modules_.find(frame->id) : modules_.end();
    if (!frame || module == modules_.end()) continue;
    if (batch.size == batch.lookups.size()) batch.lookups.emplace_back();
    Lookup& lookup = batch.lookups[batch.size++];
    lookup.line = last_line_ + 1;
    lookup.symbols = module->second;
    lookup.address = FrameAddress(frame->address).instruction(module->second->binary().arch);
  }
  batch.last_line = last_line_;
  try {
    if (batch.size != 0) batch.task.emplace([&batch] { batch.run(); });
  } catch (const Error&) {
    batch.size = 0;  // no thread is to be had
  }
}

void LookupsAhead::keep_ahead_of(CrashLog& log) {
  // Reading a pipe so far ahead would not wait long enough for the rest of a wrapped line.
  if (log.is_live() || job_count() == 1 || ++frames_ < kFewestFrames) return;
  if (log.number() <= batches_[current_].last_line) return;
  start(batches_[current_], log);
  current_ = 1 - current_;
  next_ = 0;
}

const NamedLocation* LookupsAhead::take(const CrashLog& log, const NativeFrame& frame) {
  const std::optional<IntactFrame>& intact = log.line().intact_frame();
  ModuleSymbols* symbols = frame.module != nullptr ? frame.module->symbols : nullptr;
  if (frames_ < kFewestFrames || !intact || symbols == nullptr || !frame.address) return nullptr;
  Batch& batch = batches_[current_];
  while (next_ < batch.size && batch.lookups[next_].line < log.number()) ++next_;
  if (next_ == batch.size || batch.lookups[next_].line != log.number()) {
    if (modules_.size() < kMaxRememberedModules) modules_.emplace(intact->id, symbols);
    return nullptr;
  }
  if (batch.task) {
    batch.task->wait();
    batch.task.reset();
  }
  if (next_ + 1 < batch.size) {
    // Another core wrote these.
    const NamedLocation& coming = batch.lookups[next_ + 1].found;
    __builtin_prefetch(coming.functions.data());
    for (const SourceFrame& each : coming.location.frames) __builtin_prefetch(&each);
  }
  const Lookup& lookup = batch.lookups[next_];
  const bool is_foreseen = lookup.symbols == symbols && !lookup.found.location.frames.empty() &&
                           lookup.address == frame.address->instruction(symbols->binary().arch);
  return is_foreseen ? &lookup.found : nullptr;
}

}  // namespace symship::symbolicator
