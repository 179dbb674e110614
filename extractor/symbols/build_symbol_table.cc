#include "extractor/symbols/build_symbol_table.h"

#include "core/base/error.h"
#include "core/base/parallel.h"
#include "core/formats/symbols/table_writer.h"
#include "core/objects/dwarf/supplement.h"
#include "extractor/symbols/coverage.h"
#include "extractor/symbols/dwarf_code.h"
#include "extractor/symbols/mangled_names.h"
#include "extractor/symbols/piece_builder.h"
#include "extractor/symbols/piece_merge.h"

namespace symship::extractor {
namespace {

class SymbolTableBuilder {
 public:
  SymbolTableBuilder(const Module& module, const SideFiles& side_files)
      : module_(module),
        side_files_(side_files),
        has_dwarf_(module.richest().richness().level == SymbolLevel::lines) {}

  BuiltTable build(bool with_bytes) {
    parallel_for(2, [&](size_t i) { i == 0 ? open_dwarf() : read_symbols(); });
    if (info_) read_dwarf();
    units_.push_back(symbols_without_lines());
    const std::vector<CodePiece> pieces = merge_pieces(units_, pool_.functions(), *code_);
    const SymbolSource source{pieces, pool_.functions(), pool_.files()};
    parallel_for(with_bytes && !pieces.empty() ? 2 : 1, [&](size_t i) {
      if (i == 0) return grade(source);
      table_.bytes = write_symbol_table(module_.arch(), module_.identity().id, source);
    });
    return std::move(table_);
  }

 private:
  void read_symbols() { code_.emplace(module_, module_.symbols()); }

  void open_dwarf() {
    if (!has_dwarf_) return;
    const ObjectFile& file = module_.richest();
    supplement_ = dwarf::find_supplement(file, side_files_);
    if (supplement_ && supplement_->file) {
      with_context(supplement_->file->origin(),
                   [&] { supplement_info_.emplace(dwarf::Sections::of(*supplement_->file)); });
    }
    info_.emplace(dwarf::Sections::of(file), supplement_info_ ? &*supplement_info_ : nullptr);
  }

  void read_dwarf() {
    DwarfCode dwarf =
        read_dwarf_code(*info_, dwarf::SplitUnits(module_, side_files_), *code_, pool_);
    units_ = std::move(dwarf.units);
    table_.debug_info_crc = dwarf.info_crc;
    if (const auto& units = dwarf.corrupt; !units.empty()) {
      skip("corrupt-dwarf"_code, units,
           fmt::format("skipped {}, whose code has no lines; in the one at .debug_info "
                       "offset {:#x}, {}",
                       counted(units.size(), "corrupt compilation unit"), units[0].offset,
                       units[0].cause));
      has_corrupt_units_ = true;
    }
    if (const auto& units = dwarf.with_bad_references; !units.empty()) {
      skip("corrupt-dwarf"_code, units,
           fmt::format("names of inlined functions may be missing in {}; in the one at "
                       ".debug_info offset {:#x}, {}",
                       counted(units.size(), "corrupt compilation unit"), units[0].offset,
                       units[0].cause));
    }
    if (const auto& units = dwarf.without_split_file; !units.empty()) {
      skip("missing-dwo-file"_code, units,
           fmt::format("inlined calls are missing for {} whose .dwo file is missing or from "
                       "another build, such as {}; give the .dwo or .dwp files as inputs, "
                       "or their folder",
                       counted(units.size(), "compilation unit"), units[0].cause));
    }
    if (supplement_ && !supplement_->file) {
      skip("missing-dwz-file"_code, {{.size = 1}},
           fmt::format("names of inlined functions are missing, as its dwz file {} "
                       "was not found; give it as an input, or its folder",
                       supplement_->recorded_path));
    }
  }

  static std::string counted(size_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
  }

  void skip(Code code, const std::vector<dwarf::BrokenUnit>& units, std::string warning) {
    table_.skipped += units.size();
    for (const dwarf::BrokenUnit& unit : units) skipped_bytes_ += unit.size;
    table_.warn(code, std::move(warning));
  }

  // Most symbols name code that DWARF describes, and their names need not be read at all.
  UnitCode symbols_without_lines() {
    std::vector<AddressRange> described;
    for (const UnitCode& unit : units_) {
      for (const CandidatePiece& piece : unit.pieces) described.push_back(piece.code.range);
    }
    normalize(described);
    PieceBuilder pieces;
    for (auto [range, symbol, is_guess] : code_->named_from(0)) {
      const uint64_t start = symbol->address;
      if (is_guess) range = range.intersect({start, start + 1});
      const std::string_view name = symbol->name.substr(0, SymbolSource::kMaxTextSize);
      for_each_uncovered(range, described, [&](AddressRange part) {
        const CandidatePiece like{
            .code = {.function_start = start,
                     .caveats = {.folded = are_folded(code_->symbols_at(start))}}};
        pieces.add_plain(like, part, pool_.add_function(name, {}));
      });
    }
    return pieces.take();
  }

  void grade(const SymbolSource& source) {
    Richness& richness = table_.richness;
    if (!source.pieces.empty()) richness = module_.symbol_richness();
    const auto has_lines = [](const CodePiece& piece) {
      return std::ranges::any_of(piece.rows,
                                 [](const CodeRow& row) { return row.position.line != 0; });
    };
    if (info_ && std::ranges::any_of(source.pieces, has_lines)) {
      const dwarf::Sections& sections = info_->sections();
      richness.level = SymbolLevel::lines;
      richness.source_bytes += sections.info.size() + sections.line.size() - skipped_bytes_;
      table_.line_coverage = own_line_coverage(source, *code_, module_.richest());
      return;
    }
    table_.has_failed = has_corrupt_units_;
    if (richness.level == SymbolLevel::symtab &&
        lacks_many_names(source.pieces, module_.richest())) {
      richness.level = SymbolLevel::dynsym;
    }
  }

  const Module& module_;
  const SideFiles& side_files_;
  bool has_dwarf_;
  std::optional<CodeMap> code_;
  std::optional<dwarf::Supplement> supplement_;
  std::optional<dwarf::DebugInfo> supplement_info_;
  std::optional<dwarf::DebugInfo> info_;
  SourcePool pool_;
  std::vector<UnitCode> units_;
  uint64_t skipped_bytes_ = 0;
  bool has_corrupt_units_ = false;
  BuiltTable table_;
};

}  // namespace

BuiltTable build_symbol_table(const Module& module, const SideFiles& side_files) {
  return SymbolTableBuilder(module, side_files).build(/*with_bytes=*/true);
}

BuiltTable assess_symbol_table(const Module& module, const SideFiles& side_files) {
  return SymbolTableBuilder(module, side_files).build(/*with_bytes=*/false);
}

}  // namespace symship::extractor
