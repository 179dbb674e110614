#include "symbolicator/log/lookups_ahead.h"

#include <algorithm>

#include "core/base/error.h"

namespace symship::symbolicator {
namespace {

constexpr uint64_t kFewestFrames = 100;
constexpr uint64_t kLinesPerBatch = 512;
constexpr size_t kMaxTextsPerBatch = 1 << 20;
constexpr size_t kMaxRememberedModules = 4096;

}  // namespace

void LookupsAhead::Batch::find() {
  std::map<ModuleSymbols*, std::vector<Lookup*>> by_module;
  for (Lookup& lookup : std::span(lookups).first(size))
    by_module[lookup.symbols].push_back(&lookup);
  for (const auto& [symbols, own] : by_module) {
    std::vector<uint64_t> addresses;
    std::vector<NamedLocation*> results;
    for (Lookup* lookup : own) {
      addresses.push_back(lookup->address);
      results.push_back(&lookup->found);
    }
    try {
      symbols->find_all_named(addresses, results);
    } catch (const Error&) {
      // Each will be made again, and report any damage that it meets.
      for (Lookup* lookup : own) lookup->has_failed = true;
    }
  }
}

void LookupsAhead::Batch::run() {
  find();
  texts.clear();
  texts.reserve(kMaxTextsPerBatch);
  const auto move_nearer = [&](std::string_view& text) {
    if (texts.size() + text.size() > texts.capacity()) return;
    text = std::string_view(texts.append(text)).substr(texts.size() - text.size());
  };
  for (Lookup& lookup : std::span(lookups).first(size)) {
    if (lookup.has_failed) continue;
    std::ranges::for_each(lookup.found.functions, move_nearer);
    for (SourceFrame& frame : lookup.found.location.frames) move_nearer(frame.file);
  }
}

void LookupsAhead::start(Batch& batch, uint64_t after_line, CrashLog& log) {
  batch.task.reset();
  batch.size = 0;
  batch.last_line = after_line;
  while (batch.last_line < after_line + kLinesPerBatch) {
    const CrashLog::Line* line = log.peek(batch.last_line + 1 - log.number());
    if (line == nullptr) break;
    ++batch.last_line;
    const std::optional<IntactFrame>& frame = line->intact_frame();
    const auto module = frame ? modules_.find(frame->id) : modules_.end();
    if (!frame || module == modules_.end()) continue;
    if (batch.size == batch.lookups.size()) batch.lookups.emplace_back();
    Lookup& lookup = batch.lookups[batch.size++];
    lookup.line = batch.last_line;
    lookup.has_failed = false;
    lookup.symbols = module->second;
    lookup.address = FrameAddress(frame->address).instruction(module->second->binary().arch);
  }
  try {
    if (batch.size != 0) batch.task.emplace([&batch] { batch.run(); });
  } catch (const Error&) {
    batch.size = 0;  // no thread is to be had
  }
}

const NamedLocation* LookupsAhead::take(CrashLog& log, const NativeFrame& frame) {
  // Reading a pipe so far ahead would not wait long enough for the rest of a wrapped line.
  if (log.is_live() || job_count() == 1) return nullptr;
  if (++frames_ > kFewestFrames && log.number() > batches_[current_].last_line) {
    start(batches_[current_], std::max(batches_[1 - current_].last_line, log.number()), log);
    current_ = 1 - current_;
    next_ = 0;
  }
  const std::optional<IntactFrame>& intact = log.line().intact_frame();
  ModuleSymbols* symbols = frame.module != nullptr ? frame.module->symbols : nullptr;
  if (!intact || symbols == nullptr || !frame.address) return nullptr;
  Batch& batch = batches_[current_];
  while (next_ < batch.size && batch.lookups[next_].line < log.number()) ++next_;
  if (next_ == batch.size || batch.lookups[next_].line != log.number()) {
    if (modules_.size() < kMaxRememberedModules && !modules_.contains(intact->id)) {
      modules_.emplace(intact->id, symbols);
    }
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
  const bool is_foreseen = lookup.symbols == symbols && !lookup.has_failed &&
                           lookup.address == frame.address->instruction(symbols->binary().arch);
  return is_foreseen ? &lookup.found : nullptr;
}

}  // namespace symship::symbolicator
