#include "core/formats/symbols/symbol_table.h"

#include <gtest/gtest.h>

#include <deque>
#include <random>

#include "core/base/error.h"
#include "core/formats/symbols/table_writer.h"

namespace symship {
namespace {

// Random code, with deep and wide inlining, odd lines, large gaps and clipped pieces.
class RandomSource {
 public:
  RandomSource(unsigned seed, size_t piece_count) : random_(seed), step_(1U << (seed % 3)) {
    files_.emplace_back();
    for (int i = 1; i < 30; ++i) files_.push_back(texts_.emplace_back("/src/" + std::to_string(i)));
    functions_.emplace_back();
    for (size_t i = 0; i < 4 * piece_count; ++i) {
      const std::string name = "f" + std::to_string(i) + std::string(below(300), 'x');
      functions_.push_back({texts_.emplace_back(name), position()});
    }
    uint64_t address = seed % 2 == 0 ? 0 : 0xffffff0000000000;
    while (pieces_.size() < piece_count) address = add_piece(address);
  }

  SymbolSource source() const { return {pieces_, functions_, files_}; }

  std::string describe(const CodePiece& piece, const CodeRow& row) const {
    std::string text;
    SourcePosition at = row.position;
    for (uint32_t scope = row.scope;; scope = piece.scopes[scope].parent) {
      text += fmt::format("{} {}:{}\n", functions_[piece.scopes[scope].function].name,
                          files_[at.file], at.line);
      if (scope == 0) return text;
      at = piece.scopes[scope].call;
    }
  }

 private:
  uint32_t below(uint64_t limit) { return random_() % limit; }

  SourcePosition position() {
    const uint32_t line = below(50) == 0 ? UINT32_MAX - below(9) : below(60);
    return {below(4) == 0 ? below(files_.size()) : 1, line};
  }

  uint64_t add_piece(uint64_t address) {
    const bool is_padding = !pieces_.empty() && below(6) == 0;
    if (!is_padding && below(3) == 0) address += below(20) == 0 ? uint64_t{1} << 33 : 3 * step_;
    std::vector<CodeScope>& scopes = scopes_.emplace_back();
    scopes.push_back({.function = is_padding ? 0 : 1 + below(functions_.size() - 1)});
    const bool is_deep = below(8) == 0;
    for (uint32_t i = 1, count = is_padding ? 0 : below(90); i < count; ++i) {
      scopes.push_back({1 + below(below(2) == 0 ? 3 : functions_.size() - 1),
                        is_deep ? i - 1 : below(i), position()});
    }
    std::vector<CodeRow>& rows = rows_.emplace_back();
    uint32_t size = 0;
    for (uint32_t count = is_padding ? 1 : 1 + below(200); count > 0; --count) {
      rows.push_back({size, below(scopes.size()),
                      is_padding ? pieces_.back().rows.back().position : position()});
      size += step_ * (1 + below(below(10) == 0 ? 500 : 6));
    }
    const uint32_t clipped = !is_padding && below(5) == 0 ? step_ * below(size / step_) : 0;
    const Caveats caveats{!is_padding && below(9) == 0, !is_padding && below(9) == 0};
    pieces_.push_back(
        {{address + clipped, address + size}, address, address, rows, scopes, caveats});
    return address + size;
  }

