#include "extractor/entry_builder.h"

#include <fmt/format.h>

#include <array>
#include <mutex>

#include "core/base/checksum.h"
#include "core/base/error.h"
#include "core/base/parallel.h"
#include "core/formats/source_path.h"
#include "core/objects/inputs/containers.h"
#include "extractor/inputs/load_modules.h"
#include "extractor/symbols/build_symbol_table.h"
#include "extractor/tables/built_table.h"
#include "extractor/unwind/unwind_builder.h"

namespace symship::extractor {
namespace {

// Runs that bring files of one binary take turns, so that the later builds on what the earlier
// stored.
Path lock_path(const FolderStore& bundle, const BuildId& id) {
  return bundle.root() / (".entry-" + id.uuid() + ".lock");
}

// Tells apart two builds that share an id. The lines of inlined calls are in .debug_info.
std::string checksum_of_lines(const ObjectFile& file, std::optional<uint32_t> info_crc = {}) {
  static constexpr std::array<std::string_view, 4> kNames = {".debug_info", ".debug_line",
                                                             ".debug_line_str", ".debug_str"};
  std::array<uint32_t, kNames.size()> crcs{};
  parallel_for(kNames.size(), [&](size_t i) {
    const Section* section = file.section(kNames[i]);
    if (section != nullptr) crcs[i] = i == 0 && info_crc ? *info_crc : crc32_of(section->content());
  });
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", crcs[0], crcs[1], crcs[2], crcs[3]);
}

class EntryBuilder {
 public:
  EntryBuilder(const Module& module, const LoadedModules& loaded, const ExtractOptions& options,
               FolderStore& bundle, Diagnostics& diagnostics)
      : given_(module),
        module_(module),
        origin_(module.richest().origin()),
        side_files_(loaded.side_files),
        dart_(dart::companions_of(module, loaded.dart)),
        options_(options),
        bundle_(bundle),
        diagnostics_(diagnostics),
        entry_{.identity = dart::identity_of(module, dart_)},
        staging_(bundle.root()),
        lock_(lock_path(bundle, entry_.binary().id)) {}

  MergePlan build(Discard discard) {
    if (discard == Discard::never) salvage_debug_file();
    bundle_.discard_garbled(file_key(entry_.key(), kManifestFile));
    stored_ = bundle_.find_intact(entry_.key(), Store::Check::checksum);
    if (stored_ && must_discard(discard)) {
      bundle_.remove(entry_.key());
      stored_.reset();
    }
    if (stored_ && may_be_packed_copy(stored_->binary(), entry_.binary())) {
      const SymbolLevel given = given_.richness().level;
      if (given < SymbolLevel::symtab && stored_->symbol_level() >= SymbolLevel::symtab) {
        report_packed_copy(given_.richest(), stored_->binary(), diagnostics_);
        return {.merged = *stored_};
      }
      // If the stored one is the packed copy, the commit replaces it. Otherwise it fails.
      if (stored_->symbol_level() < SymbolLevel::symtab) stored_.reset();
    }
    if (stored_) join_stored_entry();
    // The debug file is last: it takes longest, and splits into shards that keep all cores busy.
    const std::array steps = {
        std::pair(kSymbolsFile, &EntryBuilder::add_symbol_table),
        std::pair(kUnwindFile, &EntryBuilder::add_unwind_table),
        std::pair(kExecutableFile, &EntryBuilder::add_executable),
        std::pair(kDebugInfoFile, &EntryBuilder::add_debug_file),
    };
    std::vector<void (EntryBuilder::*)()> wanted;
    for (const auto& [file, step] : steps) {
      if (entry_.binary().is_dwz_file() && file != kDebugInfoFile) continue;
      if (options_.files.contains(file)) wanted.push_back(step);
    }
    parallel_for(wanted.size(), [&](size_t i) { (this->*wanted[i])(); });
    // An entry without a table is judged by its debug file, whose DWARF turned out to give nothing.
    if (const auto debug_file = entry_.files.find(kDebugInfoFile);
        has_empty_table_ && debug_file != entry_.files.end()) {
      debug_file->second.richness.level = SymbolLevel::none;
    }
    label_files_with_lines();
    for (const auto& file : dart_.files) {
      add_file(file.first, {}, [&](OutputFile& output) { output.write(file.second.bytes()); });
    }
    const auto is_stored = [&](const auto& name) { return stored_file(name) != nullptr; };
    if (entry_.files.empty() && std::ranges::none_of(options_.files, is_stored)) {
      fail("nothing-to-extract"_code, "holds nothing to make the requested files from");
    }
    return bundle_.commit(entry_, staging_, OnTie::take_incoming);
  }

