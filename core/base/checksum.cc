#include "core/base/checksum.h"

#include <libdeflate.h>
#include <llvm/Support/BLAKE3.h>
#include <llvm/Support/SHA1.h>
#include <zlib.h>

#include <algorithm>

#include "core/base/parallel.h"

namespace symship::inline base {

Checksum::Checksum() : hasher_(std::make_unique<llvm::BLAKE3>()) {}

Checksum::~Checksum() = default;

void Checksum::add(Bytes bytes) {
  hasher_->update(llvm::ArrayRef(bytes.data(), bytes.size()));
}

void Checksum::add(const Blob& blob) {
  blob.stream_to([this](Bytes part) { add(part); });
}

std::string Checksum::hex() const {
  return to_hex(hasher_->result());
}

std::string checksum_of(const Blob& blob) {
  Checksum checksum;
  checksum.add(blob);
  return checksum.hex();
}

uint32_t crc32_of(const Blob& blob) {
  constexpr uint64_t kPartSize = 4 << 20;
  const auto part = [&](size_t i) {
    return blob.slice(i * kPartSize, std::min(kPartSize, blob.size() - i * kPartSize));
  };
  std::vector<uint32_t> crcs(align_up(blob.size(), kPartSize) / kPartSize);
  parallel_for(crcs.size(), [&](size_t i) {
    crcs[i] = crc32_of(part(i).bytes());
    part(i).release();
  });
  uint32_t crc = 0;
  for (size_t i = 0; i < crcs.size(); ++i) crc = join_crc32(crc, crcs[i], part(i).size());
  return crc;
}

uint32_t crc32_of(Bytes bytes, uint32_t earlier) {
  // A null pointer would be taken as a request to start again.
  return bytes.empty() ? earlier : libdeflate_crc32(earlier, bytes.data(), bytes.size());
}

uint32_t join_crc32(uint32_t first, uint32_t second, uint64_t second_size) {
  // On Windows, zlib takes sizes of 31 bits.
  for (; second_size > INT32_MAX; second_size -= INT32_MAX)
    first = crc32_combine(first, 0, INT32_MAX);
  return crc32_combine(first, second, static_cast<z_off_t>(second_size));
}

std::string sha1_of(const Blob& blob) {
  llvm::SHA1 hasher;
  blob.stream_to([&](Bytes part) { hasher.update(llvm::StringRef(as_text(part))); });
  return to_hex(hasher.final());
}

}  // namespace symship::inline base
