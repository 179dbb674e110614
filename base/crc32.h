#pragma once

#include "base/bytes.h"

namespace symship {

// The CRC-32 of zip files and debug links. Pass an earlier result to continue it.
uint32_t crc32_of(Bytes bytes, uint32_t earlier = 0);

}  // namespace symship
