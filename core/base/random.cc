#include "core/base/random.h"

#ifdef __linux__
#include <unistd.h>
#endif

#include <cerrno>
#include <cmath>
#include <random>
#include <system_error>

#include "core/base/error.h"

namespace symship::inline base {
namespace {

uint64_t random_bits() {
#ifdef __linux__
  // With musl, std::random_device opens /dev/urandom, which a bare root folder lacks.
  uint64_t bits = 0;
  if (getentropy(&bits, sizeof bits) != 0) {
    fail("the system gives no random numbers: {}", std::generic_category().message(errno));
  }
  return bits;
#else
  thread_local std::random_device device;
  return std::uniform_int_distribution<uint64_t>()(device);
#endif
}

}  // namespace

std::string random_name() {
  return fmt::format("{:016x}", random_bits());
}

double random_between(double least, double most) {
  return std::lerp(least, most, std::ldexp(static_cast<double>(random_bits()), -64));
}

}  // namespace symship::inline base
