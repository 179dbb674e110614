#include "core/objects/dwarf/line_program.h"

#include <array>

#include "core/base/error.h"
#include "core/objects/dwarf/constants.h"

namespace symship::inline objects::dwarf {
namespace {

constexpr uint64_t mask_of(bool condition) {
  return uint64_t{0} - static_cast<uint64_t>(condition);
}

// Collects rows into sequences.
class SequenceBuilder {
 public:
  SequenceBuilder(LineTable& table, uint64_t offset) : table_(table), count_(table.rows.size()) {
    restart(offset);
  }
  SequenceBuilder(const SequenceBuilder&) = delete;
  ~SequenceBuilder() { table_.rows.resize(count_); }

  [[gnu::always_inline]] void add_row(const LineRow& row) {
    if (!has_pending_) [[unlikely]] {
      sequence_.origin = row.address;
      has_pending_ = true;
    } else if (row.address < pending_.address) [[unlikely]] {
      close(pending_.address);
    } else {
      keep_pending_if(row.address != pending_.address);
    }
    pending_ = row;
  }

  void end_sequence(uint64_t address, uint64_t next_offset) {
    if (has_pending_) {
      keep_pending_if(address > pending_.address);
      close(std::max(address, pending_.address));
    }
    restart(next_offset);
  }

 private:
  void restart(uint64_t offset) {
    sequence_ = {.offset = offset, .first_row = count_};
    has_pending_ = false;
  }

  // Which rows are kept cannot be predicted, so each is written, and then counted or not.
  [[gnu::always_inline]] void keep_pending_if(bool has_code) {
    constexpr size_t kRowsAtOnce = 256;
    if (count_ == table_.rows.size()) [[unlikely]]
      table_.rows.resize(count_ + kRowsAtOnce);
    table_.rows[count_] = pending_;
    const uint64_t position = uint64_t{pending_.file} << 32 | pending_.line;
    const uint64_t if_code = mask_of(has_code);
    const uint64_t change = (position ^ kept_position_) & if_code;
    kept_position_ ^= change;
    const uint64_t if_first = if_code & mask_of(count_ == sequence_.first_row);
    count_ += (change | if_first) != 0 ? 1 : 0;
  }

  [[gnu::always_inline]] void close(uint64_t end) {
    sequence_.row_count = count_ - sequence_.first_row;
    if (sequence_.row_count == 0) return;
    sequence_.range = {table_.rows[sequence_.first_row].address, end};
    // A copy, as a reference would force all of the builder out of registers.
    table_.sequences.push_back(LineSequence(sequence_));
    sequence_.first_row = count_;
  }

  LineTable& table_;
  size_t count_;  // of the table's rows; those after them are spare
  LineSequence sequence_;
  LineRow pending_{};
  uint64_t kept_position_ = 0;
  bool has_pending_ = false;
};

struct Advance {
  uint32_t address;
  int16_t line;
  bool adds_row;
};

std::array<Advance, 256> advances_by_opcode(const LineHeader& header) {
  std::array<Advance, 256> advances{};
  advances[DW_LNS_copy].adds_row = true;
  for (unsigned opcode = header.opcode_base; opcode < advances.size(); ++opcode) {
    const unsigned adjusted = opcode - header.opcode_base;
    advances[opcode] = {adjusted / header.line_range * header.instruction_size,
                        static_cast<int16_t>(header.line_base + adjusted % header.line_range),
                        true};
  }
  return advances;
}

// Before a row, assemblers write any of four opcodes, in this order and mostly with short operands.
// Running them by arithmetic spares the processor branches that it cannot predict.
[[gnu::always_inline]] inline void run_usual_opcodes(ByteReader& reader, LineRow& row) {
  constexpr uint64_t kOpcodeAndShortOperand = 0x80ff;
  constexpr uint64_t kLongOperand = 0x808000;
  uint64_t ahead = ByteReader(reader).u64();
  uint64_t bits_run = 0;
  const auto pass = [&](uint64_t if_present, uint64_t bits) {
    bits_run += if_present & bits;
    ahead >>= if_present & bits;
  };

  const uint64_t if_file = mask_of((ahead & kOpcodeAndShortOperand) == DW_LNS_set_file);
  row.file ^= (row.file ^ (ahead >> 8 & 0x7f)) & if_file;
  pass(if_file, 16);
  pass(mask_of((ahead & kOpcodeAndShortOperand) == DW_LNS_set_column), 16);
  pass(mask_of((ahead & 0xff) == DW_LNS_negate_stmt), 8);

  const uint64_t if_line = mask_of((ahead & 0xff) == DW_LNS_advance_line) &
                           mask_of((ahead & kLongOperand) != kLongOperand);
  const unsigned second_bytes = ahead >> 15 & 1;
  const unsigned unused_bits = 25 - 7 * second_bytes;
  const uint32_t operand = (ahead >> 8 & 0x7f) | (ahead >> 9 & 0x3f80);
  row.line += (static_cast<int32_t>(operand << unused_bits) >> unused_bits) & if_line;
  pass(if_line, 16 + 8 * second_bytes);
  reader.skip(bits_run / 8);
}

}  // namespace

void run_line_program(const LineHeader& header, LineTable& table) {
  constexpr LineRow kInitialRow{.address = 0, .file = 1, .line = 1};
  const std::array<Advance, 256> advances = advances_by_opcode(header);
  const bool has_standard_opcodes = header.opcode_base > DW_LNS_negate_stmt;
  SequenceBuilder builder(table, header.program_offset);
  LineRow row = kInitialRow;

  for (ByteReader reader(header.section, header.program_offset); !reader.at_end();) {
    if (has_standard_opcodes && reader.remaining() > 8) [[likely]]
      run_usual_opcodes(reader, row);
    const uint8_t opcode = reader.u8();
    if (advances[opcode].adds_row) {
      row.address += advances[opcode].address;
      row.line += advances[opcode].line;
      builder.add_row(row);
      continue;
    }
    switch (opcode) {
      case DW_LNS_extended_op: {
        ByteReader operands(reader.bytes(reader.uleb()));
        const uint8_t extended = operands.at_end() ? 0 : operands.u8();
        if (extended == DW_LNE_set_address) {
          row.address = operands.unsigned_of_size(std::min<uint64_t>(operands.remaining(), 8));
        } else if (extended == DW_LNE_end_sequence) {
          builder.end_sequence(row.address, reader.offset());
          row = kInitialRow;
        }
        break;
      }
      case DW_LNS_advance_pc:
        row.address += reader.uleb() * header.instruction_size;
        break;
      case DW_LNS_advance_line:
        row.line += static_cast<uint32_t>(reader.sleb());
        break;
      case DW_LNS_set_file:
        row.file = std::min<uint64_t>(reader.uleb(), UINT32_MAX);
        break;
      case DW_LNS_set_column:
        reader.skip_leb();
        break;
      case DW_LNS_negate_stmt:
        break;
      case DW_LNS_const_add_pc:
        row.address += advances[255].address;
        break;
      case DW_LNS_fixed_advance_pc:
        row.address += reader.u16();
        break;
      default:
        for (unsigned i = 0; i < header.operand_counts[opcode - 1]; ++i) reader.skip_leb();
    }
  }
}

}  // namespace symship::inline objects::dwarf
