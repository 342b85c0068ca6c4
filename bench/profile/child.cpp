#include "bench/profile/child.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <functional>

#include "core/base/log.hpp"
#include "core/base/stopwatch.hpp"
#include "core/base/text.hpp"

namespace memstrata::profile {
namespace {

CannotStart cannot_start(const std::string& name, int error) {
  return {fmt::format("cannot start {}: {}", name, std::strerror(error)),
          error == ENOENT ? 127 : 126};
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// Starts a program that does not outlive this process. `prepare` runs in the child.
pid_t start(Command command, const Environment& environment, const std::function<void()>& prepare) {
  std::vector<std::string> variables;
  for (const auto& [name, value] : environment) {
    variables.push_back(fmt::format("{}={}", name, value));
  }
  std::array<int, 2> failure{};
  const pid_t child = pipe2(failure.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) throw cannot_start(command.front(), errno);
  int error = 0;
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prepare();
    execvpe(command.front().c_str(), pointers_to(command).data(), pointers_to(variables).data());
    error = errno;
    _exit(write(failure[1], &error, sizeof error) > 0 ? 126 : 127);
  }
  close(failure[1]);
  const bool failed = read(failure[0], &error, sizeof error) > 0;
  close(failure[0]);
  if (!failed) return child;
  waitpid(child, nullptr, 0);
  throw cannot_start(command.front(), error);
}

Ending ending_of(int status, double seconds) {
  if (WIFSIGNALED(status)) return {.signal = WTERMSIG(status), .seconds = seconds};
  return {.exit_code = WEXITSTATUS(status), .seconds = seconds};
}

void accept_fatal_signal(int signal) {
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
}

constexpr std::array passed_signals = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

// A terminal, mpirun and Slurm signal a whole group of processes, so the program gets those signals
// by itself. Many programs abort on a second one. A signal does not say to whom it was sent, so an
// idle process joins the group, and shows by its death that the group got it.
class Witness {
 public:
  Witness() { renew(); }
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;
  ~Witness() {
    if (process_ > 0 && kill(process_, SIGKILL) == 0) waitpid(process_, nullptr, 0);
  }

  bool also_got(int signal) {
    for (int millisecond = 0; process_ > 0 && millisecond < 100; ++millisecond) {
      int status = 0;
      if (waitpid(process_, &status, WNOHANG) == process_) {
        renew();
        return ending_of(status, 0).signal == signal;
      }
      usleep(1000);
    }
    return false;
  }

 private:
  void renew() {
    try {
      process_ = start({"/bin/sleep", "999999999"}, {}, [] {
        for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) close(stream);
        for (const int signal : passed_signals) accept_fatal_signal(signal);
      });
    } catch (const CannotStart&) {
      process_ = 0;  // Every signal is then passed on.
    }
  }

  pid_t process_ = 0;
};

std::string take_contents(int file) {
  std::string text(std::max<off_t>(lseek(file, 0, SEEK_END), 0), '\0');
  text.resize(std::max<ssize_t>(pread(file, text.data(), text.size(), 0), 0));
  close(file);
  return text;
}

}  // namespace

std::string Ending::describe() const {
  return signal == 0 ? fmt::format("exited with code {}", exit_code)
                     : fmt::format("was killed by signal {} ({})", signal, strsignal(signal));
}

std::filesystem::path find_program(const std::string& name) {
  const char* const path = std::getenv("PATH");
  std::vector<std::string> folders = {""};
  if (name.find('/') == std::string::npos) folders = split(path != nullptr ? path : "/bin", ':');
  int error = ENOENT;
  for (const std::string& folder : folders) {
    std::filesystem::path file = std::filesystem::path(folder) / name;
    std::error_code unreadable;
    if (name.empty() || !std::filesystem::exists(file, unreadable)) continue;
    if (std::filesystem::is_regular_file(file, unreadable) && access(file.c_str(), X_OK) == 0) {
      return file;
    }
    error = std::filesystem::is_directory(file, unreadable) ? EISDIR : EACCES;
  }
  throw cannot_start(name, error);
}

Ending run_in_foreground(const Command& command, const Environment& environment) {
  sigset_t awaited;
  sigset_t inherited;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGCHLD);
  for (const int signal : passed_signals) sigaddset(&awaited, signal);
  sigprocmask(SIG_BLOCK, &awaited, &inherited);
  const auto on_child = std::signal(SIGCHLD, SIG_DFL);

  Witness witness;
  const Stopwatch clock;
  const pid_t child = start(command, environment, [&] {
    std::signal(SIGCHLD, on_child);
    sigprocmask(SIG_SETMASK, &inherited, nullptr);
  });
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t sent{};
    const int signal = sigwaitinfo(&awaited, &sent);
    if (signal <= 0 || signal == SIGCHLD) continue;
    const bool got_it = witness.also_got(signal) && getpgid(child) == getpgrp();
    if (!got_it && sent.si_pid != child) kill(child, signal);
  }
  return ending_of(status, clock.seconds());
}

Captured run_captured(const Command& command, const Environment& environment, bool on_all_cpus) {
  const int output = memfd_create("output", MFD_CLOEXEC);
  const int errors = memfd_create("errors", MFD_CLOEXEC);
  const auto on_child = std::signal(SIGCHLD, SIG_DFL);
  const Stopwatch clock;
  const pid_t child = start(command, environment, [&] {
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    if (!on_all_cpus) return;
    std::array<cpu_set_t, 8> every_cpu{};
    std::memset(every_cpu.data(), 0xff, sizeof every_cpu);
    sched_setaffinity(0, sizeof every_cpu, every_cpu.data());
  });
  int status = 0;
  waitpid(child, &status, 0);
  std::signal(SIGCHLD, on_child);
  return {ending_of(status, clock.seconds()), take_contents(output), take_contents(errors)};
}

void die_by(int signal) {
  prctl(PR_SET_DUMPABLE, 0);  // A core handler behind a pipe ignores the limit on core files.
  accept_fatal_signal(signal);
  raise(signal);
  _exit(exit_code::signal_base + signal);
}

}  // namespace memstrata::profile
