#include "io/checksum.h"

#include <llvm/Support/BLAKE3.h>

namespace symship {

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

}  // namespace symship
