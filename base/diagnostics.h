#pragma once

#include <string>

namespace symship {

// Receives problems that do not stop the run. Each message starts with the file it is about.
// Implementations are safe to call from any thread.
class Diagnostics {
 public:
  virtual ~Diagnostics() = default;

  // The result is poorer than the user may expect.
  virtual void warning(const std::string& message) = 0;
  // An input or a destination failed; the run ends with exit code 1.
  virtual void error(const std::string& message) = 0;
};

}  // namespace symship
