#include "core/base/interrupt.hpp"

#include <atomic>
#include <thread>

#include "core/base/stopwatch.hpp"

namespace memstrata {
namespace {

std::atomic<bool> exists = false;
std::atomic<bool> running = false;
std::atomic<bool> asked = false;

}  // namespace

Interruptible::Interruptible() { exists = true; }
Interruptible::~Interruptible() { exists = false; }

Interruptible::Running::Running() { running = true; }

Interruptible::Running::~Running() {
  running = false;
  // Otherwise the next case would start while the results are being saved.
  if (asked) std::this_thread::sleep_for(std::chrono::seconds(30));
}

bool Interruptible::requested() { return asked; }

bool Interruptible::request() {
  asked = true;
  const Stopwatch waiting;
  while (running && waiting.seconds() < 5)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return exists;
}

}  // namespace memstrata
