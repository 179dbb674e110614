#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <future>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/path.h"
#include "core/base/text_decoder.h"

namespace symship::inline base {

// Reads text line by line as it arrives, so it can follow a log that is still being written. Lines
// come decoded (see TextDecoder), and without their LF, CRLF or CR.
class LineReader {
 public:
  static constexpr size_t kMaxLineSize = size_t{64} << 20;
  static constexpr size_t kMaxLookahead = 4096;
  // How long peek() may hold up one line of a pipe in all.
  static constexpr std::chrono::milliseconds kPatience{200};

  // Reads standard input if there is no path. `before_wait` is the time to flush output.
  LineReader(const std::optional<Path>& path, std::function<void()> before_wait);
  // Reads text that is at hand already.
  LineReader(std::string name, Blob text);
  LineReader(const LineReader&) = delete;
  ~LineReader();

  const std::string& name() const { return name_; }
  // False for a file or text at hand, where peek() never waits.
  bool is_live() const { return !is_regular_file_ && !unread_text_; }

  // For a file or pipe that may turn out to be no text; call these before any of those below. The
  // first returns the bytes so far, having read on while `needs_more` of them. They are not lost.
  std::string_view read_start(const std::function<bool(std::string_view)>& needs_more);
  // Hands over all the bytes, in place of lines.
  void read_all(const ByteSink& sink);

  // Moves to the next line, waiting for it if need be. False at the end.
  bool next();
  // The current line, and its number from 1.
  std::string_view line() const { return lines_.front().text; }
  uint64_t number() const { return number_; }
  // The line `distance` after the current one, valid until next() passes it. Empty past the end,
  // past kMaxLookahead, or if a pipe does not bring it in time.
  std::optional<std::string_view> peek(size_t distance);
  // The same at any distance, however long it takes. The caller must limit what is held.
  std::optional<std::string_view> wait_for(size_t distance);

 private:
  using Duration = std::chrono::steady_clock::duration;

  struct Line {
    std::string text;
    Duration waited_before;  // waited_ when it came
  };

  // False if nothing came within `limit`.
  bool read_more(std::optional<Duration> limit);
  void add_chunk(std::string_view chunk);
  void add_text(std::string_view chunk);

  std::string name_;
  std::function<void()> before_wait_;
  std::optional<Blob> unread_text_;
  std::string unread_start_;
  bool is_start_all_ = false;
  int descriptor_ = 0;
  bool is_regular_file_ = false;
  bool at_end_ = false;
  uint64_t number_ = 0;
  size_t returns_ = 0;  // how many CRs the input so far ends with
  Duration waited_{};
  TextDecoder decoder_;
  std::string partial_line_;
  std::deque<Line> lines_;
  std::future<std::string> pending_read_;
};

}  // namespace symship::inline base
