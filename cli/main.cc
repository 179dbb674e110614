#include <llvm/Support/Process.h>

#include <array>
#include <cstdio>

#include "cli/command_line.h"
#include "core/base/host.h"
#include "core/base/parallel.h"

namespace symship::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kWrongUsage = 2;

int run_command(const Invocation& invocation) {
  Console console(invocation.json);
  try {
    invocation.command->run(console);
    console.flush();
  } catch (const UsageError& error) {
    print_wrong_usage(error.what(), invocation.name);
    return kWrongUsage;
  } catch (const std::bad_alloc&) {
    console.error("out-of-memory"_code, "", "out of memory");
  } catch (const std::exception& error) {
    console.error("failed"_code, error);
  }
  if (!console.has_errors()) return 0;
  console.print_json_of_failure();
  return kFailure;
}

// C libraries write a file or a pipe in parts of 1 to 4 KB.
void buffer_output() {
  static std::array<char, 64 << 10> buffer;
  if (llvm::sys::Process::StandardOutIsDisplayed()) return;
  (void)std::setvbuf(stdout, buffer.data(), _IOFBF, buffer.size());
}

int run(const Invocation& invocation) {
  if (!invocation.command) return invocation.is_wrong_usage ? kWrongUsage : 0;
  set_job_count(invocation.jobs);
  return run_command(invocation);
}

}  // namespace
}  // namespace symship::cli

int main(int argc, char** argv) {
  symship::prepare_process();
  symship::cli::buffer_output();
  try {
    return symship::cli::run(symship::cli::parse_command_line(argc, argv));
  } catch (const std::exception& error) {
    symship::cli::Console(/*json=*/false).error({}, error);
    return symship::cli::kFailure;
  }
}
