#include <algorithm>
#include <deque>

#include "cli/debug_folders.h"
#include "cli/location_report.h"
#include "cli/store_flag.h"
#include "cli/unwind_report.h"
#include "core/base/json.h"
#include "core/base/line_reader.h"
#include "core/base/parallel.h"
#include "core/base/text.h"
#include "jobs/lookup.h"
#include "jobs/open_stores.h"

namespace symship::cli {
namespace {

using AnswerBatch = std::function<void(std::span<const uint64_t>)>;

std::optional<uint64_t> parse_address(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
  return parse_number<uint64_t>(text, 16);
}

// What has arrived is answered before each wait, so another program can ask one at a time.
void read_addresses(Console& console, const AnswerBatch& answer) {
  constexpr size_t kShownSize = 40;
  constexpr size_t kLargestBatch = 1 << 17;
  std::vector<uint64_t> batch;
  const auto answer_batch = [&] {
    if (!batch.empty()) answer(batch);
    batch.clear();
    console.flush();
  };
  for (LineReader input(std::nullopt, answer_batch); input.next();) {
    for (std::string_view rest = trim_start(input.line()); !rest.empty();) {
      const std::string_view word(rest.begin(), std::ranges::find_if(rest, is_space));
      rest = trim_start(rest.substr(word.size()));
      if (const std::optional<uint64_t> address = parse_address(word)) {
        batch.push_back(*address);
      } else {
        console.error("bad-address"_code, input.name(),
                      fmt::format("line {}: \"{}\" is not an address in hex", input.number(),
                                  word.substr(0, kShownSize)));
      }
      if (batch.size() == kLargestBatch) answer_batch();
    }
  }
  answer_batch();
}

// Prints the answers in the order given. There is a report for each of the look-up's workers.
void print_answers(std::span<const uint64_t> addresses, jobs::Lookup& lookup,
                   std::deque<LocationReport>& reports, Console& console) {
  constexpr size_t kAnswersPerWrite = 128;
  const size_t count = addresses.size();
  std::vector<AnswerTexts> texts(reports.size());
  lookup.find(
      addresses,
      [&](size_t worker, size_t index, uint64_t address,
          const symbolicator::ResolvedAddress& resolved) {
        reports[worker].append(address, resolved, texts[worker]);
        texts[worker].end_answer(index);
      },
      console);

  std::vector<const AnswerTexts::Answer*> answers(count);
  for (const AnswerTexts& each : texts) {
    for (const AnswerTexts::Answer* answer : each.answers()) answers[answer->index] = answer;
  }
  const auto join = [&](size_t write) {
    const size_t first = write * kAnswersPerWrite;
    return join_answers(
        std::span(answers).subspan(first, std::min(kAnswersPerWrite, count - first)));
  };
  parallel_in_order((count + kAnswersPerWrite - 1) / kAnswersPerWrite, join,
                    [&](size_t, Bytes text) { console.print_raw(as_text(text)); });
}

class LookupCommand : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.describe("Turn addresses into functions, files and lines",
                       "  symship lookup libgame.so 0x4f2a0 --store bundle\n"
                       "  symship lookup 5d3c1f0e9a7b42c8 --store s3://symbols < addresses.txt");
    arguments.text("MODULE", "", request_.module, Need::required,
                   "A build id, UUID or debug id, or a binary");
    arguments.list("ADDRESS", "", address_words_, Need::optional,
                   "The binary's own virtual addresses in hex (default: from standard input)");
    arguments.list(
        "-s,--store", "STORE", store_locations_, Need::optional,
        "A bundle or store (default: SYMSHIP_STORE); without one, the binary itself is read");
    arguments.text("--arch", "ARCH", request_.arch, Need::optional,
                   "Which binary of a universal file or app, such as arm64");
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
    request_.debug_folders = debug_folders_.paths();
    request_.are_stores_optional = store_locations_.empty();
    store_locations_ = stores_or_default(store_locations_);
    if (store_locations_.empty() && jobs::needs_store(request_)) {
      throw UsageError("a build id needs --store, to say where its symbols are");
    }
    const Stores stores = jobs::open_stores(store_locations_, console);
    wants_unwind_ ? look_up_rules(stores, console) : look_up_symbols(stores, console);
  }

 private:
  void look_up_symbols(const Stores& stores, Console& console) const {
    jobs::Lookup lookup = jobs::lookup(request_, stores, console);
    const LocationReport::Style style{.json = console.wants_json(), .demangle = !keep_mangled_};
    std::deque<LocationReport> reports;
    while (reports.size() < lookup.worker_count()) reports.emplace_back(style);
    answer_all(console,
               [&](auto addresses) { print_answers(addresses, lookup, reports, console); });
  }

  void look_up_rules(const Stores& stores, Console& console) const {
    const jobs::UnwindLookup found = jobs::lookup_unwind(request_, stores, console);
    const auto format = console.wants_json() ? unwind_json : unwind_text;
    answer_all(console, [&](auto addresses) {
      for (const uint64_t address : addresses) {
        console.print(with_context(found.origin, [&] { return format(found.table, address); }));
      }
    });
  }

  void answer_all(Console& console, const AnswerBatch& print) const {
    bool has_answered = false;
    const auto answer = [&](std::span<const uint64_t> addresses) {
      print(addresses);
      has_answered = true;
    };
    console.attempt("damaged-file"_code, [&] {
      addresses_.empty() ? read_addresses(console, answer) : answer(addresses_);
    });
    if (!has_answered && !console.has_errors()) {
      console.error("no-addresses"_code, request_.module,
                    "no addresses were given, as arguments or on standard input");
    }
    // A run that succeeds prints exactly one line for each address.
    if (console.wants_json() && console.has_errors()) console.print_json(Json::object());
  }

  jobs::LookupRequest request_;
  std::vector<std::string> store_locations_;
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

}  // namespace symship::cli
