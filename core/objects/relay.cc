#include "core/objects/relay.h"

#include <llvm/ADT/ScopeExit.h>

#include <condition_variable>
#include <exception>
#include <mutex>

#include "core/base/parallel.h"

namespace symship::inline objects {
namespace {

// Stops the producer. The helper throws the real error.
struct HelperFailed : std::exception {};

class Relay {
 public:
  explicit Relay(const ByteSink& sink) : sink_(sink) {}

  void add(Bytes part) {
    std::unique_lock lock(mutex_);
    if (!has_helper_) return sink_(part);
    changed_.wait(lock, [&] { return is_over_ || waiting_.size() < 2 * kBatchSize; });
    if (is_over_) throw HelperFailed();
    waiting_.insert(waiting_.end(), part.begin(), part.end());
    if (waiting_.size() >= kBatchSize) changed_.notify_all();
  }

  void help() {
    for (ByteVector taken; take(taken); taken.clear()) sink_(taken);
  }

  void end() {
    const std::lock_guard lock(mutex_);
    is_over_ = true;
    changed_.notify_all();
  }

 private:
  // Waking a thread for less would cost the producer more than it saves.
  static constexpr size_t kBatchSize = 1 << 20;

  bool take(ByteVector& taken) {
    std::unique_lock lock(mutex_);
    has_helper_ = true;
    changed_.wait(lock, [&] { return is_over_ || waiting_.size() >= kBatchSize; });
    taken.swap(waiting_);
    changed_.notify_all();
    return !taken.empty();
  }

  const ByteSink& sink_;
  std::mutex mutex_;
  std::condition_variable changed_;
  ByteVector waiting_;
  bool has_helper_ = false;
  bool is_over_ = false;
};

}  // namespace

void relay(const std::function<void(const ByteSink&)>& produce, const ByteSink& sink) {
  Relay link(sink);
  parallel_for(2, [&](size_t role) {
    const auto on_exit = llvm::make_scope_exit([&] { link.end(); });
    if (role == 1) return link.help();
    try {
      produce([&](Bytes part) { link.add(part); });
    } catch (const HelperFailed&) {
      return;
    }
  });
}

}  // namespace symship::inline objects
