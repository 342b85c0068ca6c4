#include "bench/voice.hpp"

#include <iostream>

#include "bench/cli/exit_code.hpp"
#include "bench/measure/limits.hpp"
#include "core/base/errors.hpp"
#include "core/base/text.hpp"

namespace memstrata {

int Voice::complain(const std::string& message, int code) const {
  std::cerr << program << ": " << printable(message) << '\n';
  return code;
}

void Voice::warn(const std::vector<std::string>& warnings) const {
  for (const std::string& warning : warnings) complain("warning: " + warning, 0);
}

int Voice::exit_code_of(const std::function<int()>& step) const {
  try {
    const int code = step();
    // That code has been explained already.
    if (!std::cout.flush() && code != exit_code::usage) {
      throw UsageError("cannot write to standard output");
    }
    return code;
  } catch (const UsageError& error) {
    return complain(error.what(), exit_code::usage);
  } catch (const std::exception& error) {
    const Problem exhausted = exhausted_resource(error);
    return complain(exhausted.value_or(error.what()),
                    exhausted ? exit_code::usage : exit_code::failed);
  }
}

}  // namespace memstrata
