#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <tuple>

#include "core/stores/store.h"
#include "symbolicator/native/il2cpp_frames.h"
#include "symbolicator/native/shared_table.h"
#include "symbolicator/report/crash_output.h"

namespace symship::symbolicator {

// The frames at an address. Their texts live as long as the ModuleSymbols.
struct ResolvedAddress {
  CodeLocation location;
  std::vector<ManagedFrame> managed;  // one for each frame, if the binary has an il2cpp table
};

// A binary's tables, with the store and the entry that they came from. For one thread at a time.
// Methods throw, naming the table, if it is damaged.
class ModuleSymbols {
 public:
  // Throws if the entry's table cannot be read, or is another binary's.
  explicit ModuleSymbols(FoundFile entry);
  // For another thread. The copy shares the tables' bytes, and decodes them for itself.
  ModuleSymbols(const ModuleSymbols& other);

  Store& store() const { return *entry_->store; }
  const Manifest& manifest() const { return entry_->manifest; }
  const BinaryIdentity& binary() const { return entry_->manifest.binary(); }
  // Whether `entry` is the one that it came from. If so it keeps that copy, which makes the next
  // comparison quick.
  bool adopt_if_same(const std::shared_ptr<const FoundFile>& entry);
  // Takes `known` for its symbol table, which must have the same bytes. If that is gone or damaged,
  // its own becomes the known one. Call it before any look-up.
  void share_table(std::weak_ptr<SharedTable>& known);
  // An estimate of what it has decoded, with its share of the symbol table.
  uint64_t memory_size() const;
  // Whether a part was given up because it could not be read.
  bool has_lost_part() const { return has_lost_part_ || table_->is_damaged(); }

  // Opens the il2cpp table, which any of `stores` may hold, and warns of what frames will lack.
  void prepare_to_resolve(const Stores& stores, Diagnostics& diagnostics);
  // find() and to_csharp() together. The memory of `resolved` is used again.
  void resolve(uint64_t address, ResolvedAddress& resolved, Diagnostics& diagnostics);
  // One for each frame, if the binary has an il2cpp table. A damaged one is reported as an error,
  // as the C++ frames are still right.
  std::vector<ManagedFrame> to_csharp(const CodeLocation& location, Diagnostics& diagnostics);

  // As in SharedTable.
  CodeLocation find(uint64_t address) {
    CodeLocation location;
    table_->find(address, location);
    return location;
  }
  void find_named(uint64_t address, NamedLocation& named) { table_->find_named(address, named); }
  void find_all_named(std::span<const uint64_t> addresses, std::span<NamedLocation* const> named) {
    table_->find_all_named(addresses, named);
  }
  std::set<uint64_t> functions_named(std::string_view name) {
    return table_->functions_named(name);
  }
  // The same, or else where the linker has such a symbol. The table keeps only one of a function's
  // names, and does not tell its start from that of a part which the compiler moved away.
  std::set<uint64_t> symbols_named(std::string_view name);

  // The stripped binary, opened on first use. Empty if the entry has none.
  Bytes executable();

  // The stored source that crashes have shown, by file, line and radius.
  using ShownSource =
      std::map<std::tuple<std::string, uint64_t, uint32_t>, std::vector<SourceLine>>;
  ShownSource& shown_source() { return shown_source_; }

 private:
  std::shared_ptr<const FoundFile> entry_;
  std::shared_ptr<SharedTable> table_;
  std::unique_ptr<Il2cppFrames> il2cpp_;
  bool is_il2cpp_damaged_ = false;
  bool has_lost_part_ = false;
  std::optional<Blob> executable_;
  std::optional<SharedTable::AddressesByName> symbols_;
  ShownSource shown_source_;
};

// Warns if corrupt or missing debug data was left out of one of the entry's tables.
void warn_if_incomplete(const Manifest& entry, std::string_view file, Diagnostics& diagnostics);

}  // namespace symship::symbolicator
