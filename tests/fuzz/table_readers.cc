#include "tests/fuzz/table_readers.h"

#include "core/formats/il2cpp/table.h"
#include "core/formats/symbols/symbol_table.h"
#include "core/formats/unwind_table.h"

namespace symship::fuzz {

void read_symbol_table(Bytes bytes) {
  SymbolTable table(bytes);
  CodeLocation found;
  table.find(0, found);
  table.find_all(std::array<uint64_t, 2>{0x1100, UINT64_MAX}, std::array{&found, &found});
  table.find(UINT64_MAX, found);
  std::vector<AddressRange> ranges;
  table.for_each([&](const CodeLocation& location) { ranges.push_back(location.range); });
  for (size_t i = 0; i < ranges.size(); i += 1 + ranges.size() / 16) {
    table.find(ranges[i].begin, found);
    table.find(ranges[i].end, found);
    table.find_all(std::array{ranges[i].begin, ranges[i].end}, std::array{&found, &found});
  }
  table.files();
  table.functions();
}

void read_unwind_table(Bytes bytes) {
  const UnwindTable table(bytes);
  for (const uint64_t address : {uint64_t{0}, uint64_t{0x1100}, UINT64_MAX}) table.find(address);
  table.for_each_function([&](std::span<const UnwindRow> rows) {
    for (const UnwindRow& row : rows) table.rule(row.rule).is_outermost();
    table.find(rows.front().range.begin);
    table.find(rows.back().range.end);
  });
}

void read_il2cpp_table(Bytes bytes) {
  il2cpp::Table table(bytes);
  table.method_count();
  table.signature_of("Player_Hit_m1A2B");
  table.cs_paths();
  for (size_t file = 0; file < table.files().size(); ++file) {
    table.find_file(table.files()[file].path);
    table.with_markers(file, [](std::span<const il2cpp::Marker>) {});
    for (const uint32_t line : {0U, 40U, UINT32_MAX}) table.marker_above(file, line);
  }
}

}  // namespace symship::fuzz
