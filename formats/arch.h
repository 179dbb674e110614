#pragma once

#include <cstdint>

#include "base/enum_names.h"

namespace symship {

// The numbers are stored in table headers: add at the end.
enum class Arch : uint8_t { x86, x86_64, arm, arm64, riscv64 };

inline constexpr EnumNames<Arch, 5> kArchNames{{"x86", "x86_64", "arm", "arm64", "riscv64"}};

// The folder names in APKs, AABs and AARs.
inline constexpr EnumNames<Arch, 5> kAndroidAbiNames{
    {"x86", "x86_64", "armeabi-v7a", "arm64-v8a", "riscv64"}};

constexpr unsigned pointer_size(Arch arch) {
  return arch == Arch::x86 || arch == Arch::arm ? 4 : 8;
}

}  // namespace symship
