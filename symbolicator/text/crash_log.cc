#include "symbolicator/text/crash_log.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <array>
#include <utility>

#include "symbolicator/text/pasted.h"
#include "symbolicator/text/scan.h"

namespace symship::symbolicator {
namespace {

constexpr std::string_view kColorCodeStart = "\x1b[";
constexpr std::string_view kNoBreakSpace = "\u00a0";
// As HTML and XML write them.
constexpr std::array kSpaceEntities = {"&nbsp;", "&#160;", "&#xa0;"};
constexpr std::array kLineEndEntities = {"&#13;&#10;", "&#xd;&#xa;", "&#10;", "&#xa;"};

bool take_entity(std::string_view& text, std::span<const char* const> entities) {
  llvm::StringRef rest(text);
  const bool is_taken =
      text.starts_with('&') && std::ranges::any_of(entities, [&](const char* entity) {
        return rest.consume_front_insensitive(entity);
      });
  text = rest;
  return is_taken;
}

std::string with_line_ends_for_entities(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    if (take_entity(text, kLineEndEntities)) {
      result += kHardEnd;
    } else {
      result += text.front();
      text.remove_prefix(1);
    }
  }
  return result;
}

bool has_odd_backslash_at_end(std::string_view line) {
  return (line.size() - (line.find_last_not_of('\\') + 1)) % 2 != 0;
}

// Takes what follows a backslash off `text`. False if JSON has no such escape.
bool take_escape(std::string_view& text, std::string& result) {
  constexpr std::string_view kEscaped = "nrt\"'\\/";
  constexpr std::string_view kMeant = "\r\r\t\"'\\/";
  if (text.empty()) return true;  // it goes on in the next line
  if (text.starts_with("r\\n")) text.remove_prefix(2);
  if (const size_t kind = kEscaped.find(text[0]); kind != kNowhere) {
    result += kMeant[kind];
    text.remove_prefix(1);
    return true;
  }
  const auto code = text[0] == 'u' ? parse_number<uint16_t>(text.substr(1, 4), 16) : std::nullopt;
  if (!code || text.size() < 5) return false;
  if (*code == '\n') {
    result += kHardEnd;
  } else if (*code == '\t' || *code == 0xa0 || (*code >= ' ' && *code <= '~')) {
    result += *code == 0xa0 ? ' ' : static_cast<char>(*code);
  } else {
    result.append("\\").append(text.substr(0, 5));
  }
  text.remove_prefix(5);
  return true;
}

// Gives a string that holds a line end lines of its own, apart from the record around it.
class OpenStrings {
 public:
  // `c` lies between `result` and `rest`.
  void pass(char c, std::string_view rest, std::string& result) {
    if (c == '"') {
      if (!close(double_quoted_, result)) double_quoted_ = result.size() + 1;
    } else if (c == '\'' && double_quoted_ == kNowhere) {
      // Python's repr() has these, but an apostrophe stands between letters.
      const bool is_closed =
          (rest.empty() || !llvm::isAlnum(rest[0])) && close(single_quoted_, result);
      if (!is_closed && (result.empty() || !llvm::isAlnum(result.back()))) {
        single_quoted_ = result.size() + 1;
      }
    }
  }

 private:
  static bool close(size_t& start, std::string& result) {
    if (start == kNowhere) return false;
    if (result.find(kHardEnd, start) != kNowhere) {
      result.insert(start, 1, kHardEnd);
      if (result.back() != kHardEnd) result += kHardEnd;
    }
    start = kNowhere;
    return true;
  }

