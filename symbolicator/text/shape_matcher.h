#pragma once

// Finds the frames and headings in text whose line ends cannot be trusted.
//
// A ticket or a terminal wraps lines, between words or inside them, and a web page joins them. So a
// line end may stand for nothing, for a space or for itself, and only the grammar of a frame can
// tell which. Each format gives the shapes of its lines as patterns, in which a line end may fall
// anywhere. Besides plain characters a pattern has:
//
//   space  blanks              %d  decimal digits      %*  any text with balanced brackets
//   %_     blanks, or none     %h  hex digits          %.  the same, within one line
//   {...}  an optional part    %w  a word              %n  the name of an Apple image
//   %|     the end of a head   %j  a Java name         %k  the same, within one line
//                              %p  a path              %q  a path that starts the pattern
//
// A head is a start that only such a line has, like "#01 pc". No match reads on into one, so a
// frame that is cut short cannot take the address or the id of the next.

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "symbolicator/text/shape_index.h"

namespace symship::symbolicator {

struct ShapeMatch {
  const LineShape* shape = nullptr;
  size_t begin = 0;
  size_t end = 0;
  std::string line;  // what lies between them, unwrapped
};

class ShapeMatcher {
 public:
  // Of the shapes that fit at one place, the first wins. `read_on` adds a line to text(), after a
  // kSoftEnd, or returns false.
  ShapeMatcher(std::vector<LineShape> shapes, std::function<bool()> read_on);

  std::string& text() { return text_; }
  // The matches that start in the first line, or in a line that one of them runs on into. Sets
  // `end` to the end of the last such line.
  std::vector<ShapeMatch> find_all(size_t& end);

 private:
  // What a soft end stands for, if it is not in the middle of a token.
  enum class Joint : uint8_t { blank, free_text };

  char at(size_t place);
  size_t skip_blanks(size_t place);
  size_t prefix_size();
  size_t start_of_next_line(size_t soft_end);
  size_t after_number(size_t place);
  size_t resume(size_t place);
  bool starts_numbered_line(size_t place);
  bool starts_list_of_numbers(size_t place);
  bool starts_list_of_paths(size_t start, size_t end);
  bool starts_head(size_t place);
  bool precedes_bracket(size_t place);
  std::span<const LineShape* const> candidates_at(size_t place, bool may_be_path);

  std::optional<ShapeMatch> match_at(size_t place);
  bool match(std::string_view pattern, size_t place, char last_element);
  bool match_blanks(std::string_view rest, size_t place, bool may_be_empty);
  bool match_token(char element, std::string_view rest, size_t start, size_t place, size_t size);
  bool may_go_on(char element, size_t start, size_t soft_end, size_t next);
  bool may_start_name(size_t place);
  bool interrupts_text(size_t place, bool is_name, bool has_crossed);
  bool match_text(char element, std::string_view rest, size_t place);
  bool may_end(size_t place, char last_element);
  std::string unwrapped(size_t begin, size_t end);

  std::shared_ptr<ShapeIndex> index_;
  std::function<bool()> read_on_;
  std::string text_;

  // Of the match being tried.
  size_t begin_ = 0;
  size_t end_ = 0;
  std::optional<size_t> prefix_size_;  // of the log's prefix, which a wrapped line may repeat
  std::vector<std::pair<size_t, Joint>> joints_;
  unsigned head_depth_ = 0;
  std::map<std::pair<size_t, unsigned>, bool> heads_;  // by place and depth
  int64_t steps_left_ = 0;
};

}  // namespace symship::symbolicator
