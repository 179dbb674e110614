#include "symbolicator/text/intact_frame.h"

#include <gtest/gtest.h>

#include <random>

#include "symbolicator/log/frame_forms.h"

namespace symship::symbolicator {
namespace {

auto fields_of(const FrameLine& frame) {
  return std::tuple(frame.style, frame.prefix, frame.number, frame.path, frame.name,
                    frame.is_in_binary, frame.is_in_archive, frame.id.hex(), frame.partial_id,
                    frame.arch, frame.pointer_size, frame.address, frame.mapping_offset,
                    frame.symbol, frame.symbol_offset);
}

std::string random_frame_line(std::mt19937& random) {
  const auto any_of = [&](std::initializer_list<const char*> choices) -> std::string {
    return std::data(choices)[random() % choices.size()];
  };
  std::string line =
      any_of({"", "      ", "12-12 15:10:14.473  81  81 F DEBUG   : ", "  native: "});
  line += any_of({"#00", "#127"}) + " pc " + any_of({"0001a2b4", "000000000001a2b4", "1a2b"});
  line += any_of({"  /data/app/~~a==/com.example-b==/lib/arm64/libgame.so", "  /system/bin/app",
                  "  /data/app/split_config.arm64_v8a.apk!libgame.so", "  /data/app/base.apk",
                  "  /apex/lib64/libc.so", "  /system/framework/boot.oat", "  /dev/ashmem"});
  line += any_of({"", "", " (offset 0x4000)", " (deleted)", " (buildId: abababababababab)"});
  line += any_of({"", " (abort+164)", " (a.b.Main.run+8)", " (??\?)", " (f<int>(char const&)+12)",
                  " (operator()(int (*)[2]) const+4)"});
  line += any_of({" (BuildId: 0123456789abcdef)", " (BuildId: 00112233445566778899aabbccddeeff)"});
  for (unsigned edits = random() % 3; edits > 0; --edits) {
    line.replace(random() % line.size(), random() % 2,
                 any_of({"", " ", "(", ")", "#", "/", ".", "+", "]", "!", "0", "x", ":"}));
  }
  return line;
}

TEST(IntactFrame, IsReadAsTheTableOfFormsReadsIt) {
  std::mt19937 random(1);
  size_t intact_count = 0;
  for (unsigned i = 0; i < 20'000; ++i) {
    const std::string line = random_frame_line(random);
    const std::optional<IntactFrame> intact = split_intact_frame(line);
    if (!intact) continue;
    ++intact_count;
    const std::optional<FrameLine> expected = parse_frame_line(line);
    ASSERT_TRUE(expected) << line;
    ASSERT_EQ(fields_of(read_intact_frame(line, *intact)),
              fields_of(expected.value_or(FrameLine())))
        << line;
  }
  EXPECT_GT(intact_count, 3000U);
}

}  // namespace
}  // namespace symship::symbolicator
