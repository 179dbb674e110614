#include "symbolicator/text/find_text.h"

#include <gtest/gtest.h>

#include <random>
#include <vector>

namespace symship::symbolicator {
namespace {

TEST(FindText, FindsWhatTheStandardSearchDoes) {
  constexpr std::string_view kLetters("ab\0\xff", 4);
  std::mt19937 random(1);
  // A vector has no byte after its end, so a sanitizer sees any read of one.
  const auto random_text = [&](size_t size) {
    std::vector<char> text(size);
    for (char& letter : text) letter = kLetters[random() % kLetters.size()];
    return text;
  };
  for (size_t text_size = 0; text_size < 80; ++text_size) {
    for (size_t round = 0; round < 240; ++round) {
      const std::vector<char> letters = random_text(text_size);
      const std::vector<char> others = random_text(round % 6);
      const std::string_view text(letters.data(), letters.size());
      const std::string_view own = text.substr(random() % (text_size + 1), round % 40);
      for (const std::string_view part : {own, std::string_view(others.data(), others.size())}) {
        ASSERT_EQ(find_text(text, part), text.find(part)) << text_size << ", round " << round;
      }
    }
  }
}

}  // namespace
}  // namespace symship::symbolicator
