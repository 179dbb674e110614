#pragma once

#include <span>

#include "symbolicator/walk/stack_walker.h"

namespace symship {

// `count` times the same `length` frames.
struct Repeat {
  size_t length = 1;
  size_t count = 1;
};

// The recursion that `frames` start with, or one frame once if there is none worth folding.
Repeat leading_repeat(std::span<const WalkedFrame> frames);

}  // namespace symship
