#pragma once

#include <memory>
#include <string>

#include "core/base/blob.h"

namespace llvm {
class BLAKE3;
}

namespace symship::inline base {

// BLAKE3, the checksum in manifests: what `b3sum` prints.
class Checksum {
 public:
  Checksum();
  ~Checksum();

  void add(Bytes bytes);
  void add(const Blob& blob);
  std::string hex() const;

 private:
  std::unique_ptr<llvm::BLAKE3> hasher_;
};

std::string checksum_of(const Blob& blob);

// The CRC-32 of zip files and debug links. Pass an earlier result to continue it.
uint32_t crc32_of(Bytes bytes, uint32_t earlier = 0);
// The same, computed on all cores.
uint32_t crc32_of(const Blob& blob);

// The CRC-32 of two parts end to end, from those of each.
uint32_t join_crc32(uint32_t first, uint32_t second, uint64_t second_size);

// In hex. For services that name content by it.
std::string sha1_of(const Blob& blob);

}  // namespace symship::inline base
