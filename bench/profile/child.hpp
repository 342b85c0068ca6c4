#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/base/job.hpp"

// Starts other programs: the one that is profiled, and bench.
namespace memstrata::profile {

using Command = std::vector<std::string>;

// How a program ended.
struct Ending {
  int exit_code = 0;
  int signal = 0;  // If this is not 0, that signal killed it.
  double seconds = 0;

  bool succeeded() const { return exit_code == 0 && signal == 0; }
  std::string describe() const;  // "exited with code 3", "was killed by signal 9 (Killed)"
};

// A program could not be started. The exit code is a shell's: 127 if it was not found, or else 126.
struct CannotStart {
  std::string message;
  int exit_code;
};

// Returns the file that a shell would run for this name. Throws CannotStart.
std::filesystem::path find_program(const std::string& name);

// Runs a program on this process's streams, and passes on the signals that only this process gets.
// Those signals stay blocked afterwards, so that they cannot end this process before it has written
// the profile. Throws CannotStart.
Ending run_in_foreground(const Command& command, const Environment& environment);

struct Captured {
  Ending ending;
  std::string output, errors;
};

// Runs a program without input. With `on_all_cpus`, it may use every CPU that the job's cgroup
// allows, whatever this process is bound to. Throws CannotStart.
Captured run_captured(const Command& command, const Environment& environment, bool on_all_cpus);

// Ends this process by the signal, as if it had been killed, but without a core file.
[[noreturn]] void die_by(int signal);

}  // namespace memstrata::profile
