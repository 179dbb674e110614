#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/parallel.h"
#include "symbolicator/native/frame_resolver.h"
#include "symbolicator/text/crash_log.h"

namespace symship::symbolicator {

// Half of a frame's time is spent waiting for the memory of its table. In a log of many crashes,
// this looks up the coming frames on another core. It changes no result: the address in a line is
// only a guess at the one that will be asked for.
class LookupsAhead {
 public:
  // Call it for each frame in turn, as the log reaches its line. Null if the frame was not
  // foreseen. The result lasts until the next call.
  const NamedLocation* take(CrashLog& log, const NativeFrame& frame);

 private:
  struct Lookup {
    uint64_t line = 0;
    ModuleSymbols* symbols = nullptr;
    uint64_t address = 0;
    bool has_failed = false;
    NamedLocation found;
  };

  struct Batch {
    std::vector<Lookup> lookups;  // reused; those past `size` are stale
    size_t size = 0;
    uint64_t last_line = 0;
    std::string texts;         // copies of all names, in the order in which they will be read
    std::optional<Task> task;  // last, so that it is waited for before the rest is gone

    void find();
    void run();
  };

  void start(Batch& batch, uint64_t after_line, CrashLog& log);

  uint64_t frames_ = 0;
  std::map<std::string, ModuleSymbols*, std::less<>> modules_;  // by the id as the log spells it
  std::array<Batch, 2> batches_;
  size_t current_ = 0;
  size_t next_ = 0;  // in the current batch
};

}  // namespace symship::symbolicator
