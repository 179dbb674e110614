#include "jobs/lookup.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <exception>
#include <set>

#include "core/base/parallel.h"
#include "core/formats/manifest_merge.h"
#include "core/formats/store_layout.h"
#include "jobs/given_binaries.h"

namespace symship::jobs {
namespace {

// The 16 bytes of "5d3c1f0e-9a7b-..." or of Breakpad's 32 digits and "0", in the order shown.
std::optional<BuildId> parse_debug_id(std::string_view text) {
  constexpr size_t kBreakpadIdSize = 33;
  if (text.size() == kBreakpadIdSize && text.ends_with('0')) {
    return BuildId::parse(text.substr(0, text.size() - 1));
  }
  return text.find('-') != std::string_view::npos ? BuildId::parse(text) : std::nullopt;
}

// The build ids that a store may keep a debug id's binary under.
std::set<BuildId> candidates_for(const BuildId& debug_id, Store& store, bool& is_complete) {
  // These need no search: a Mach-O file's, and an ELF file's of 16 bytes or of lld's 8.
  const BuildId swapped = BuildId::parse(debug_id.debug_id()).value_or(debug_id);
  std::set<BuildId> ids = {debug_id, swapped, BuildId(swapped.bytes().first(8))};
  const auto keys = store.is_local() ? store.list(kBuildIdFolder) : std::nullopt;
  is_complete &= keys.has_value();
  for (const std::string& key : keys.value_or(std::vector<std::string>())) {
    const std::optional<BuildId> id = BuildId::parse(key.substr(key.find('/') + 1));
    if (id && id->debug_id() == debug_id.uuid()) ids.insert(*id);
  }
  return ids;
}

extractor::LoadedModules load_one_binary(const LookupRequest& request, bool needs_debug_data,
                                         Diagnostics& diagnostics) {
  const Path path = to_path(request.module);
  std::error_code missing;
  if (!std::filesystem::exists(path, missing)) {
    throw Error("no such file, and not a build id in hex", "unreadable-file"_code, request.module);
  }
  extractor::LoadedModules loaded = extractor::load_modules(
      {&path, 1}, {.follow_debug_links = needs_debug_data, .debug_folders = request.debug_folders},
      diagnostics);
  std::set<std::string_view> arches;
  for (const Module& module : loaded.modules) arches.insert(module.identity().arch_name());
  const std::string choices = fmt::format("{}", fmt::join(arches, ", "));
  if (!request.arch.empty() && !arches.empty()) {
    if (!arches.contains(request.arch)) {
      throw Error(fmt::format("has no code for {}, only for {}", request.arch, choices),
                  "no-single-binary"_code, request.module);
    }
    std::erase_if(loaded.modules, [&](const Module& module) {
      return module.identity().arch_name() != request.arch;
    });
  }
  const size_t count = loaded.modules.size();
  if (count > 1 && count == arches.size()) {
    throw Error(fmt::format("holds {} usable binaries ({})", count, choices), "arch-needed"_code,
                request.module);
  }
  if (count != 1) {
    throw Error(fmt::format("holds {} usable binaries; name one, or give its build id", count),
                "no-single-binary"_code, request.module);
  }
  return loaded;
}

[[noreturn]] void fail_not_stored(const Stores& stores, const BuildId& id, std::string_view file) {
  std::vector<std::string> places;
  for (const auto& store : stores) {
    if (const std::optional<Manifest> entry = store->find(entry_key(id))) {
      throw Error(fmt::format("has {} (build id {}), but not its \"{}\" file; extract all the "
                              "files of the unstripped binary",
                              entry->binary().name, id.hex(), file),
                  "files-missing"_code, store->location());
    }
    places.push_back(store->location());
  }
  throw Error(fmt::format("build id {} is not in {}; extract that build's unstripped binary, and "
                          "upload it",
                          id.hex(), fmt::join(places, " or ")),
              "not-stored"_code, id.hex());
}

// The entry that has `file`. Without stores, the binary is made one, which goes into `own_stores`.
FoundFile find_table(const LookupRequest& request, std::string_view file, const Stores& stores,
                     Stores& own_stores, Diagnostics& diagnostics) {
  const auto find = [&](const BuildId& id) {
    std::optional<FoundFile> found = find_richest(stores, entry_key(id), file, diagnostics);
    if (!found) fail_not_stored(stores, id, file);
    return std::move(*found);
  };
  if (needs_store(request)) return find(find_build_id(request.module, stores));

  const bool may_read_binary = stores.empty() || request.are_stores_optional;
  extractor::LoadedModules loaded = load_one_binary(request, may_read_binary, diagnostics);
  const BinaryIdentity binary = loaded.modules[0].identity();
  // A binary with its own lines needs no server, which may be out of reach.
  if (may_read_binary && (loaded.modules[0].richness().level == SymbolLevel::lines ||
                          !find_richest(stores, entry_key(binary.id), file, diagnostics))) {
    Store& own =
        *own_stores.emplace_back(std::make_unique<GivenBinaries>(std::move(loaded), diagnostics));
    return {&own, own.find(entry_key(binary.id)).value_or(Manifest{binary})};
  }
  FoundFile found = find(binary.id);
  // A fallback id, or one that was given to the linker by hand, can be another build's too.
  with_context(request.module + " and " + found.store->location(),
               [&] { merge_identities(found.manifest.binary(), binary); });
  return found;
}

// One worker's part of a batch.
struct Share {
  struct Asked {
    uint64_t address;
    size_t index;
  };

