#pragma once

#include <memory_resource>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/bytes.h"

namespace symship::cli {

// One thread's answers, held until it is their turn to be printed. They refer to their long parts
// instead of copying them: those for 100,000 addresses in templated C++ run to hundreds of
// megabytes, most of it the same names. Aligned, so that threads share no cache line.
class alignas(128) AnswerTexts {
 public:
  struct Insertion {
    const char* text;
    uint32_t size;
    uint32_t at;  // in the answer's own text
  };

  // Its parts follow it in memory.
  struct Answer {
    size_t index;
    std::span<const Insertion> insertions;
    std::string_view own;
  };

  // These two add to the answer that is being written. `lasting` must outlive this.
  std::string& own() { return own_; }
  void refer_to(std::string_view lasting) {
    insertions_.push_back({lasting.data(), static_cast<uint32_t>(lasting.size()),
                           static_cast<uint32_t>(own_.size())});
  }
  void end_answer(size_t index);

  const std::vector<const Answer*>& answers() const { return answers_; }

 private:
  std::string own_;
  std::vector<Insertion> insertions_;
  std::pmr::monotonic_buffer_resource memory_;
  std::vector<const Answer*> answers_;
};

ByteVector join_answers(std::span<const AnswerTexts::Answer* const> answers);

}  // namespace symship::cli