 private:
  // An entry whose manifest is garbled is made anew, and its debug file may be the only one left.
  void salvage_debug_file() {
    if (given_.richness().level == SymbolLevel::lines ||
        !bundle_.holds_garbled(file_key(entry_.key(), kManifestFile))) {
      return;
    }
    try {
      module_.add_supplement(open_stored(kDebugInfoFile));
    } catch (const Error&) {
      return;  // It is lost too.
    }
  }

  bool must_discard(Discard discard) const {
    if (discard == Discard::never) return false;
    if (find_conflict(stored_->binary(), entry_.binary())) return true;
    if (discard == Discard::if_other_binary) return false;
    return stored_->binary() != entry_.binary() ||
           std::ranges::any_of(stored_->files, [&](const auto& file) {
             return is_beyond_the_inputs(file.first, file.second);
           });
  }

  bool is_beyond_the_inputs(std::string_view name, const StoredFile& file) const {
    if (is_stored_source(name)) return !options_.sources;
    if (name == il2cpp::kStoredFile) return options_.il2cpp.empty();
    if (name == kDartMapFile || name == kDartSymbolsFile) return !dart_.files.contains(name);
    if (!options_.files.contains(name)) return true;
    if (name == kDebugInfoFile) return file.richness > debug_file_richness();
    if (name == kUnwindFile) return file.richness.source_bytes > module_.unwind_data_size();
    return file.richness.level > module_.richness().level;
  }

  // A binary and its debug file may come in separate runs and still belong together.
  void join_stored_entry() {
    with_context(bundle_.location(), [&] { merge_identities(stored_->binary(), entry_.binary()); });
    const StoredFile* lines = file_with_lines(*stored_);
    if (lines != nullptr) {
      lines_checksum_ = module_.richness().level == SymbolLevel::lines
                            ? checksum_of_lines(module_.richest())
                            : lines->lines_checksum;
      has_other_lines_ = lines->lines_checksum != lines_checksum_;
    }
    if (!has_other_lines_) join_stored_file(kDebugInfoFile);
    if (!given_.richest().is_debug_file_whole()) join_stored_file(kExecutableFile);
  }

  // Done last, when making the files has already unpacked the DWARF.
  void label_files_with_lines() {
    for (auto& [name, file] : entry_.files) {
      if (file.richness.level != SymbolLevel::lines) continue;
      if (!lines_checksum_) lines_checksum_ = checksum_of_lines(module_.richest(), info_crc_);
      file.lines_checksum = *lines_checksum_;
    }
  }

  void join_stored_file(std::string_view name) {
    if (stored_->file(name) != nullptr) module_.add_supplement(open_stored(name));
  }

  std::unique_ptr<ObjectFile> open_stored(std::string_view name) const {
    InputFile input = InputFile::on_disk(bundle_.path_of(entry_.key(), name));
    input.relative_path.clear();  // loses every tie with a real input
    return open_object(input);
  }

  const StoredFile* stored_file(std::string_view name) const {
    return stored_ ? stored_->file(name) : nullptr;
  }

