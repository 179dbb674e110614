#include "symbolicator/native/module_symbols.h"

#include <algorithm>
#include <utility>

#include "core/base/demangle.h"
#include "core/base/error.h"
#include "core/formats/store_layout.h"
#include "core/objects/inputs/containers.h"

namespace symship::symbolicator {

ModuleSymbols::ModuleSymbols(FoundFile entry)
    : entry_(std::make_shared<const FoundFile>(std::move(entry))),
      table_(std::make_shared<SharedTable>(
          store().open(manifest(), kSymbolsFile),
          store().location() + '/' + file_key(manifest().key(), kSymbolsFile))) {
  if (table_->id() != binary().id) {
    throw Error("is the table of another binary, " + table_->id().hex(), "damaged-file"_code,
                table_->origin());
  }
}

ModuleSymbols::ModuleSymbols(const ModuleSymbols& other)
    : entry_(other.entry_),
      table_(other.table_->reopen()),
      il2cpp_(other.il2cpp_ ? other.il2cpp_->reopen() : nullptr) {}

bool ModuleSymbols::adopt_if_same(const std::shared_ptr<const FoundFile>& entry) {
  if (entry == entry_) return true;
  if (entry->store != entry_->store || entry->manifest != entry_->manifest) return false;
  entry_ = entry;
  return true;
}

void ModuleSymbols::share_table(std::weak_ptr<SharedTable>& known) {
  std::shared_ptr<SharedTable> table = known.lock();
  if (table && !table->is_damaged()) table_ = std::move(table);
  known = table_;
}

uint64_t ModuleSymbols::memory_size() const {
  constexpr uint64_t kBytesPerShownSource = 1024;
  const size_t names = manifest().files.size() + (symbols_ ? symbols_->size() : 0);
  return table_->memory_size() / table_.use_count() + names * SharedTable::kBytesPerName +
         shown_source_.size() * kBytesPerShownSource;
}

void ModuleSymbols::prepare_to_resolve(const Stores& stores, Diagnostics& diagnostics) {
  const SymbolLevel level = manifest().symbol_level();
  if (level != SymbolLevel::lines) {
    diagnostics.warning("no-lines"_code, binary().name,
                        fmt::format("has {}, no files or lines", binary().describe(level)));
  }
  warn_if_incomplete(manifest(), kSymbolsFile, diagnostics);
  if (il2cpp_) return;
  diagnostics.attempt("damaged-file"_code, [&] {
    il2cpp_ = Il2cppFrames::open(store(), manifest(), stores, diagnostics);
  });
}

void ModuleSymbols::resolve(uint64_t address, ResolvedAddress& resolved, Diagnostics& diagnostics) {
  table_->find(address, resolved.location);
  resolved.managed = to_csharp(resolved.location, diagnostics);
}

std::vector<ManagedFrame> ModuleSymbols::to_csharp(const CodeLocation& location,
                                                   Diagnostics& diagnostics) {
  std::vector<ManagedFrame> managed;
  if (!il2cpp_ || is_il2cpp_damaged_) return managed;
  is_il2cpp_damaged_ = !diagnostics.attempt("damaged-file"_code, [&] {
    managed = il2cpp_->translate(location, [&](uint64_t at) { return find(at); });
  });
  has_lost_part_ |= is_il2cpp_damaged_;
  return managed;
}

std::set<uint64_t> ModuleSymbols::symbols_named(std::string_view name) {
  std::set<uint64_t> functions = functions_named(name);
  if (functions.size() == 1) return functions;
  if (!symbols_) {
    SharedTable::AddressesByName symbols;
    // The executable has the symbols that the crashed process saw.
    for (const std::string_view file : {kExecutableFile, kDebugInfoFile}) {
      if (manifest().file(file) == nullptr) continue;
      const auto object =
          open_object({.origin = store().location() + '/' + file_key(manifest().key(), file),
                       .unpacked = store().open(manifest(), file)});
      for (const Symbol& symbol : object->symbols()) {
        symbols[demangle(symbol.name)].insert(symbol.address);
      }
      break;
    }
    symbols_ = std::move(symbols);
  }
  const auto found = symbols_->find(demangle(name));
  return found != symbols_->end() ? found->second : functions;
}

Bytes ModuleSymbols::executable() {
  if (!executable_) {
    // Set first, so that a failure is met only once.
    executable_.emplace();
    const bool had_lost_part = std::exchange(has_lost_part_, true);
    if (manifest().file(kExecutableFile) != nullptr) {
      executable_ = store().open(manifest(), kExecutableFile);
    }
    has_lost_part_ = had_lost_part;
  }
  return executable_->bytes();
}

void warn_if_incomplete(const Manifest& entry, std::string_view file, Diagnostics& diagnostics) {
  if (entry.file(file) == nullptr || entry.file(file)->skipped == 0) return;
  diagnostics.warning(
      "incomplete-table"_code, entry.binary().name,
      "the table is incomplete, as some debug data was corrupt or missing when it was made");
}

}  // namespace symship::symbolicator
