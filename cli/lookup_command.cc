#include "cli/addresses.h"
#include "cli/command.h"
#include "cli/debug_folders.h"
#include "cli/location_report.h"
#include "cli/module_table.h"
#include "cli/unwind_report.h"
#include "extractor/symbols/build_symbol_table.h"
#include "extractor/unwind/unwind_builder.h"
#include "formats/store_layout.h"

namespace symship {
namespace {

class LookupCommand : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.describe("Turn addresses into functions, files and lines",
                       "  symship lookup libgame.so 0x4f2a0 --store bundle\n"
                       "  symship lookup 5d3c1f0e9a7b42c8 --store s3://symbols < addresses.txt");
    arguments.text("MODULE", "", source_.module, Need::required, "A build id, or a binary");
    arguments.list("ADDRESS", "", address_words_, Need::optional,
                   "The binary's own virtual addresses in hex (default: from standard input)");
    arguments.list("-s,--store", "STORE", source_.stores, Need::optional,
                   "A bundle or store to read from; without one, the binary itself is read");
    arguments.flag("--no-demangle", keep_mangled_, "Print names as the linker saw them");
    arguments.flag("--unwind", wants_unwind_, "Print the rule that finds the caller instead");
    debug_folders_.declare(arguments);
  }

  void run(Console& console) override {
    for (const std::string& word : address_words_) {
      const std::optional<uint64_t> address = parse_address(word);
      if (!address) throw UsageError(fmt::format("\"{}\" is not an address in hex", word));
      addresses_.push_back(*address);
    }
    source_.debug_folders = debug_folders_.paths();
    wants_unwind_ ? look_up_rules(console) : look_up_symbols(console);
  }

 private:
  void look_up_symbols(Console& console) {
    const ModuleTable found = open_module_table(source_, kSymbolsFile, build_symbol_table, console);
    SymbolTable table =
        with_context(found.origin, [&] { return SymbolTable(found.bytes.bytes()); });
    found.check_id(table.id());
    LocationReport report({.json = console.wants_json(), .demangle = !keep_mangled_});
    answer_all(console, found.origin, [&](uint64_t address, std::string& out) {
      const CodeLocation location = table.find(address);
      std::vector<ManagedFrame> managed;
      if (found.il2cpp) {
        managed = found.il2cpp->translate(location, [&](uint64_t at) { return table.find(at); });
      }
      report.append(address, location, managed, out);
    });
  }

  void look_up_rules(Console& console) {
    const auto build = [](const Module& module, const SideFiles&) {
      return build_unwind_table(module);
    };
    const ModuleTable found = open_module_table(source_, kUnwindFile, build, console);
    const UnwindTable table =
        with_context(found.origin, [&] { return UnwindTable(found.bytes.bytes()); });
    found.check_id(table.id());
    answer_all(console, found.origin, [&](uint64_t address, std::string& out) {
      out += console.wants_json() ? unwind_json(table, address) : unwind_text(table, address);
    });
  }

  void answer_all(Console& console, const std::string& origin,
                  const std::function<void(uint64_t, std::string&)>& describe) const {
    std::string text;
    bool has_answered = false;
    const auto answer = [&](uint64_t address) {
      text.clear();
      with_context(origin, [&] { describe(address, text); });
      console.print(text);
      has_answered = true;
    };
    for (const uint64_t address : addresses_) answer(address);
    if (addresses_.empty()) read_addresses(console, answer);
    if (!has_answered && !console.has_errors()) {
      console.error("no addresses were given, as arguments or on standard input");
    }
  }

  TableSource source_;
  std::vector<std::string> address_words_;
  std::vector<uint64_t> addresses_;
  bool keep_mangled_ = false;
  bool wants_unwind_ = false;
  DebugFolders debug_folders_;
};

}  // namespace

std::unique_ptr<Command> make_lookup_command() {
  return std::make_unique<LookupCommand>();
}

}  // namespace symship
