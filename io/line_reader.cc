#include "io/line_reader.h"

#include <llvm/Support/Error.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Process.h>

#include <thread>
#include <utility>

#include "base/bytes.h"
#include "base/error.h"
#include "base/text.h"

namespace symship {
namespace {

namespace fs = llvm::sys::fs;

// Empty at the end of the input.
std::string read_chunk(int descriptor, const std::string& name) {
  std::string chunk(64 << 10, '\0');
  llvm::Expected<size_t> size =
      fs::readNativeFile(fs::convertFDToNativeFile(descriptor), {chunk.data(), chunk.size()});
  if (!size) fail("{}: {}", name, llvm::toString(size.takeError()));
  chunk.resize(*size);
  return chunk;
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

LineReader::~LineReader() {
  if (descriptor_ != 0 && !pending_read_.valid()) {
    (void)llvm::sys::Process::SafelyCloseFileDescriptor(descriptor_);
  }
}

bool LineReader::next() {
  if (number_ != 0 && !lines_.empty()) lines_.pop_front();
  while (lines_.empty() && !at_end_) read_more(std::nullopt);
  if (lines_.empty()) return false;
  if (++number_ == 1) {
    std::string& text = lines_.front().text;
    if (is_utf16(text)) fail("{}: is UTF-16 text; save it as UTF-8", name_);
    if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  }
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

bool LineReader::read_more(std::optional<Duration> limit) {
  if (is_regular_file_) {
    add_chunk(read_chunk(descriptor_, name_));
    return true;
  }
  if (limit && *limit <= Duration::zero()) return false;
  before_wait_();
  if (!pending_read_.valid()) {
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
  if (at_end_ && !partial_line_.empty()) chunk = "\n";
  while (!chunk.empty()) {
    const size_t size_before = chunk.size();
    const std::string_view part = take_line(chunk);
    partial_line_ += part;
    if (partial_line_.size() > kMaxLineSize) {
      fail("{}: line {} is longer than the limit of {} MiB", name_, number_ + lines_.size() + 1,
           kMaxLineSize >> 20);
    }
    if (part.size() == size_before) break;
    // Old versions of adb end a line with two.
    while (partial_line_.ends_with('\r')) partial_line_.pop_back();
    lines_.push_back({std::exchange(partial_line_, {}), waited_});
  }
}

}  // namespace symship