  // Where they start in the result.
  size_t double_quoted_ = kNowhere;
  size_t single_quoted_ = kNowhere;
};

// With a kHardEnd for each "\n", and around a string that has one. Nothing if the backslashes are
// no escapes, as in a Windows path.
std::optional<std::string> unescaped(std::string_view text) {
  const bool may_be_json = contains(text, "\\n") || contains(text, "\"") || contains(text, "\\/") ||
                           text.starts_with("\\t") || text.ends_with('\\');
  if (!may_be_json) return std::nullopt;
  std::string result;
  OpenStrings strings;
  while (!text.empty()) {
    const char c = text[0];
    text.remove_prefix(1);
    if (c == '\\') {
      const std::string_view word = result.ends_with(':') ? last_part(result, " (\t\r") : "";
      const bool is_drive = word.size() == 2 && llvm::isAlpha(word[0]) && !text.starts_with('\\');
      if (is_drive || !take_escape(text, result)) return std::nullopt;
      continue;
    }
    strings.pass(c, text, result);
    result += c;
  }
  return result;
}

bool is_frame(const ShapeMatch& match) {
  return match.shape->kind != LineShape::Kind::heading;
}

// Whether the text after a frame starts with its id, in a spelling that no shape has.
bool starts_with_id(std::string_view text) {
  const StatedId stated = take_build_id(text);
  return (!stated.id.empty() || !stated.partial.empty()) && trim(text).empty();
}

// Whether the matches are Java frames without "at" that a sentence quotes, and no joined stack.
bool are_quoted(std::string_view text, size_t begin, std::span<const ShapeMatch> matches) {
  bool has_words = false;
  for (const ShapeMatch& match : matches) {
    if (match.shape->kind != LineShape::Kind::java_frame || match.line.starts_with("at")) {
      return false;
    }
    const std::string_view gap = text.substr(begin, match.begin - begin);
    const bool is_worded = std::ranges::any_of(gap, llvm::isAlnum);
    begin = match.end;
    if (&match == matches.data()) {
      if (!is_worded) return false;
      continue;
    }
    // A log's prefix, or the quotes of a list, would stand between the frames of a stack.
    if (gap.find_first_of(":\"'") != kNowhere || contains(gap, "Unity")) return false;
    if (!is_worded && !contains(gap, ",")) return false;
    has_words |= is_worded;
  }
  return has_words || matches.size() == 2;
}

// Adds the lines that text[begin, end) stands for. It has no sure line end, and has `matches`.
void add_pieces(std::string_view text, size_t begin, size_t end,
                std::span<const ShapeMatch> matches, std::vector<std::string>& pieces) {
  const auto between = [&](size_t from, size_t to) { return text.substr(from, to - from); };
  const auto frames = std::ranges::count_if(matches, is_frame);
  // A frame may end a string, in the middle of a line of JSON.
  const std::string_view tail = trim_end(between(matches.empty() ? end : matches.back().end, end));
  const bool ends_string = tail.starts_with('"') || tail.starts_with('\'');
  const bool is_split = (frames > 1 && !are_quoted(text, begin, matches)) ||
                        (frames == 1 && ends_string && !without_closing_quote(tail).empty());
  if (!is_split) {
    std::string& line = pieces.emplace_back();
    for (const ShapeMatch& match : matches) {
      line.append(between(std::exchange(begin, match.end), match.begin)).append(match.line);
    }
    line.append(between(begin, end));
    return;
  }
  bool follows_frame = false;
  const auto add_gap = [&](std::string_view gap, bool is_inner) {
    if (follows_frame && starts_with_id(gap)) {
      pieces.back().append(gap);
    } else if (is_inner ? std::ranges::any_of(gap, llvm::isAlnum) : !trim(gap).empty()) {
      pieces.emplace_back(trim(gap));
    }
  };
  for (const ShapeMatch& match : matches) {
    const std::string_view gap = between(std::exchange(begin, match.end), match.begin);
    // A heading's shape may be only its start.
    if (&match != matches.data() && !follows_frame) {
      if (std::ranges::any_of(gap, llvm::isAlnum)) pieces.back().append(trim_end(gap));
    } else {
      add_gap(gap, &match != matches.data());
    }
    follows_frame = is_frame(match);
    pieces.push_back((follows_frame ? "    " : "") + match.line);
  }
  add_gap(tail, false);
}

std::vector<std::string> split_into_lines(std::string_view text,
                                          std::span<const ShapeMatch> matches) {
  std::vector<std::string> pieces;
  for (size_t begin = 0; begin < text.size();) {
    const size_t end = std::min(text.find(kHardEnd, begin), text.size());
    const size_t count =
        std::ranges::find_if(matches, [&](const ShapeMatch& each) { return each.begin >= end; }) -
        matches.begin();
    add_pieces(text, begin, end, matches.first(count), pieces);
    matches = matches.subspan(count);
    begin = end + 1;
  }
  return pieces;
}

}  // namespace

void append_plain(std::string_view line, std::string& text) {
  if (!contains(line, kColorCodeStart) && !contains(line, kNoBreakSpace) && !contains(line, "&")) {
    text += line;
    return;
  }
  while (!line.empty()) {
    if (consume_prefix(line, kColorCodeStart)) {
      take_any_of(line, "0123456789;");
      if (!line.empty()) line.remove_prefix(1);
    } else if (consume_prefix(line, kNoBreakSpace) || take_entity(line, kSpaceEntities)) {
      text += ' ';
    } else {
      text += line.front();
      line.remove_prefix(1);
    }
  }
}

CrashLog::CrashLog(LineReader& reader, std::vector<LineShape> shapes)
    : reader_(reader), matcher_(std::move(shapes), [this] { return read_on(); }) {}

// The reader stays at the current line, as it counts the time that a pipe is waited for from there.
bool CrashLog::next() {
  if (!lines_.empty() && number_ != 0) lines_.pop_front();
  const uint64_t wanted = lines_.empty() ? next_in_file_ : lines_.front().number_in_file_;
  while (reader_.number() < wanted) {
    if (!reader_.next()) return false;
  }
  if (lines_.empty()) read_lines(without_fences(reader_.line()));
  ++number_;
  return true;
}

const CrashLog::Line* CrashLog::peek(size_t distance) {
  if (distance > LineReader::kMaxLookahead) return nullptr;
  while (lines_.size() <= distance) {
    const std::optional<std::string_view> first = file_line(next_in_file_);
    if (!first) return nullptr;
    read_lines(*first);
  }
  return &lines_[distance];
}

