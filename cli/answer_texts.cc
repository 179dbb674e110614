#include "cli/answer_texts.h"

#include <algorithm>
#include <memory>

namespace symship::cli {

void AnswerTexts::end_answer(size_t index) {
  const size_t size = sizeof(Answer) + std::span(insertions_).size_bytes() + own_.size();
  auto* answer = static_cast<Answer*>(memory_.allocate(size, alignof(Answer)));
  auto* insertions = reinterpret_cast<Insertion*>(answer + 1);
  auto* own = reinterpret_cast<char*>(
      std::uninitialized_copy(insertions_.begin(), insertions_.end(), insertions));
  own_.copy(own, own_.size());
  answers_.push_back(new (answer)
                         Answer{index, {insertions, insertions_.size()}, {own, own_.size()}});
  own_.clear();
  insertions_.clear();
}

ByteVector join_answers(std::span<const AnswerTexts::Answer* const> answers) {
  // Answers and names lie all over memory. Asked for together, they are waited for only once.
  for (const AnswerTexts::Answer* answer : answers) {
    __builtin_prefetch(answer);
    __builtin_prefetch(answer + 1);
  }
  size_t size = 0;
  for (const AnswerTexts::Answer* answer : answers) {
    size += answer->own.size();
    __builtin_prefetch(answer->own.data());
    for (const AnswerTexts::Insertion& insertion : answer->insertions) {
      size += insertion.size;
      __builtin_prefetch(insertion.text);
    }
  }
  ByteVector joined;
  joined.reserve(size);
  const auto add = [&](std::string_view part) {
    joined.insert(joined.end(), as_bytes(part).begin(), as_bytes(part).end());
  };
  for (const AnswerTexts::Answer* answer : answers) {
    size_t done = 0;
    for (const AnswerTexts::Insertion& insertion : answer->insertions) {
      add(answer->own.substr(done, insertion.at - done));
      add({insertion.text, insertion.size});
      done = insertion.at;
    }
    add(answer->own.substr(done));
  }
  return joined;
}

}  // namespace symship::cli
