// A minidump: "MDMP", u32 version, u32 stream count, u32 offset of the directory. An entry of the
// directory is a u32 type and a location, and a location is a u32 size and a u32 offset. Most
// streams are a u32 count and that many records.
//
// LLVM's reader refuses a whole file for one stream that is cut off, so it is not used.

#include <llvm/ADT/ArrayRef.h>
#include <llvm/Support/ConvertUTF.h>

#include <map>
#include <utility>

#include "base/byte_reader.h"
#include "base/error.h"
#include "base/text.h"
#include "symbolicator/dump/elf_image.h"
#include "symbolicator/dump/minidump_context.h"
#include "symbolicator/dump/process_dump.h"

namespace symship {
namespace {

enum StreamType : uint32_t {
  kThreads = 3,
  kModules = 4,
  kMemory = 5,
  kException = 6,
  kSystemInfo = 7,
  kMemory64 = 9,
  kMemoryInfo = 16,
  kThreadNames = 24,
  kLinuxAuxiliaryVector = 0x47670008,
  kLinuxMaps = 0x47670009,
};

struct Location {
  uint32_t size;
  uint32_t offset;
};

using Directory = std::map<uint32_t, Location>;

Directory read_directory(Bytes file) {
  ByteReader reader(file, 8);
  uint32_t count = reader.u32();
  reader.seek(reader.u32());
  Directory streams;
  for (; count != 0; --count) {
    const uint32_t type = reader.u32();
    streams.emplace(type, reader.read<Location>());
  }
  return streams;
}

// u16 processor; at 20, u32 platform.
Arch read_system(Bytes file, const Directory& streams) {
  constexpr uint32_t kLinux = 0x8201;
  constexpr uint32_t kAndroid = 0x8203;
  const auto stream = streams.find(kSystemInfo);
  if (stream == streams.end()) fail("there is none");
  ByteReader reader(available_part(file, stream->second.offset, stream->second.size));
  const Arch arch = minidump_arch(reader.u16());
  reader.seek(20);
  const uint32_t platform = reader.u32();
  if (platform != kLinux && platform != kAndroid) {
    fail("the platform is {}; symship reads minidumps of Android and Linux",
         platform < 4 ? "Windows" : fmt::format("{:#x}", platform));
  }
  return arch;
}

std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find(' '));
  text = trim_start(text.substr(word.size()));
  return word;
}

class MinidumpReader {
 public:
  MinidumpReader(Bytes file, Directory streams, Arch arch)
      : file_(file), streams_(std::move(streams)), dump_(arch) {}

  ProcessDump read() {
    read_stream(kThreads, "thread list", &MinidumpReader::read_threads);
    read_stream(kThreadNames, "thread names", &MinidumpReader::read_thread_names);
    read_stream(kException, "exception", &MinidumpReader::read_exception);
    read_stream(kModules, "module list", &MinidumpReader::read_modules);
    read_stream(kMemory, "memory list", &MinidumpReader::read_memory_list);
    read_stream(kMemory64, "memory list", &MinidumpReader::read_memory64_list);
    read_stream(kMemoryInfo, "memory map", &MinidumpReader::read_memory_info);
    read_stream(kLinuxMaps, "memory map", &MinidumpReader::read_maps);
    read_stream(kLinuxAuxiliaryVector, "auxiliary vector", &MinidumpReader::read_auxiliary_vector);
    if (full_size_ > file_.size()) {
      dump_.problems.push_back(
          fmt::format("is cut off: it has {} of at least {} bytes", file_.size(), full_size_));
    }
    return std::move(dump_);
  }

 private:
  void read_stream(StreamType type, std::string_view name, void (MinidumpReader::*reader)(Bytes)) {
    const auto stream = streams_.find(type);
    if (stream == streams_.end()) return;
    stream_name_ = name;
    attempt([&] { (this->*reader)(part(stream->second)); });
  }

  // Reports only the first failure in each stream.
  template <typename Action>
  void attempt(Action action) {
    try {
      action();
    } catch (const Error& error) {
      if (stream_name_.empty()) return;
      dump_.problems.push_back(fmt::format("cannot read all of its {}: {}",
                                           std::exchange(stream_name_, {}), error.what()));
    }
  }

