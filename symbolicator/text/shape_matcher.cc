#include "symbolicator/text/shape_matcher.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <utility>

#include "symbolicator/text/scan.h"

namespace symship::symbolicator {
namespace {

// Matching backtracks. These keep its time in proportion to the text.
constexpr size_t kLongestMatch = 8192;
constexpr int64_t kStepsPerMatch = 200'000;
constexpr int64_t kStepsPerCharacter = 16;

constexpr size_t kLongestPrefix = 256;
constexpr size_t kLongestImageName = 255;

// Otherwise each line of a list of numbers or files would be tried with all the lines after it.
size_t longest_wrapped_token(char element) {
  if (element == 'd') return 20;
  if (element == 'h') return 2 * BuildId::kMaxSize;
  return element == 'q' ? 256 : 1024;
}

bool has_module_extension(std::string_view path) {
  return ends_in_module_extension(path) || contains(last_part(path, "/!"), ".so.");
}

// How much of `rest`, which follows a word of a path, shows itself to be the path's remainder, as
// in "/data/My App/libgame.so" or "/data/Pack (2)/libgame.so".
size_t size_of_spaced_path(std::string_view rest) {
  constexpr size_t kLongest = 256;
  rest = rest.substr(0, kLongest);
  for (size_t end = 0; end < rest.size();) {
    const size_t word = rest.find_first_not_of(" ,", end);
    if (word == end || word == kNowhere || rest[word] == '/') break;
    end = word;
    if (rest[end] == '(') {
      end = rest.find_first_of(")#\r\n", end);
      if (end == kNowhere || !rest.substr(end++).starts_with(")/")) break;
    }
    while (end < rest.size() && is_in_token('p', rest[end])) ++end;
    if (end == word) break;
    const std::string_view last = rest.substr(word, end - word);
    if (has_module_extension(last)) return end;
    if (contains(last, "/") && rest.substr(end).starts_with(" (BuildId")) return end;
  }
  return 0;
}

// Whether `next_line`, which starts with a slash, has a path of its own and not the rest of `path`,
// which ends `line`.
bool starts_own_path(std::string_view line, std::string_view path, std::string_view next_line) {
  // A word is only cut in a full line, though that may have lost its indentation.
  constexpr size_t kIndentation = 8;
  if (next_line.size() > line.size() + kIndentation && !contains(line, "\r")) return true;
  const std::string_view name = last_part(path, "/");
  const std::string_view folder = before(path, name);
  if (has_module_extension(name) || (folder.ends_with("/bin/") && name != "hw")) return true;
  static constexpr std::array kRoots = {"/system/", "/apex/", "/vendor/", "/data/"};
  return folder.size() > 1 &&
         std::ranges::any_of(kRoots, [&](const char* root) { return next_line.starts_with(root); });
}

// Whether `word`, which follows `text` and "at", rather ends a message than starts a frame's class,
// because `next_line` is a whole frame of Unity's, which have no "at".
bool ends_message(std::string_view text, std::string_view word, std::string_view next_line) {
  text = trim_end(text);
  const size_t open = next_line.find('(');
  return !text.empty() && llvm::isAlnum(text.back()) && !contains(word, ".") &&
         !next_line.starts_with('.') && contains(next_line.substr(0, open), ".") &&
         open == next_line.rfind('(') && trim_end(next_line).ends_with(')');
}

// 0 if the text before a match may rather be the end of a wrapped line.
size_t size_as_prefix(std::string_view text) {
  constexpr size_t kShortestTag = 6;
  if (text.size() > kLongestPrefix) return 0;
  text = trim_end(text);
  const bool is_quote = text.find_first_not_of(">| ") == kNowhere;
  const bool is_tag = text.size() >= kShortestTag && std::ranges::any_of(text, llvm::isAlpha) &&
                      (text.ends_with(':') || text.ends_with(']') || contains(text, "  "));
  return is_quote || is_tag ? text.size() : 0;
}

// Whether the last character of `name` shows that it is none.
bool ends_image_name(std::string_view name) {
  return name.size() > kLongestImageName ||
         contains(kNotInImageName, name.substr(name.size() - 1)) || name.ends_with(" +") ||
         name.ends_with(" 0x");
}

bool are_alike(char a, char b) {
  // Times and process ids differ, and are padded with spaces.
  return a == b || ((is_digit(a) || a == ' ') && (is_digit(b) || b == ' '));
}

}  // namespace

ShapeMatcher::ShapeMatcher(std::vector<LineShape> shapes, std::function<bool()> read_on)
    : index_(ShapeIndex::of(std::move(shapes))), read_on_(std::move(read_on)) {}

char ShapeMatcher::at(size_t place) {
  return place < text_.size() || (place == text_.size() && read_on_()) ? text_[place] : kHardEnd;
}

size_t ShapeMatcher::skip_blanks(size_t place) {
  while (place < text_.size() && is_blank(text_[place])) ++place;
  return place;
}

size_t ShapeMatcher::prefix_size() {
  if (!prefix_size_) prefix_size_ = size_as_prefix(std::string_view(text_).substr(0, begin_));
  return *prefix_size_;
}

size_t ShapeMatcher::start_of_next_line(size_t soft_end) {
  const std::string_view prefix = std::string_view(text_).substr(0, prefix_size());
  const std::string_view start = std::string_view(text_).substr(soft_end + 1, prefix.size());
  if (prefix.empty() || !std::ranges::equal(prefix, start, are_alike)) return soft_end + 1;
  const size_t end = soft_end + 1 + prefix.size();
  return end < text_.size() && text_[end] == ' ' ? end + 1 : end;
}

// What follows a number and blanks, within one line. kNowhere if they are not at `place`.
size_t ShapeMatcher::after_number(size_t place) {
  size_t end = place;
  while (end < text_.size() && is_digit(text_[end])) ++end;
  const size_t next = skip_blanks(end);
  return end != place && next != end ? next : kNowhere;
}

// Where the text goes on, past a soft end and indentation. kNowhere if the line surely ends there.
size_t ShapeMatcher::resume(size_t place) {
  if (at(place) != kSoftEnd) return place;
  const size_t start = start_of_next_line(place);
  const size_t next = skip_blanks(start);
  if (next - begin_ > kLongestMatch || --steps_left_ < 0) return kNowhere;
  // A narrow column may hold nothing but the blanks between two words.
  if (at(next) == kSoftEnd) return next > start && start == place + 1 ? resume(next) : kNowhere;
  return at(next) == kHardEnd || starts_numbered_line(next) || starts_head(next) ? kNowhere : next;
}

// ThreadSanitizer's frames have no head, but "#1" is not continued by "#2". Swift's functions may
// be called "closure #1 in f".
bool ShapeMatcher::starts_numbered_line(size_t place) {
  if (text_[begin_] != '#' || text_[place] != '#') return false;
  const size_t next = after_number(place + 1);
  return next != kNowhere && text_.compare(next, 3, "in ") != 0;
}

// A frame's number may end a line, but no second such line follows it. Logs are full of these, as
// in "took 16", and each would be tried with all that come after it.
bool ShapeMatcher::starts_list_of_numbers(size_t place) {
  for (unsigned line = 0; line < 2; ++line) {
    if (place < text_.size() && text_[place] == '#') ++place;
    const size_t start = place;
    while (place < text_.size() && is_digit(text_[place])) ++place;
    if (place == start) return false;
    place = skip_blanks(place);
    if (at(place) != kSoftEnd) return line == 1 && at(place) == kHardEnd;
    place = skip_blanks(start_of_next_line(place));
  }
  return true;
}

// Logs are also full of lines that end in a path or a class. This one is text_[start, end), and the
// next line has another word in place of its rest or its bracket.
bool ShapeMatcher::starts_list_of_paths(size_t start, size_t end) {
  if (at(end) != kSoftEnd) return false;
  const size_t next = skip_blanks(start_of_next_line(end));
  const char c = at(next);
  return (llvm::isAlnum(c) || c == text_[start]) && !may_go_on('q', start, end, next);
}

bool ShapeMatcher::starts_head(size_t place) {
  // The search for a head meets other heads, which need no such care.
  if (head_depth_ == 2) return false;
  const std::span<const LineShape* const> shapes = candidates_at(place, false);
  if (shapes.empty()) return false;
  const auto [known, is_new] = heads_.try_emplace({place, head_depth_}, false);
  if (!is_new) return known->second;
  ++head_depth_;
  const size_t joints = joints_.size();
  known->second = std::ranges::any_of(shapes, [&](const LineShape* shape) {
    return contains(shape->pattern, "%|") && match(shape->pattern, place, 0);
  });
  joints_.resize(joints);
  --head_depth_;
  return known->second;
}

// Nearly any word may be a path, so this spares most of them the patterns.
bool ShapeMatcher::precedes_bracket(size_t place) {
  const size_t start = place;
  bool may_be_path = false;
  for (; place < text_.size() && kInPath[static_cast<uint8_t>(text_[place])]; ++place) {
    may_be_path |= text_[place] == '/' || text_[place] == '.';
  }
  if (place == start) return false;
  may_be_path |= std::string_view(text_).substr(start).starts_with("lib");
  const size_t next = skip_blanks(place);
  if (next == text_.size() || text_[next] == kSoftEnd) {
    return may_be_path && !starts_list_of_paths(start, place);
  }
  return (text_[next] == '(' || text_[next] == '[') && (may_be_path || next == place);
}

std::span<const LineShape* const> ShapeMatcher::candidates_at(size_t place, bool may_be_path) {
  // Otherwise a long row of numbers would be read again from each.
  constexpr size_t kFarthest = kLongestImageName + 64;
  ShapeIndex::State* state = &index_->start(may_be_path);
  for (size_t count = 0; count < kFarthest && !state->is_final; ++count) {
    const char c = at(place);
    state = &index_->after(*state, c);
    place = c == kSoftEnd ? skip_blanks(start_of_next_line(place)) : place + 1;
  }
  return state->shapes;
}

std::vector<ShapeMatch> ShapeMatcher::find_all(size_t& end) {
  std::vector<ShapeMatch> matches;
  steps_left_ = kStepsPerMatch;
  // Whatever joined two frames, the second starts a word.
  bool starts_word = true;
  bool follows_match = false;
  for (end = 0; end < text_.size() && text_[end] != kSoftEnd;) {
    const char c = text_[end];
    steps_left_ += kStepsPerCharacter;
    const bool may_start = !is_space(c) && (starts_word || follows_match || c == '#');
    if (std::optional<ShapeMatch> found = may_start ? match_at(end) : std::nullopt) {
      end = found->end;
      matches.push_back(std::move(*found));
      steps_left_ = kStepsPerMatch;
      follows_match = true;
      continue;
    }
    starts_word = is_space(c) || c == '"' || c == '>';
    follows_match = follows_match && !llvm::isAlnum(c);
    ++end;
  }
  return matches;
}

std::optional<ShapeMatch> ShapeMatcher::match_at(size_t place) {
  begin_ = place;
  prefix_size_.reset();
  const std::span<const LineShape* const> shapes = candidates_at(place, precedes_bracket(place));
  if (shapes.empty() || starts_list_of_numbers(place)) return std::nullopt;
  heads_.clear();
  for (const LineShape* shape : shapes) {
    joints_.clear();
    if (!match(shape->pattern, place, 0)) continue;
    ShapeMatch found{shape, place, end_, unwrapped(place, end_)};
    if (shape->is_valid == nullptr || shape->is_valid(found.line)) return found;
  }
  return std::nullopt;
}

bool ShapeMatcher::match(std::string_view pattern, size_t place, char last_element) {
  for (; !pattern.empty(); pattern.remove_prefix(1)) {
    if (--steps_left_ < 0) return false;
    const char wanted = pattern[0];
    if (wanted == ' ') return match_blanks(pattern.substr(1), place, false);
    if (wanted == '{') {
      const size_t joints = joints_.size();
      if (match(pattern.substr(1), place, last_element)) return true;
      joints_.resize(joints);
      pattern.remove_prefix(pattern.find('}'));
    } else if (consume_prefix(pattern, "%|")) {
      return head_depth_ != 0 || match(pattern, place, last_element);
    } else if (wanted == '%') {
      const char element = pattern[1];
      const std::string_view rest = pattern.substr(2);
      if (element == '_') return match_blanks(rest, place, true);
      if (contains("*.n", pattern.substr(1, 1))) return match_text(element, rest, place);
      place = resume(place);
      return place != kNowhere && match_token(element, rest, place, place, 0);
    } else if (wanted != '}') {
      place = resume(place);
      if (place == kNowhere || at(place++) != wanted) return false;
      last_element = 0;
    }
  }
  if (!may_end(place, last_element)) return false;
  end_ = place;
  return true;
}

bool ShapeMatcher::match_blanks(std::string_view rest, size_t place, bool may_be_empty) {
  size_t next = skip_blanks(place);
  const size_t joints = joints_.size();
  if (at(next) == kSoftEnd) {
    if (!may_be_empty || next != place) joints_.emplace_back(next, Joint::blank);
    next = resume(next);
  }
  if (next != kNowhere && (next != place || may_be_empty) && match(rest, next, 0)) return true;
  joints_.resize(joints);
  return false;
}

// From `start` on, the earlier lines of the token held `size` of its characters.
bool ShapeMatcher::match_token(char element, std::string_view rest, size_t start, size_t place,
                               size_t size) {
  size_t end = place;
  while (end < text_.size() && is_in_token(element, text_[end])) ++end;
  steps_left_ -= static_cast<int64_t>(end - place) / 4;
  if (end == place) return false;
  if (element == 'p') {
    const size_t more = size_of_spaced_path(std::string_view(text_).substr(end));
    if (more != 0 && !has_module_extension(unwrapped(start, end))) end += more;
  }
  size += end - place;
  if (element != 'k' && size < longest_wrapped_token(element) && at(end) == kSoftEnd) {
    const size_t next = resume(end);
    if (next != kNowhere && may_go_on(element, start, end, next) &&
        match_token(element, rest, start, next, size)) {
      return true;
    }
  }
  return match(rest, end, element);
}

// Whether a token that has reached the end of its line may have a part in the next.
bool ShapeMatcher::may_go_on(char element, size_t start, size_t soft_end, size_t next) {
  if (element != 'p' && element != 'q' && element != 'j') return true;
  const std::string path = unwrapped(start, soft_end);
  // A copy, as at() may move the text.
  const std::string_view ahead = std::string_view(text_).substr(next, kLongestMatch);
  const std::string next_line(ahead.substr(0, ahead.find_first_of("\r\n")));
  if (element == 'j') {
    return !ends_message(std::string_view(text_).substr(0, begin_), path, next_line);
  }
  const std::string_view name = last_part(path, "/!");
  const bool is_library = name.starts_with("lib");
  if ((is_library && name.ends_with(".so")) || name.ends_with(".apk")) {
    return at(next) == '!' || (at(next) == '.' && at(next + 1) != '/');
  }
  if (element == 'p') {
    if (!next_line.starts_with('/')) return true;
    const std::string_view text = std::string_view(text_).substr(0, soft_end);
    return !starts_own_path(text.substr(text.rfind(kSoftEnd) + 1), path, next_line);
  }
  // Nothing has shown yet that this is a frame, so the next line may start a path of its own.
  const std::string_view top_folder = std::string_view(path).substr(0, path.find('/', 1) + 1);
  if (!top_folder.empty() && next_line.starts_with(top_folder)) return false;
  if (!name.empty() && next_line.starts_with("lib")) return false;
  return is_library || contains(path, "/");
}

// Otherwise most numbers before an address would pass for that of a frame.
bool ShapeMatcher::may_start_name(size_t place) {
  static constexpr std::array kOtherStarts = {"%d ", "0x", "x%h ", "-", "(", "+", "fp ", "pc "};
  const size_t joints = joints_.size();
  const bool is_other =
      std::ranges::any_of(kOtherStarts, [&](const char* start) { return match(start, place, 0); });
  joints_.resize(joints);
  return !is_other;
}

// Whether another line starts with the word at `place`.
bool ShapeMatcher::interrupts_text(size_t place, bool is_name, bool has_crossed) {
  if (!is_name || !is_digit(text_[place])) return starts_head(place);
  // An image may be called "Part 2 Lite", where a head seems to start.
  if (!has_crossed) return false;
  const size_t name = after_number(place);
  return (name != kNowhere && may_start_name(name)) || starts_head(place);
}

// Takes as little as it can.
bool ShapeMatcher::match_text(char element, std::string_view rest, size_t place) {
  const size_t start = place;
  const size_t joints = joints_.size();
  const bool is_name = element == 'n';
  if (is_name && !may_start_name(place)) return false;
  bool has_crossed = false;
  for (int depth = 0; depth >= 0 && --steps_left_ > 0 && place - begin_ <= kLongestMatch;) {
    if (depth == 0 && (place != start || !is_name) && match(rest, place, 0)) return true;
    const char c = at(place);
    if (c == kHardEnd || (c == kSoftEnd && element == '.')) break;
    if (is_name && ends_image_name(std::string_view(text_).substr(start, place + 1 - start))) break;
    if (c == kSoftEnd) {
      joints_.emplace_back(place, Joint::free_text);
      place = resume(place);
      if (place == kNowhere) break;
      has_crossed = true;
      continue;
    }
    const bool starts_word =
        c == '#' || ((place != start || !is_name) && place != 0 && is_space(text_[place - 1]));
    if (starts_word && interrupts_text(place, is_name, has_crossed)) break;
    depth += static_cast<int>(c == '(') - static_cast<int>(c == ')');
    ++place;
  }
  joints_.resize(joints);
  return false;
}

// A bracket shows that a line is whole. A last token that goes on in another line is only believed
// if nothing but another frame follows it there.
bool ShapeMatcher::may_end(size_t place, char last_element) {
  if (last_element == 0) return true;
  const size_t soft_end = std::string_view(text_).substr(begin_, place - begin_).rfind(kSoftEnd);
  if (soft_end == kNowhere) return true;
  const size_t last_line = skip_blanks(start_of_next_line(begin_ + soft_end));
  if (std::any_of(&text_[std::min(last_line, place)], &text_[place], is_blank)) return true;
  const size_t next = skip_blanks(place);
  const char c = at(next);
  if (c != kSoftEnd && c != kHardEnd && c != '"' && c != ',' && c != '|' && !starts_head(next)) {
    return false;
  }
  return last_element != 'p' || has_module_extension(unwrapped(begin_, place));
}

std::string ShapeMatcher::unwrapped(size_t begin, size_t end) {
  std::string line;
  while (true) {
    const size_t size = std::string_view(text_).substr(begin, end - begin).find(kSoftEnd);
    if (size == kNowhere) return line.append(text_, begin, end - begin);
    line.append(text_, begin, size);
    const size_t soft_end = begin + size;
    const size_t start = std::min(start_of_next_line(soft_end), end);
    begin = std::min(skip_blanks(start), end);
    const auto joint = std::ranges::find(joints_, soft_end, &std::pair<size_t, Joint>::first);
    if (joint == joints_.end()) continue;
    const std::string_view next = std::string_view(text_).substr(begin);
    if (joint->second == Joint::blank) {
      if (is_blank(line.back())) line.append(text_, start, begin - start);
    } else if (begin - start == 1 || line.ends_with(',') || next.starts_with("const") ||
               (next.starts_with("0x") && !line.ends_with('+'))) {
      // Elsewhere in a symbol nothing tells whether a space was lost.
      if (!line.ends_with('(') && !line.ends_with('_') && !line.ends_with(' ')) line += ' ';
    }
    if (joint->second == Joint::blank && !is_blank(line.back())) line += ' ';
  }
}

}  // namespace symship::symbolicator
