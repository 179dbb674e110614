#include "core/base/line_reader.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Process.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/base/host.h"
#include "core/base/text.h"

namespace symship::inline base {
namespace {

namespace fs = llvm::sys::fs;

constexpr size_t kChunkSize = 64 << 10;

// Empty at the end of the input.
std::string read_chunk(int descriptor, const std::string& name) {
  return with_context(name, [&] { return read_available(descriptor, kChunkSize); });
}

}  // namespace

LineReader::LineReader(const std::optional<Path>& path, std::function<void()> before_wait)
    : name_(path ? to_text(*path) : "standard input"), before_wait_(std::move(before_wait)) {
  if (path) {
    if (fs::is_directory(name_)) fail("{}: is a folder, not a file", name_);
    if (const std::error_code error = fs::openFileForRead(name_, descriptor_)) {
      fail("{}: {}", name_, error.message());
    }
  }
  fs::file_status status;
  is_regular_file_ = !fs::status(descriptor_, status) && fs::is_regular_file(status);
}

LineReader::LineReader(std::string name, Blob text)
    : name_(std::move(name)), unread_text_(std::move(text)) {}

LineReader::~LineReader() {
  if (descriptor_ != 0 && !pending_read_.valid()) {
    (void)llvm::sys::Process::SafelyCloseFileDescriptor(descriptor_);
  }
}

std::string_view LineReader::read_start(const std::function<bool(std::string_view)>& needs_more) {
  while (!is_start_all_ && needs_more(unread_start_)) {
    const std::string chunk = read_chunk(descriptor_, name_);
    unread_start_ += chunk;
    is_start_all_ = chunk.empty();
  }
  return unread_start_;
}

void LineReader::read_all(const ByteSink& sink) {
  for (std::string chunk = std::exchange(unread_start_, {}); !chunk.empty();) {
    sink(as_bytes(chunk));
    chunk = is_start_all_ ? "" : read_chunk(descriptor_, name_);
  }
}

bool LineReader::next() {
  if (number_ != 0 && !lines_.empty()) lines_.pop_front();
  while (lines_.empty() && !at_end_) read_more(std::nullopt);
  if (lines_.empty()) return false;
  ++number_;
  return true;
}

std::optional<std::string_view> LineReader::peek(size_t distance) {
  if (distance > kMaxLookahead) return std::nullopt;
  while (lines_.size() <= distance) {
    const Duration patience = kPatience - (waited_ - lines_.front().waited_before);
    if (at_end_ || !read_more(patience)) return std::nullopt;
  }
  return lines_[distance].text;
}

std::optional<std::string_view> LineReader::wait_for(size_t distance) {
  while (lines_.size() <= distance && !at_end_) read_more(std::nullopt);
  if (lines_.size() <= distance) return std::nullopt;
  return lines_[distance].text;
}

bool LineReader::read_more(std::optional<Duration> limit) {
  if (unread_text_) {
    const size_t size = std::min<size_t>(kChunkSize, unread_text_->size());
    add_chunk(as_text(unread_text_->bytes().first(size)));
    unread_text_->release(unread_text_->bytes().first(size));
    unread_text_ = unread_text_->slice(size, unread_text_->size() - size);
    return true;
  }
  if (!unread_start_.empty() || is_start_all_) {
    add_chunk(std::exchange(unread_start_, {}));
    return true;
  }
  if (is_regular_file_) {
    add_chunk(read_chunk(descriptor_, name_));
    return true;
  }
  if (limit && *limit <= Duration::zero()) return false;
  before_wait_();
  if (!pending_read_.valid()) {
    if (!limit) {
      add_chunk(read_chunk(descriptor_, name_));
      return true;
    }
    // No portable read has a time limit. The thread is detached, as it may never return.
    std::packaged_task<std::string(int, const std::string&)> task(read_chunk);
    pending_read_ = task.get_future();
    std::thread(std::move(task), descriptor_, name_).detach();
  }
  if (limit) {
    const auto start = std::chrono::steady_clock::now();
    const bool is_ready = pending_read_.wait_for(*limit) == std::future_status::ready;
    waited_ += std::chrono::steady_clock::now() - start;
    if (!is_ready) return false;
  }
  add_chunk(pending_read_.get());
  return true;
}

void LineReader::add_chunk(std::string_view chunk) {
  at_end_ = chunk.empty();
  add_text(decoder_.decode(chunk, at_end_));
  if (at_end_ && !partial_line_.empty()) add_text("\n");
}

void LineReader::add_text(std::string_view chunk) {
  const bool has_returns = chunk.find('\r') != std::string_view::npos;
  while (!chunk.empty()) {
    // A CR ends its line at once. Old versions of adb write CR CR LF, so only what follows a run
    // of them shows whether they were empty lines.
    if (returns_ != 0 && consume_prefix(chunk, "\r")) {
      ++returns_;
      continue;
    }
    if (const size_t returns = std::exchange(returns_, 0); returns != 0) {
      if (consume_prefix(chunk, "\n")) continue;
      lines_.resize(lines_.size() + returns - 1, {"", waited_});
    }
    const auto is_line_end = [](char c) { return c == '\n' || c == '\r'; };
    const size_t size = has_returns ? std::ranges::find_if(chunk, is_line_end) - chunk.begin()
                                    : std::min(chunk.find('\n'), chunk.size());
    partial_line_ += chunk.substr(0, size);
    if (partial_line_.size() > kMaxLineSize) {
      fail("{}: line {} is longer than the limit of {} MiB", name_, number_ + lines_.size() + 1,
           kMaxLineSize >> 20);
    }
    if (size == chunk.size()) break;
    returns_ = chunk[size] == '\r' ? 1 : 0;
    chunk.remove_prefix(size + 1);
    lines_.push_back({std::exchange(partial_line_, {}), waited_});
  }
}

}  // namespace symship::inline base