const CrashLog::Line* CrashLog::wait_for(size_t distance) {
  while (lines_.size() <= distance) {
    const std::optional<std::string_view> first =
        reader_.wait_for(next_in_file_ - reader_.number());
    if (!first) return nullptr;
    read_lines(without_fences(*first));
  }
  return &lines_[distance];
}

std::string_view CrashLog::shown() {
  const Line& current = line();
  if (!current.shows_saved_) return current.text();
  if (!current.is_piece_) return current.saved();
  return shown_.assign(current.saved()).append("\n").append(current.text());
}

// Wrapped lines may take a look ahead past the reader's limit.
std::optional<std::string_view> CrashLog::file_line(uint64_t number) {
  const size_t distance = number - reader_.number();
  const std::optional<std::string_view> line =
      distance > LineReader::kMaxLookahead ? reader_.wait_for(distance) : reader_.peek(distance);
  return line ? std::optional(without_fences(*line)) : std::nullopt;
}

void CrashLog::add_to_text(std::string_view raw) {
  std::string& text = matcher_.text();
  const size_t start = text.size();
  const bool is_escape_split = std::exchange(ends_in_backslash_, has_odd_backslash_at_end(raw));
  if (is_escape_split) text += '\\';
  append_plain(raw, text);
  ++lines_in_text_;
  // A log that was escaped twice has "\\n".
  for (unsigned pass = 0; pass < 2 && text.find('\\', start) != kNowhere; ++pass) {
    const std::string_view line = std::string_view(text).substr(start);
    const std::optional<std::string> meant =
        pass == 0 || contains(line, "\\n") ? unescaped(line) : std::nullopt;
    if (!meant) {
      if (pass == 0 && is_escape_split) text.erase(start, 1);
      break;
    }
    text.replace(start, kNowhere, *meant);
    first_escape_ = std::min(first_escape_, start);
  }
  if (text.find("&#", start) == kNowhere) return;
  const std::string split = with_line_ends_for_entities(std::string_view(text).substr(start));
  if (start + split.size() != text.size()) first_escape_ = std::min(first_escape_, start);
  text.replace(start, kNowhere, split);
}

bool CrashLog::read_on() {
  if (matcher_.text().size() > LineReader::kMaxLineSize) return false;
  const std::optional<std::string_view> raw = file_line(next_in_file_ + lines_in_text_);
  if (!raw) return false;
  matcher_.text() += kSoftEnd;
  add_to_text(*raw);
  return true;
}

CrashLog::Line& CrashLog::add_as_it_is(std::string_view raw) {
  Line& line = lines_.emplace_back();
  line.raw_ = raw;
  line.number_in_file_ = next_in_file_++;
  follows_backslash_ = has_odd_backslash_at_end(raw);
  return line;
}

// Adds what the file's next line stands for, with those that it goes on in.
void CrashLog::read_lines(std::string_view first) {
  if (const auto frame = follows_backslash_ ? std::nullopt : split_intact_frame(first)) {
    add_as_it_is(first).intact_frame_ = frame;
    return;
  }
  matcher_.text().clear();
  lines_in_text_ = 0;
  first_escape_ = kNowhere;
  ends_in_backslash_ = follows_backslash_;
  add_to_text(first);
  size_t end = 0;
  const std::vector<ShapeMatch> matches = matcher_.find_all(end);
  const std::string_view text = std::string_view(matcher_.text()).substr(0, end);
  const uint64_t count = matches.empty() ? 1 : 1 + std::ranges::count(text, kSoftEnd);
  const bool has_frame = std::ranges::any_of(matches, is_frame);
  const bool is_unescaped = first_escape_ <= end;

  std::vector<std::string> pieces;
  if (has_frame || count > 1) pieces = split_into_lines(text, matches);
  if (pieces.size() <= 1 && count == 1 && !(has_frame && is_unescaped)) {
    Line& line = add_as_it_is(first);
    line.has_copy_ = text != first;
    if (line.has_copy_) append_plain(first, line.mended_);
    return;
  }

  std::string saved(first);
  for (uint64_t i = 1; i < count; ++i) {
    saved.append("\n").append(file_line(next_in_file_ + i).value_or(""));
  }
  follows_backslash_ = has_odd_backslash_at_end(saved);
  // Java frames are replaced. Native ones only gain lines, so theirs is kept as well.
  bool shows_saved = pieces.size() == 1 || std::ranges::any_of(matches, [](const ShapeMatch& each) {
                       return each.shape->kind == LineShape::Kind::native_frame;
                     });
  for (std::string& piece : pieces) {
    Line& line = lines_.emplace_back();
    line.mended_ = std::move(piece);
    line.saved_ = std::exchange(saved, {});
    line.number_in_file_ = next_in_file_;
    line.has_copy_ = line.is_mended_ = true;
    line.is_piece_ = pieces.size() > 1;
    line.shows_saved_ = std::exchange(shows_saved, false);
  }
  next_in_file_ += count;
}

}  // namespace symship::symbolicator
