#pragma once

#include <string>

#include "io/blob.h"

namespace symship {

// In hex. For services that name content by it.
std::string sha1_of(const Blob& blob);

}  // namespace symship