  std::vector<Asked> asked;
  std::exception_ptr failure;
  uint64_t failed_address = 0;
};

// Stripes of code are dealt out in turn. So each worker gets its part of the code that has long
// answers, and in every batch the pages that it has decoded already.
std::vector<Share> share_out(std::span<const uint64_t> addresses, size_t workers) {
  constexpr uint64_t kStripeSize = 64 << 10;
  std::vector<Share> shares(workers);
  for (size_t i = 0; i < addresses.size(); ++i) {
    shares[addresses[i] / kStripeSize % workers].asked.push_back({addresses[i], i});
  }
  return shares;
}

}  // namespace

BuildId find_build_id(const std::string& text, const Stores& stores) {
  const std::optional<BuildId> debug_id = parse_debug_id(text);
  if (!debug_id) return BuildId::parse(text).value_or(BuildId());
  std::vector<std::string> names;
  BuildId found;
  bool is_complete = true;
  for (const std::unique_ptr<Store>& store : stores) {
    for (const BuildId& id : candidates_for(*debug_id, *store, is_complete)) {
      const std::optional<Manifest> entry = store->find(entry_key(id));
      if (!entry || entry->binary().debug_id() != debug_id->uuid()) continue;
      names.push_back(id.hex());
      found = id;
    }
    if (names.size() == 1) return found;
    if (names.empty()) continue;
    throw Error(fmt::format("is the debug id of several builds ({}); give one's build id",
                            fmt::join(names, ", ")),
                "ambiguous-id"_code, text);
  }
  throw Error(fmt::format("no store has a binary with this UUID or debug id{}",
                          is_complete ? ""
                                      : "; a server cannot be searched for a build id of more than "
                                        "16 bytes by its debug id, so give the build id"),
              "not-stored"_code, text);
}

bool needs_store(const LookupRequest& request) {
  std::error_code missing;
  // In a store's own folder, an id is also the name of a folder.
  return (BuildId::parse(request.module) || parse_debug_id(request.module)) &&
         !std::filesystem::is_regular_file(to_path(request.module), missing);
}

Lookup::Lookup(Stores own_stores, const symbolicator::ModuleSymbols& symbols)
    : own_stores_(std::move(own_stores)), workers_(job_count(), symbols) {}

void Lookup::find(std::span<const uint64_t> addresses, const Visit& visit,
                  Diagnostics& diagnostics) {
  std::vector<Share> shares = share_out(addresses, workers_.size());
  parallel_for(shares.size(), [&](size_t worker) {
    Share& share = shares[worker];
    std::ranges::sort(share.asked, {}, &Share::Asked::address);
    symbolicator::ResolvedAddress resolved;
    for (const auto [address, index] : share.asked) {
      try {
        workers_[worker].resolve(address, resolved, diagnostics);
      } catch (const Error&) {
        share.failure = std::current_exception();
        share.failed_address = address;
        return;
      }
      visit(worker, index, address, resolved);
    }
  });
  // The same error at any number of workers.
  const Share& first = *std::ranges::min_element(
      shares, {}, [](const Share& each) { return std::pair(!each.failure, each.failed_address); });
  if (first.failure) std::rethrow_exception(first.failure);
}

Lookup lookup(const LookupRequest& request, const Stores& stores, Diagnostics& diagnostics) {
  Stores own_stores;
  symbolicator::ModuleSymbols symbols(
      find_table(request, kSymbolsFile, stores, own_stores, diagnostics));
  symbols.prepare_to_resolve(stores, diagnostics);
  return {std::move(own_stores), symbols};
}

UnwindLookup lookup_unwind(const LookupRequest& request, const Stores& stores,
                           Diagnostics& diagnostics) {
  Stores own_stores;
  const auto [store, entry] = find_table(request, kUnwindFile, stores, own_stores, diagnostics);
  const std::string origin = store->location() + '/' + file_key(entry.key(), kUnwindFile);
  const Blob bytes = store->open(entry, kUnwindFile);
  symbolicator::warn_if_incomplete(entry, kUnwindFile, diagnostics);
  UnwindTable table = with_context(origin, [&] { return UnwindTable(bytes.bytes()); });
  if (table.id() != entry.binary().id) {
    throw Error("is the table of another binary, " + table.id().hex(), "damaged-file"_code, origin);
  }
  return {origin, bytes, std::move(table)};
}

}  // namespace symship::jobs
