#include "bench/signals.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <iostream>

#include "bench/cli/exit_code.hpp"

namespace memstrata {
namespace {

constexpr std::array watched = {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGABRT};

sem_t wake_up;
std::atomic<int> received{0};

extern "C" void note_signal(int signal) {
  int none = 0;
  received.compare_exchange_strong(none, signal);
  sem_post(&wake_up);
  // abort() kills the process when its handler returns, so this thread waits for the watcher.
  constexpr unsigned deadline_seconds = 20;
  if (signal == SIGABRT) sleep(deadline_seconds);
}

}  // namespace

SignalWatcher::SignalWatcher() {
  sem_init(&wake_up, 0, 0);
  thread_ = std::thread(&SignalWatcher::watch, this);
  for (const int signal : watched) {
    // Under nohup, a hang-up stays ignored.
    if (std::signal(signal, note_signal) == SIG_IGN && signal == SIGHUP)
      std::signal(signal, SIG_IGN);
  }
}

SignalWatcher::~SignalWatcher() {
  for (const int signal : watched) std::signal(signal, SIG_DFL);
  sem_post(&wake_up);
  thread_.join();
}

std::shared_ptr<void> SignalWatcher::handle(Handler handler) {
  const auto install = [this](Handler next) {
    const std::lock_guard lock(mutex_);
    handler_ = std::move(next);
  };
  install(std::move(handler));
  return {nullptr, [install](void*) { install({}); }};
}

void SignalWatcher::watch() {
  while (sem_wait(&wake_up) != 0) {
  }
  const int signal = received;
  if (signal == 0) return;
  // Saving must not hold the process for ever, as a reader that takes no more output could.
  constexpr unsigned deadline_seconds = 15;
  alarm(deadline_seconds);
  const std::lock_guard lock(mutex_);
  const int code = handler_ ? handler_(signal) : exit_code::signal_base + signal;
  std::cout.flush();
  std::_Exit(code);
}

}  // namespace memstrata
