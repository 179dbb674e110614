#pragma once

#include <stdexcept>

#include "base/diagnostics.h"

namespace symship {

// Runs `action`, whose failure must not stop the other inputs. False if it failed.
template <typename Action>
bool report_failure_of(Diagnostics& diagnostics, Action action) {
  try {
    action();
    return true;
  } catch (const std::runtime_error& error) {
    diagnostics.error(error.what());
    return false;
  }
}

}  // namespace symship
