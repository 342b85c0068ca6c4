#pragma once

#include <functional>
#include <string>
#include <vector>

namespace memstrata {

// What a program says on standard error, under its name.
struct Voice {
  const char* program;

  // Returns the code.
  int complain(const std::string& message, int code) const;
  void warn(const std::vector<std::string>& warnings) const;

  // That of the step, or the one for what it throws, which is told.
  int exit_code_of(const std::function<int()>& step) const;
};

}  // namespace memstrata
