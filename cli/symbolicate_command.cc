#include "cli/command.h"
#include "cli/crash_printer.h"
#include "cli/mapping_option.h"
#include "store/records.h"
#include "symbolicator/retrace/java_handler.h"
#include "uploader/open_store.h"

namespace symship {
namespace {

class SymbolicateCommand : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.describe("Turn the frames of a crash or log back into functions, files and lines",
                       "  symship symbolicate crash.txt --mapping mapping.txt\n"
                       "  adb logcat | symship symbolicate --store bundle --release app@1.2");
    arguments.text("CRASH", "", crash_, Need::optional,
                   "The crash's text (default: standard input)");
    arguments.list("--store", "STORE", store_locations_, Need::optional,
                   "A bundle or store to take symbols from");
    arguments.text("--release", "NAME", release_name_, Need::optional,
                   "The release that crashed, for frames that carry no id");
    arguments.text(
        "--mapping", "FILE|ID", mapping_, Need::optional,
        "An R8 or ProGuard mapping, an APK or AAB, or the id or UUID of a stored mapping");
  }

  void run(Console& console) override {
    if (!release_name_.empty() && store_locations_.empty()) {
      throw UsageError("--release needs a --store to look in");
    }
    const bool is_standard_input = crash_.empty() || crash_ == "-";
    LineReader log(is_standard_input ? std::nullopt : std::optional(to_path(crash_)),
                   [&] { console.flush(); });
    const Stores stores = open_stores(store_locations_, console);
    const std::optional<Release> release = open_release(stores, console);

    // Each line goes to the first of these that takes it.
    std::vector<std::unique_ptr<LineHandler>> handlers;
    handlers.push_back(java_handler(stores, release ? &*release : nullptr, console));

    CrashPrinter printer(console);
    symbolicate_log(log, handlers, printer);
    if (!printer.has_frames()) console.warning(log.name() + ": no stack frame was recognised");
    printer.finish();
  }

 private:
  std::optional<Release> open_release(const Stores& stores, Console& console) const {
    if (release_name_.empty()) return std::nullopt;
    std::optional<Release> release = find_release(stores, release_name_, console);
    if (!release) fail("no store has the release \"{}\"", release_name_);
    return release;
  }

  std::unique_ptr<LineHandler> java_handler(const Stores& stores, const Release* release,
                                            Console& console) const {
    std::unique_ptr<Mapping> given;
    if (!mapping_.empty()) given = open_given_mapping(mapping_, stores, release, console);
    return make_java_handler(MappingChooser(stores, release, std::move(given), console), console);
  }

  std::string crash_;
  std::vector<std::string> store_locations_;
  std::string release_name_;
  std::string mapping_;
};

}  // namespace

std::unique_ptr<Command> make_symbolicate_command() {
  return std::make_unique<SymbolicateCommand>();
}

}  // namespace symship
