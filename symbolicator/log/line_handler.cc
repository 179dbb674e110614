#include "symbolicator/log/line_handler.h"

#include <algorithm>

#include "base/error.h"

namespace symship {

void symbolicate_log(LineReader& log, std::span<const std::unique_ptr<LineHandler>> handlers,
                     CrashOutput& output) {
  while (log.next()) {
    const auto takes_line = [&](const auto& handler) { return handler->handle(log, output); };
    if (std::ranges::none_of(handlers, takes_line)) output.print_line(log.line());
  }
  if (log.number() == 0) fail("{}: is empty", log.name());
  for (const std::unique_ptr<LineHandler>& handler : handlers) handler->finish(output);
}

}  // namespace symship