  Bytes part(uint64_t offset, uint64_t size) {
    if (size != 0) full_size_ = std::max(full_size_, offset + size);
    return available_part(file_, offset, size);
  }
  Bytes part(Location location) { return part(location.offset, location.size); }

  template <typename Visit>
  void for_each_record(Bytes list, uint64_t record_size, Visit visit) {
    ByteReader reader(list);
    uint64_t count = reader.u32();
    if (reader.remaining() == count * record_size + 4) reader.skip(4);  // some writers align
    for (; count != 0; --count) {
      const Bytes record = reader.bytes(record_size);
      attempt([&] { visit(ByteReader(record)); });
    }
  }

  // u32 size in bytes, UTF-16.
  std::string text_at(uint64_t offset) const {
    constexpr uint32_t kMaxSize = 8192;
    ByteReader reader(file_, offset);
    const uint32_t size = reader.u32();
    if (size > kMaxSize) fail("a name has {} bytes", size);
    std::vector<llvm::UTF16> units(size / 2);
    for (llvm::UTF16& unit : units) unit = reader.u16();
    std::string text;
    llvm::convertUTF16ToUTF8String(units, text);
    return text.substr(0, text.find('\0'));
  }

  // u64 address, location.
  void add_memory(ByteReader& reader) {
    const uint64_t address = reader.u64();
    const auto location = reader.read<Location>();
    if (location.offset != 0) dump_.memory.add(address, part(location));
  }

  DumpedThread& thread_with_id(uint32_t id) {
    const auto [known, is_new] = thread_indexes_.emplace(id, dump_.threads.size());
    if (is_new) dump_.threads.push_back({.id = id});
    return dump_.threads[known->second];
  }

  // u32 id; at 24, the stack's memory and the context's location.
  void read_threads(Bytes list) {
    for_each_record(list, 48, [&](ByteReader record) {
      DumpedThread& thread = thread_with_id(record.u32());
      record.seek(24);
      add_memory(record);
      thread.registers = read_minidump_context(dump_.arch(), part(record.read<Location>()));
    });
  }

  // u32 id, u64 offset of the name.
  void read_thread_names(Bytes list) {
    for_each_record(list, 12, [&](ByteReader record) {
      const auto known = thread_indexes_.find(record.u32());
      if (known != thread_indexes_.end()) dump_.threads[known->second].name = text_at(record.u64());
    });
  }

  // u32 thread; at 8, u32 signal and code; at 24, u64 address; at 160, the context's location.
  // That context is the crash's. The thread list has the one of the handler that wrote the dump.
  void read_exception(Bytes stream) {
    constexpr uint32_t kDumpRequested = UINT32_MAX;  // by the program, which has not crashed
    ByteReader reader(stream);
    DumpedThread& thread = thread_with_id(reader.u32());
    reader.seek(8);
    const DumpedSignal signal{reader.u32(), reader.read<int32_t>(), ByteReader(stream, 24).u64()};
    if (signal.number != kDumpRequested && signal.number != 0 && !dump_.signal) {
      dump_.signal = signal;
      thread.crashed = true;
    }
    reader.seek(160);
    const auto context = reader.read<Location>();
    if (context.size != 0) thread.registers = read_minidump_context(dump_.arch(), part(context));
    // Early Breakpad writes no code. Nor does lldb, and its address is the instruction's.
    if (!thread.crashed || signal.code != 0) return;
    dump_.signal->code.reset();
    if (thread.registers && signal.address == thread.registers->get(abi_of(dump_.arch()).pc)) {
      dump_.signal->address.reset();
    }
  }

  // u64 address, u32 size; at 20, u32 offset of the path; at 76, the location of the id's record.
  void read_modules(Bytes list) {
    for_each_record(list, 108, [&](ByteReader record) {
      const uint64_t start = record.u64();
      DumpedModule& module = dump_.modules.emplace_back();
      module.range = {start, start + record.u32()};
      record.seek(20);
      attempt([&] { module.path = text_at(record.u32()); });
      record.seek(76);
      read_id(ByteReader(part(record.read<Location>())), module);
    });
    std::ranges::sort(dump_.modules, {}, &DumpedModule::range);
  }