  // Whether making the file again, with this much to go on, could not improve on the bundle's.
  bool is_settled(std::string_view name, const Richness& available) const {
    const StoredFile* file = stored_file(name);
    return file != nullptr && file->skipped == 0 && file->richness >= available &&
           !entry_.binary().id_is_fallback && !has_other_lines_;
  }

  void add_file(std::string_view name, StoredFile file,
                const std::function<void(OutputFile&)>& write) {
    const Path path = staging_.path() / name;
    OutputFile output(
        path, name == kExecutableFile ? OutputFile::Mode::executable : OutputFile::Mode::data);
    write(output);
    file.size = output.size();
    output.commit();
    file.blake3 = checksum_of(Blob::map_file(path));
    const std::lock_guard lock(mutex_);
    entry_.files.emplace(name, std::move(file));
  }

  void add_table(std::string_view name, const BuiltTable& table) {
    table.report_problems(origin_, diagnostics_);
    if (table.bytes.empty()) return;
    add_file(name,
             {.richness = table.richness,
              .skipped = table.skipped,
              .line_coverage = table.line_coverage},
             [&](OutputFile& output) { output.write(table.bytes); });
  }

  void add_symbol_table() {
    if (is_settled(kSymbolsFile, module_.richness())) return;
    const BuiltTable table = build_symbol_table(module_, side_files_);
    info_crc_ = table.debug_info_crc;
    has_empty_table_ = table.bytes.empty() && module_.richness().level == SymbolLevel::lines;
    add_table(kSymbolsFile, table);
  }

  void add_unwind_table() {
    if (is_settled(kUnwindFile, {.source_bytes = module_.unwind_data_size()})) return;
    add_table(kUnwindFile, build_unwind_table(module_));
  }

  void add_executable() {
    const ObjectFile* source = given_.code_source();
    if (source == nullptr) return;
    if (stored_file(kExecutableFile) != nullptr &&
        stored_->binary().name_source >= source->identity().name_source) {
      return;
    }
    add_file(kExecutableFile, {}, [&](OutputFile& output) { source->write_executable(output); });
  }

  Richness debug_file_richness() const {
    Richness richness = module_.richest().richness();
    if (module_.richest().is_debug_file_whole())
      richness.source_bytes += module_.unwind_data_size();
    return richness;
  }

  void add_debug_file() {
    const ObjectFile& source = module_.richest();
    const std::optional<Compression> compression =
        source.debug_file_compression(options_.compression);
    if (!compression) return;
    StoredFile file{.richness = debug_file_richness(),
                    .compression = std::string(kCompressionNames[*compression])};
    if (is_settled(kDebugInfoFile, file.richness) &&
        stored_file(kDebugInfoFile)->compression == file.compression) {
      return;
    }
    // A section that needs no conversion is copied as it is, and may be corrupt.
    for (const Section& section : source.sections()) {
      if (section.compression != Compression::none && section.compression == *compression) {
        (void)section.content();
      }
    }
    add_file(kDebugInfoFile, std::move(file),
             [&](OutputFile& output) { source.write_debug_file(module_, *compression, output); });
  }

  const Module& given_;
  Module module_;  // the given files and the stored ones
  std::string origin_;
  const SideFiles& side_files_;
  const dart::Companions& dart_;
  const ExtractOptions& options_;
  FolderStore& bundle_;
  Diagnostics& diagnostics_;
  std::mutex mutex_;
  Manifest entry_;
  TemporaryFolder staging_;
  FileLock lock_;
  std::optional<Manifest> stored_;
  std::optional<std::string> lines_checksum_;
  std::optional<uint32_t> info_crc_;
  bool has_other_lines_ = false;
  bool has_empty_table_ = false;
};

}  // namespace

MergePlan build_entry(const Module& module, const LoadedModules& loaded,
                      const ExtractOptions& options, Discard discard, FolderStore& bundle,
                      Diagnostics& diagnostics) {
  return EntryBuilder(module, loaded, options, bundle, diagnostics).build(discard);
}

}  // namespace symship::extractor
