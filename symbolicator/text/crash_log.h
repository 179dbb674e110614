#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/line_reader.h"
#include "core/base/text.h"
#include "symbolicator/text/intact_frame.h"
#include "symbolicator/text/shape_matcher.h"

namespace symship::symbolicator {

// The lines of a crash as its writer meant them, one frame to a line: those that were wrapped are
// joined again, and stacks that were joined or JSON-escaped are split. A chat's or a ticket's
// fences are taken off. Other lines stay as they are.
class CrashLog {
 public:
  // Valid until next() passes it.
  class Line {
   public:
    std::string_view text() const { return is_mended_ ? mended_ : raw_; }
    // Without what terminals and web pages add: colour codes, no-break spaces and spaces at the
    // end.
    std::string_view plain() const { return trim_end(has_copy_ ? mended_ : raw_); }
    // The line or lines in the file. Empty for all but the first piece of a line that was split.
    std::string_view saved() const { return is_mended_ ? saved_ : raw_; }
    bool is_piece() const { return is_piece_; }
    const std::optional<IntactFrame>& intact_frame() const { return intact_frame_; }
    uint64_t number_in_file() const { return number_in_file_; }

   private:
    friend CrashLog;

    std::string_view raw_;
    std::string mended_;
    std::string saved_;
    std::optional<IntactFrame> intact_frame_;
    uint64_t number_in_file_ = 0;
    bool has_copy_ = false;
    bool is_mended_ = false;
    bool is_piece_ = false;
    bool shows_saved_ = true;
  };

  CrashLog(LineReader& reader, std::vector<LineShape> shapes);
  CrashLog(const CrashLog&) = delete;

  const std::string& name() const { return reader_.name(); }
  bool is_live() const { return reader_.is_live(); }

  // These work as LineReader's do. Null stands for no line.
  bool next();
  const Line& line() const { return lines_.front(); }
  uint64_t number() const { return number_; }
  const Line* peek(size_t distance);
  const Line* wait_for(size_t distance);

  // What to print for the current line if it stays as it is. It may hold line ends.
  std::string_view shown();

 private:
  std::optional<std::string_view> file_line(uint64_t number);
  void add_to_text(std::string_view raw);
  bool read_on();
  Line& add_as_it_is(std::string_view raw);
  void read_lines(std::string_view first);

  LineReader& reader_;
  ShapeMatcher matcher_;
  std::deque<Line> lines_;
  uint64_t number_ = 0;
  std::string shown_;

  uint64_t next_in_file_ = 1;  // the first line of the file that `lines_` lacks
  // Of the matcher's text.
  uint64_t lines_in_text_ = 0;
  size_t first_escape_ = 0;
  bool ends_in_backslash_ = false;
  bool follows_backslash_ = false;
};

// The same as Line::plain(), but with the spaces at the end.
void append_plain(std::string_view line, std::string& text);

}  // namespace symship::symbolicator
