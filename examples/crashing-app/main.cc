// A program that crashes inside an inlined call, and prints its stack as a crash reporter would.

#include <execinfo.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace game {

struct Player {
  int health = 100;

  void take_damage(int amount) { health -= amount; }
};

Player* target = nullptr;

void attack(int strength) {
  target->take_damage(2 * strength);
}

[[gnu::noinline]] void play_turn(int turn) {
  attack(turn + 3);
}

}  // namespace game

void print_stack(int signal) {
  constexpr int kHandlerFrames = 2;
  std::array<void*, 32> frames{};
  const int count = backtrace(frames.data(), frames.size());
  backtrace_symbols_fd(frames.data() + kHandlerFrames, count - kHandlerFrames, STDOUT_FILENO);
  _exit(128 + signal);
}

int main(int argc, char** /*argv*/) {
  std::signal(SIGSEGV, print_stack);
  game::play_turn(argc);
  return 0;
}
