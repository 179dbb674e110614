#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <string_view>

namespace symship {

// A failure that the user can act on. The message names the cause; callers add the file.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

[[noreturn]] void throw_error(fmt::string_view format, fmt::format_args arguments);

template <typename... Arguments>
[[noreturn]] void fail(fmt::format_string<const Arguments&...> format,
                       const Arguments&... arguments) {
  throw_error(format, fmt::make_format_args(arguments...));
}

// Runs `action`. If it throws an Error, the message gains the prefix "<subject>: ".
template <typename Action>
auto with_context(std::string_view subject, Action&& action) -> decltype(action()) {
  try {
    return action();
  } catch (const Error& error) {
    fail("{}: {}", subject, error.what());
  }
}

}  // namespace symship
