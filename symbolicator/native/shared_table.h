#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/base/blob.h"
#include "core/formats/symbols/symbol_table.h"
#include "symbolicator/native/name_cache.h"

namespace symship::symbolicator {

// Its texts live as long as the table.
struct NamedLocation {
  CodeLocation location;
  std::vector<std::string_view> functions;  // demangled, one for each frame
};

// A symbol table that threads may share, so that each part of it is decoded and held once. Methods
// throw, naming the table, if it is damaged.
class SharedTable {
 public:
  using AddressesByName = std::unordered_map<std::string, std::set<uint64_t>>;  // demangled
  static constexpr uint64_t kBytesPerName = 256;

  SharedTable(Blob bytes, std::string origin);

  // The same bytes, to be decoded again by a thread that is too busy with them to share.
  std::shared_ptr<SharedTable> reopen() const {
    return std::make_shared<SharedTable>(bytes_, origin_);
  }

  const std::string& origin() const { return origin_; }
  const BuildId& id() const { return table_.id(); }
  bool is_damaged() const { return is_damaged_; }
  // An estimate of what it has decoded, and of the part of its mapped bytes that is in memory.
  uint64_t memory_size() const;

  // Both use the memory of their result again.
  void find(uint64_t address, CodeLocation& location);
  void find_named(uint64_t address, NamedLocation& named);
  // find_named() for each address, in the way of SymbolTable::find_all().
  void find_all_named(std::span<const uint64_t> addresses, std::span<NamedLocation* const> named);
  // Where it has a function of that name, mangled or not. A table has no index of names, so the
  // first call reads all of it.
  std::set<uint64_t> functions_named(std::string_view name);

 private:
  template <typename Read>
  auto read_table(Read read);
  void add_names(NamedLocation& named);

  Blob bytes_;
  std::string origin_;
  std::atomic<bool> is_damaged_ = false;

  mutable std::mutex mutex_;
  SymbolTable table_;
  std::optional<AddressesByName> functions_;
  NameCache demangled_;
};

}  // namespace symship::symbolicator
