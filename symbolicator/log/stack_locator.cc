#include "symbolicator/log/stack_locator.h"

#include "core/base/error.h"
#include "symbolicator/log/frame_forms.h"
#include "symbolicator/log/signal_frames.h"
#include "symbolicator/text/scan.h"

namespace symship::symbolicator {
namespace {

constexpr size_t kMaxRememberedIds = 4096;

bool needs_symbols(const FrameLine& line) {
  return line.is_in_binary && line.file.empty();
}

// Neighbours in a stack are mostly in one library, which then needs to be looked up only once.
bool are_in_same_module(const FrameLine& a, const FrameLine& b) {
  const auto module_of = [](const FrameLine& line) {
    return std::tie(line.path, line.name, line.id, line.partial_id, line.arch, line.pointer_size,
                    line.is_in_archive, line.mapping_offset);
  };
  return module_of(a) == module_of(b);
}

std::string why_unplaced(const FrameLine& frame) {
  if (!frame.signal.empty()) {
    return "the kernel gives an offset, and only a debug file was extracted, which does not tell "
           "what that counts from; extract the binary that shipped too";
  }
  if (frame.advice.empty())
    return "some frames give no address, and no symbol that it has exactly once";
  return fmt::format("the crash does not say where it was loaded; {}", frame.advice);
}

}  // namespace

StackLocator::StackLocator(ModuleFinder& modules, FindLibraryInApk library_in_apk,
                           Diagnostics& diagnostics)
    : modules_(modules), library_in_apk_(std::move(library_in_apk)), diagnostics_(diagnostics) {}

std::vector<NativeFrame> StackLocator::locate(std::span<FrameLine> lines,
                                              const CrashHeadings& headings, CrashLog& log) {
  if (std::exchange(report_start_, headings.report_start()) != headings.report_start() ||
      report_start_ == 0 || lines.front().style == FrameStyle::backtrace ||
      !lines.front().signal.empty()) {
    ids_by_path_.clear();
    evidence_.clear();
    load_biases_.clear();
  }
  for (size_t i = 0; i < lines.size(); ++i) {
    headings.modules().complete(lines[i]);
    lines[i].may_be_interrupted = lines[i].is_history || may_be_interrupted(lines, i);
  }
  complete(lines, headings, log);
  fetch_ahead(lines, log);
  std::vector<NativeFrame> frames;
  // Two libraries may have one name, in different folders or at different offsets of an APK.
  std::map<std::tuple<CrashedModule, std::string_view, uint64_t>, std::vector<const FrameLine*>>
      by_module;
  std::vector<const FrameLine*>* group = nullptr;
  frames.reserve(lines.size());
  for (const FrameLine& line : lines) {
    frames.push_back({.function = line.symbol});
    if (line.address) frames.back().address = FrameAddress(*line.address);
    if (!needs_symbols(line) || line.name.empty()) continue;
    if (group == nullptr || !are_in_same_module(*group->back(), line)) {
      const CrashedModule module{line.name, line.id, line.arch, line.pointer_size,
                                 line.id.empty() ? line.partial_id : ""};
      const uint64_t offset = line.is_in_archive ? line.mapping_offset.value_or(0) : 0;
      group = &by_module[{module, line.path, offset}];
    }
    group->push_back(&line);
  }
  for (const auto& [key, module_lines] : by_module) {
    locate_module(
        std::get<CrashedModule>(key), module_lines, headings.android_version(),
        [&](const FrameLine* line) -> NativeFrame& { return frames[line - lines.data()]; });
  }
  return frames;
}

// The stacks that follow in the log are asked about in the same round trip.
void StackLocator::fetch_ahead(std::span<const FrameLine> lines, CrashLog& log) {
  if (!modules_.ahead().is_useful()) return;
  std::vector<BuildId> ids;
  const auto add = [&](const FrameLine& line) {
    BuildId id = modules_.likely_id({line.name, line.id, line.arch, line.pointer_size});
    if (needs_symbols(line) && modules_.ahead().wants(id)) ids.push_back(std::move(id));
  };
  std::ranges::for_each(lines, add);
  if (ids.empty()) return;
  fetched_to_ = std::max(fetched_to_, log.number());
  while (const CrashLog::Line* ahead = log.peek(fetched_to_ + 1 - log.number())) {
    ++fetched_to_;
    if (const std::optional<FrameLine> line = parse_frame_line(ahead->plain())) add(*line);
  }
  modules_.ahead().fetch_tables(ids);
}

void StackLocator::remember_ids(std::span<const FrameLine> lines) {
  if (last_ids_.size() > kMaxRememberedIds) last_ids_.clear();
  if (ids_by_path_.size() > kMaxRememberedIds) ids_by_path_.clear();
  for (size_t i = 0; i < lines.size(); ++i) {
    const FrameLine& line = lines[i];
    if (line.id.empty() || line.path.empty() || line.name.ends_with(".apk")) continue;
    if (i != 0 && are_in_same_module(lines[i - 1], line)) continue;
    ids_by_path_[std::string(line.path)] = line.id;
    last_ids_[line.name] = line.id;
  }
}

// Adds what the rest of the crash says about each line's module.
void StackLocator::complete(std::span<FrameLine> lines, const CrashHeadings& headings,
                            CrashLog& log) {
  if (std::exchange(listed_tombstone_, headings.tombstone_start()) != headings.tombstone_start() ||
      headings.is_catchsegv()) {
    listing_.clear();
  }
  std::optional<Arch> arch;
  for (const FrameLine& line : lines) arch = arch ? arch : line.arch;
  const bool is_in_tombstone = headings.tombstone_start() != 0 && !lines.front().has_raw_address();
  if (!arch && (is_in_tombstone || lines.front().style == FrameStyle::android)) {
    arch = headings.arch();
  }
  remember_ids(lines);
  for (FrameLine& line : lines) {
    if (!line.arch) line.arch = arch;
    if (!line.id.empty()) continue;
    // A long line is cut short by logcat, and loses its id.
    const auto take_id = [&](const BuildId& id) {
      if (line.id.empty() && may_spell_id(line.partial_id, id)) line.id = id;
    };
    if (const auto known = ids_by_path_.find(line.path); known != ids_by_path_.end()) {
      take_id(known->second);
    }
    if (!needs_symbols(line) || !line.id.empty()) continue;
    if (is_in_tombstone || (line.name.empty() && headings.is_catchsegv())) listing_.read_ahead(log);
    if (is_in_tombstone) take_id(listing_.id_of(line));
    complete_name(line, log);
  }
}

void StackLocator::complete_name(FrameLine& line, CrashLog& log) {
  if (line.name.empty()) name_program(line);
  if (line.id.empty()) mend_name(line);
  if (!line.name.empty() || line.advice.empty()) return;
  diagnostics_.warning("incomplete-frames"_code, log.name(),
                       fmt::format("some frames lack a module{}; {}",
                                   line.process_address ? "" : " and an address", line.advice));
}

// glibc names no module in a static program, and catchsegv drops the name of any that is not
// position-independent. The address is then the program's own.
void StackLocator::name_program(FrameLine& line) {
  if (!line.process_address && !line.address) return;
  const uint64_t address = line.address.value_or(line.process_address.value_or(0));
  line.name = last_part(listing_.path_at(address), "/");
  if (!line.name.empty()) return;
  std::vector<std::string> programs;
  for (const std::string& name : modules_.names_in_app()) {
    const ModuleSymbols* symbols = contains(name, ".so") ? nullptr : modules_.find({name}).symbols;
    if (symbols == nullptr) continue;
    const BinaryIdentity& binary = symbols->binary();
    if (binary.load_address != 0 && may_be_code(binary, address)) programs.push_back(name);
  }
  if (programs.size() == 1) line.name = programs[0];
}

void StackLocator::mend_name(FrameLine& line) {
  const auto is_known = [&](std::string_view name) {
    return !modules_.find({std::string(name), {}, line.arch, line.pointer_size}).id.empty();
  };
  // Godot's word for the program.
  if (line.name == "main" && line.style == FrameStyle::backtrace && !is_known(line.name)) {
    std::vector<std::string> programs = modules_.names_in_app();
    std::erase_if(programs, [](const std::string& name) { return contains(name, ".so"); });
    if (programs.size() == 1) line.name = programs[0];
  }
  // A program's name has no extension to show where it ends and other text starts.
  constexpr size_t kLongestName = 255;
  if (!contains(line.name, " ") || ends_in_module_extension(line.name) || is_known(line.name))
    return;
  for (size_t end = line.name.rfind(' ', kLongestName); end != kNowhere && end != 0;
       end = line.name.rfind(' ', end - 1)) {
    if (is_known(std::string_view(line.name).substr(0, end))) return line.name.resize(end);
  }
}

Placement StackLocator::place_frames(ModuleFrames frames, const ModuleMatch& module,
                                     unsigned android_version) {
  const FrameStyle style = frames.front()->style;
  if (style == FrameStyle::android) return place_android_frames(frames, module, android_version);
  ModuleSymbols& symbols = *module.symbols;
  std::vector<FrameLine> lines;
  std::vector<const FrameLine*> own;
  lines.reserve(frames.size());
  for (const FrameLine* frame : frames) {
    lines.emplace_back(*frame).address = own_address(*frame, symbols.binary());
    own.push_back(&lines.back());
  }
  if (!lines.front().signal.empty()) return {{lines[0].address}, weigh_fault(lines[0], symbols)};
  Placement placement = place_other_frames(own, module);
  if (style == FrameStyle::thread && placement.evidence != Evidence::against) {
    place_by_load_bias(own, symbols, placement.addresses);
  }
  if (!module.is_by_name()) return placement;
  const bool are_stepped_back =
      style == FrameStyle::sanitizer || std::ranges::all_of(lines, &FrameLine::is_exact);
  return weigh_calls(own, placement, symbols, are_stepped_back);
}

// One thread's frames may show where a module was loaded, for the others too.
void StackLocator::place_by_load_bias(ModuleFrames frames, ModuleSymbols& module,
                                      FrameAddresses& addresses) {
  const std::optional<uint64_t> loaded = frames.front()->process_address;
  if (!loaded) return;
  if (const std::optional<uint64_t> address = addresses.front()) {
    load_biases_[&module] = *loaded - *address;
    return;
  }
  const auto known = load_biases_.find(&module);
  const std::optional<uint64_t> bias =
      known != load_biases_.end() ? known->second : guess_load_bias(frames, module);
  if (!bias) return;
  load_biases_[&module] = *bias;
  for (size_t i = 0; i < frames.size(); ++i) {
    if (const std::optional<uint64_t> pc = frames[i]->process_address) addresses[i] = *pc - *bias;
  }
}

// Unity logs a crash twice: with build ids, and then as a Java error, without ids or numbers.
const ModuleMatch& StackLocator::find_module(CrashedModule module, const FrameLine& frame) {
  if (module.name == kUnknownModule && frame.has_raw_address()) {
    const ModuleSymbols* symbols = modules_.find(module).symbols;
    if (symbols != nullptr) module.name = symbols->binary().name;
  }
  const auto last = last_ids_.find(module.name);
  if (frame.style != FrameStyle::android || frame.number || last == last_ids_.end() ||
      !module.id.empty() || !module.partial_id.empty()) {
    return modules_.find(module);
  }
  module.id = last->second;
  return modules_.find_as_named_in(module, "the log's earlier frames");
}

// Another thread may have only one frame in a library that the crashed thread has shown to be
// right.
Evidence StackLocator::with_earlier_stacks(const ModuleMatch& module, Evidence evidence) {
  Evidence& known = evidence_.try_emplace(&module, evidence).first->second;
  if (evidence != Evidence::none) known = evidence;
  return known;
}

void StackLocator::locate_module(const CrashedModule& crashed, ModuleFrames frames,
                                 unsigned android_version,
                                 const std::function<NativeFrame&(const FrameLine*)>& result_of) {
  const ModuleMatch* module = &find_module(crashed, *frames.front());
  Placement placement;
  try {
    if (crashed.name.ends_with(".apk")) module = &find_in_apk(crashed, frames, android_version);
    if (module->symbols != nullptr) placement = place_frames(frames, *module, android_version);
    if (module->symbols != nullptr && contains(frames.front()->path, kCompatMark)) {
      // The loader has moved the library within its pages, so the pcs must prove to be its own.
      const ModuleMatch doubted{.symbols = module->symbols, .name_found_in = "the store"};
      if (place_frames(frames, doubted, android_version).evidence != Evidence::same_code) {
        module = &modules_.refuse(*module,
                                  "Android loaded it in the compatibility mode for 16 KB pages, "
                                  "and nothing shows that its pcs are its own addresses");
      }
    }
    if (module->is_by_name()) placement.evidence = with_earlier_stacks(*module, placement.evidence);
    module = &modules_.judge(*module, placement.evidence);
  } catch (const Error& error) {
    diagnostics_.error("damaged-file"_code, error);
    module = &modules_.refuse(*module, "its symbols could not be read");
  }
  if (module->symbols == nullptr) placement = {stated_addresses(frames)};
  if (!placement.remark.empty()) {
    diagnostics_.warning("pcs-are-offsets"_code, module->name, placement.remark);
  }
  for (size_t i = 0; i < frames.size(); ++i) {
    NativeFrame& frame = result_of(frames[i]);
    frame.module = module;
    if (const std::optional<uint64_t> address = placement.addresses[i]) {
      frame.address = FrameAddress(*address);
    } else if (module->symbols != nullptr) {
      frame.module = &modules_.refuse(*module, why_unplaced(*frames[i]));
    }
  }
  for (const size_t stray : placement.strays) {
    result_of(frames[stray]).module = &modules_.refuse(*module, std::string(kWhyStray));
  }
}

// For frames that name only the APK.
const ModuleMatch& StackLocator::find_in_apk(CrashedModule module, ModuleFrames frames,
                                             unsigned version) {
  const ModuleMatch& as_apk = modules_.find(module);
  if (!module.id.empty() || !module.partial_id.empty() || as_apk.symbols != nullptr) {
    if (as_apk.symbols != nullptr) module.name = as_apk.symbols->binary().name;
    return modules_.find(module);
  }
  const std::optional<uint64_t> offset = frames.front()->mapping_offset;
  std::vector<const BinaryIdentity*> libraries = library_in_apk_(module.name, offset);
  std::erase_if(libraries, [&](const BinaryIdentity* each) { return !module.may_be(each->arch); });
  if (libraries.size() == 1) return modules_.find({libraries[0]->name, {}, libraries[0]->arch});
  // Or else the one library of the app that has a symbol of the frames in the right place.
  const auto named = std::ranges::find_if(frames, [](auto* line) { return !!line->symbol_offset; });
  std::vector<const ModuleMatch*> fitting;
  for (const std::string& name :
       named != frames.end() ? modules_.names_in_app() : std::vector<std::string>()) {
    module.name = name;
    const ModuleMatch& match = modules_.find(module);
    if (match.symbols != nullptr &&
        place_frames(frames, match, version).evidence != Evidence::against &&
        !match.symbols->symbols_named((*named)->symbol).empty()) {
      fitting.push_back(&match);
    }
  }
  if (fitting.size() == 1) return *fitting[0];
  if (libraries.size() > 1) {
    return modules_.refuse({as_apk.name},
                           fmt::format("the frames have no offset, symbol or id to tell which of "
                                       "its {} libraries is meant",
                                       libraries.size()));
  }
  return modules_.refuse({as_apk.name},
                         fmt::format("the crash does not say which library{} is meant",
                                     offset ? fmt::format(" at offset {:#x}", *offset) : ""),
                         "apk-needed"_code);
}

}  // namespace symship::symbolicator