  std::mt19937 random_;
  uint32_t step_;
  std::deque<std::string> texts_;
  std::deque<std::vector<CodeRow>> rows_;
  std::deque<std::vector<CodeScope>> scopes_;
  std::vector<std::string_view> files_;
  std::vector<FunctionRecord> functions_;
  std::vector<CodePiece> pieces_;
};

std::string describe(const CodeLocation& location) {
  std::string text;
  for (const SourceFrame& frame : location.frames) {
    text += fmt::format("{} {}:{}\n", frame.function, frame.file, frame.line);
  }
  return text;
}

CodeLocation find(SymbolTable& table, uint64_t address) {
  CodeLocation location;
  table.find(address, location);
  return location;
}

ByteVector write(const SymbolSource& source) {
  return write_symbol_table(Arch::arm64, BuildId(as_bytes("id")), source);
}

TEST(SymbolTable, GivesBackEveryRowAndGap) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    const RandomSource random(seed, 150);
    const ByteVector bytes = write(random.source());
    SymbolTable table(bytes);
    uint64_t end = 0;
    uint64_t code_size = 0;
    for (const CodePiece& piece : random.source().pieces) {
      if (piece.range.begin > end) {
        ASSERT_EQ(describe(find(table, end)), "");
        ASSERT_EQ(describe(find(table, piece.range.begin - 1)), "");
      }
      end = piece.range.end;
      code_size += piece.range.size();
      for (const CodeRow& row : piece.rows) {
        const uint64_t row_end = &row == &piece.rows.back() ? end : piece.base + (&row)[1].offset;
        const AddressRange range = piece.range.intersect({piece.base + row.offset, row_end});
        if (range.empty()) continue;
        const CodeLocation found = find(table, range.begin + seed % range.size());
        ASSERT_EQ(describe(found), random.describe(piece, row));
        ASSERT_EQ(found.range, range);
        ASSERT_EQ(found.function_start, piece.function_start);
        ASSERT_EQ(found.caveats, piece.caveats);
      }
    }
    EXPECT_EQ(describe(find(table, end)), "");
    EXPECT_EQ(describe(find(table, UINT64_MAX)), "");
    table.for_each([&](const CodeLocation& location) { code_size -= location.range.size(); });
    EXPECT_EQ(code_size, 0);
    EXPECT_EQ(table.files().size(), random.source().files.size() - 1);
  }
}

TEST(SymbolTable, ManyLookUpsAtOnceGiveAndDecodeTheSameAsOneByOne) {
  const RandomSource random(3, 400);
  const ByteVector bytes = write(random.source());
  SymbolTable one_by_one(bytes);
  SymbolTable at_once(bytes);
  ASSERT_GT(at_once.page_count(), 4);
  std::vector<uint64_t> addresses = {0, UINT64_MAX};
  for (const CodePiece& piece : random.source().pieces) {
    addresses.insert(addresses.end(), {piece.range.begin, piece.range.end});
  }
  std::vector<CodeLocation> found(addresses.size());
  std::vector<CodeLocation*> locations;
  locations.reserve(found.size());
  for (CodeLocation& each : found) locations.push_back(&each);
  // The second round meets decoded pages, and the answers of other addresses.
  for (unsigned round = 0; round < 2; ++round) {
    std::ranges::reverse(addresses);
    at_once.find_all(addresses, locations);
    for (size_t i = 0; i < addresses.size(); ++i) {
      const CodeLocation expected = find(one_by_one, addresses[i]);
      ASSERT_EQ(describe(found[i]), describe(expected));
      ASSERT_EQ(found[i].range, expected.range);
      ASSERT_EQ(found[i].function_start, expected.function_start);
      ASSERT_EQ(found[i].caveats, expected.caveats);
    }
  }
  EXPECT_EQ(at_once.decoded_size(), one_by_one.decoded_size());
}

TEST(SymbolTable, DamageNeverGivesAnotherAnswer) {
  const RandomSource random(2, 40);
  const ByteVector bytes = write(random.source());
  const auto answers = [&](Bytes content) {
    SymbolTable table(content);
    std::string all;
    for (const CodePiece& piece : random.source().pieces) {
      all += describe(find(table, piece.range.begin));
    }
    return all;
  };
  const std::string expected = answers(bytes);
  const Bytes code = TableFile(symbol_layout::kKind, bytes).section(symbol_layout::kCode);
  std::mt19937 generator(1);
  int refused = 0;
  for (size_t i = 0; i < 600; ++i) {
    // The header, the directory of pages, then anywhere.
    const size_t directory = code.data() - bytes.data();
    const size_t at = i < 200 ? i : i < 300 ? directory + i - 200 : generator() % bytes.size();
    ByteVector damaged = bytes;
    damaged[at] ^= 1U << (generator() % 8);
    try {
      ASSERT_EQ(answers(damaged), expected) << "at " << at;
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 500);
}

}  // namespace
}  // namespace symship
