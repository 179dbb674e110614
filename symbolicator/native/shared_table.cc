#include "symbolicator/native/shared_table.h"

#include <utility>

#include "core/base/demangle.h"
#include "core/base/error.h"

namespace symship::symbolicator {

SharedTable::SharedTable(Blob bytes, std::string origin)
    : bytes_(std::move(bytes)),
      origin_(std::move(origin)),
      table_(with_context(origin_, [&] { return SymbolTable(bytes_.bytes()); })) {}

// The caller holds the mutex.
template <typename Read>
auto SharedTable::read_table(Read read) {
  try {
    return with_context(origin_, read);
  } catch (const Error&) {
    is_damaged_ = true;
    throw;
  }
}

uint64_t SharedTable::memory_size() const {
  const std::lock_guard lock(mutex_);
  return bytes_.size() / 4 + table_.decoded_size() + demangled_.memory_size() +
         (functions_ ? functions_->size() : 0) * kBytesPerName;
}

void SharedTable::find(uint64_t address, CodeLocation& location) {
  const std::lock_guard lock(mutex_);
  read_table([&] { table_.find(address, location); });
}

void SharedTable::find_named(uint64_t address, NamedLocation& named) {
  const std::lock_guard lock(mutex_);
  read_table([&] { table_.find(address, named.location); });
  add_names(named);
}

void SharedTable::find_all_named(std::span<const uint64_t> addresses,
                                 std::span<NamedLocation* const> named) {
  std::vector<CodeLocation*> locations;
  locations.reserve(named.size());
  for (NamedLocation* each : named) locations.push_back(&each->location);
  const std::lock_guard lock(mutex_);
  read_table([&] { table_.find_all(addresses, locations); });
  for (NamedLocation* each : named) add_names(*each);
}

// The caller holds the mutex.
void SharedTable::add_names(NamedLocation& named) {
  named.functions.clear();
  for (const SourceFrame& frame : named.location.frames) {
    named.functions.push_back(demangled_.get(frame.function, demangle));
    __builtin_prefetch(named.functions.back().data());
  }
}

std::set<uint64_t> SharedTable::functions_named(std::string_view name) {
  const std::lock_guard lock(mutex_);
  if (!functions_) {
    AddressesByName functions;
    const auto add = [&](const CodeLocation& location) {
      if (location.frames.empty() || location.range.begin != location.function_start) return;
      functions[demangle(location.frames.back().function)].insert(location.function_start);
    };
    read_table([&] { table_.for_each(add); });
    functions_ = std::move(functions);
  }
  const auto found = functions_->find(demangle(name));
  return found != functions_->end() ? found->second : std::set<uint64_t>();
}

}  // namespace symship::symbolicator
