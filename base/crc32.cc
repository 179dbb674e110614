#include "base/crc32.h"

#include <zlib.h>

namespace symship {

uint32_t crc32_of(Bytes bytes, uint32_t earlier) {
  // zlib takes a null pointer as a request to start again.
  return bytes.empty() ? earlier : crc32_z(earlier, bytes.data(), bytes.size());
}

}  // namespace symship
