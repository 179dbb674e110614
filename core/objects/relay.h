#pragma once

#include <functional>

#include "core/base/bytes.h"

namespace symship::inline objects {

// The same as produce(sink), except that a core with nothing else to do takes over the calls of
// `sink`. `produce` should need no core but its own.
void relay(const std::function<void(const ByteSink&)>& produce, const ByteSink& sink);

}  // namespace symship::inline objects
