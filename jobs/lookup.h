#pragma once

#include <deque>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "core/formats/unwind_table.h"
#include "symbolicator/native/module_symbols.h"

namespace symship::jobs {

struct LookupRequest {
  // A build id, UUID or debug id, or the path of a binary. Without stores, the tables are built
  // from that binary.
  std::string module;
  std::string arch;  // chooses among the binaries at the path, if it is not empty
  std::vector<Path> debug_folders;
  // The stores are asked only about a binary without lines, which is read if they lack it.
  bool are_stores_optional = false;
};

// Answers for the addresses of one binary. It must not outlive the stores.
class Lookup {
 public:
  // `worker` is below worker_count(), and `index` is the address's. The frames' texts live as long
  // as the Lookup.
  using Visit = std::function<void(size_t worker, size_t index, uint64_t address,
                                   const symbolicator::ResolvedAddress&)>;

  // `own_stores` holds the entry of `symbols`, if no other store does.
  Lookup(Stores own_stores, const symbolicator::ModuleSymbols& symbols);

  size_t worker_count() const { return workers_.size(); }
  // Each worker is a thread that takes its share of the addresses in ascending order, as neighbours
  // share their pages and names. Throws if the table is damaged.
  void find(std::span<const uint64_t> addresses, const Visit& visit, Diagnostics& diagnostics);

 private:
  Stores own_stores_;
  std::deque<symbolicator::ModuleSymbols> workers_;
};

struct UnwindLookup {
  std::string origin;  // for messages
  Blob bytes;
  UnwindTable table;
};

// These throw if there is no such table, and warn if it is known to be incomplete. Several threads
// may call them with the same stores.
Lookup lookup(const LookupRequest& request, const Stores& stores, Diagnostics& diagnostics);
UnwindLookup lookup_unwind(const LookupRequest& request, const Stores& stores,
                           Diagnostics& diagnostics);

// Sentry's and Breakpad's ids keep only 16 bytes of an ELF file's, so the stores must tell.
BuildId find_build_id(const std::string& text, const Stores& stores);

// Whether the request's module is an id, which only a store can answer for.
bool needs_store(const LookupRequest& request);

}  // namespace symship::jobs