  // "LEpB" and the build id or, from Breakpad before 2016, "RSDS" and its first 16 bytes.
  static void read_id(ByteReader record, DumpedModule& module) {
    if (record.at_end()) return;
    const std::string_view signature = as_text(record.bytes(4));
    module.id_may_be_cut = signature == "RSDS";
    if (signature != "LEpB" && !module.id_may_be_cut) return;
    const Bytes id = record.bytes(module.id_may_be_cut ? 16 : record.remaining());
    if (std::ranges::any_of(id, std::identity())) module.id = BuildId(id);
  }

  void read_memory_list(Bytes list) {
    for_each_record(list, 16, [&](ByteReader record) { add_memory(record); });
  }

  // u64 count and offset of the contents, which follow each other; then u64 address and size.
  void read_memory64_list(Bytes list) {
    ByteReader reader(list);
    uint64_t count = reader.u64();
    for (uint64_t offset = reader.u64(); count != 0; --count) {
      const uint64_t address = reader.u64();
      const uint64_t size = reader.u64();
      dump_.memory.add(address, part(offset, size));
      offset += size;
    }
  }

  // u32 sizes of the header and of a record, u64 count. A record: u64 address; at 24, u64 size; at
  // 36, u32 protection.
  void read_memory_info(Bytes list) {
    constexpr uint32_t kExecutable = 0xf0;
    ByteReader reader(list);
    const uint32_t header_size = reader.u32();
    const uint32_t record_size = reader.u32();
    uint64_t count = reader.u64();
    for (reader.seek(header_size); count != 0; --count) {
      const Bytes record = reader.bytes(record_size);
      const uint64_t start = ByteReader(record).u64();
      if ((ByteReader(record, 36).u32() & kExecutable) == 0) continue;
      dump_.executable.push_back({start, start + ByteReader(record, 24).u64()});
    }
  }

  // The text of /proc/PID/maps. It also mends lldb's modules, which end with their first segment.
  void read_maps(Bytes stream) {
    std::vector<DumpedModule>& modules = dump_.modules;
    size_t next = 0;  // the first module that starts after the mapping does
    std::string_view module_file;
    for (std::string_view text = as_text(stream); !text.empty();) {
      std::string_view line = take_line(text);
      const std::string_view span = take_word(line);
      const size_t dash = span.find('-');
      const auto start = parse_number<uint64_t>(span.substr(0, dash), 16);
      const auto end = parse_number<uint64_t>(span.substr(dash + 1), 16);
      if (!start || !end) continue;
      const bool is_executable = take_word(line).find('x') != std::string_view::npos;
      if (is_executable) dump_.executable.push_back({*start, *end});
      for (int field = 0; field < 3; ++field) take_word(line);  // offset, device and inode

      for (; next < modules.size() && modules[next].range.begin <= *start; ++next) {
        module_file = modules[next].range.begin == *start ? line : "";
      }
      if (is_executable && !module_file.empty() && line == module_file) {
        modules[next - 1].range.end = std::max(modules[next - 1].range.end, *end);
      }
    }
  }

  void read_auxiliary_vector(Bytes stream) {
    dump_.entry_point = read_tagged_words(stream, dump_.arch())[kEntryPoint];
  }

  Bytes file_;
  Directory streams_;
  ProcessDump dump_;
  std::map<uint32_t, size_t> thread_indexes_;
  std::string_view stream_name_;
  uint64_t full_size_ = 0;
};

}  // namespace

ProcessDump read_minidump(Bytes file) {
  Directory streams =
      with_context("cannot read the list of streams", [&] { return read_directory(file); });
  const Arch arch = with_context("system information", [&] { return read_system(file, streams); });
  return MinidumpReader(file, std::move(streams), arch).read();
}

}  // namespace symship
