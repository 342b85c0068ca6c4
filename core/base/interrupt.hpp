#pragma once

// Lets a workload whose kernels wait for each other stop them before the process ends.
namespace memstrata {

// Such a workload owns one. A process has one at a time.
class Interruptible {
 public:
  Interruptible();
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;
  ~Interruptible();

  // Marks the time in which kernels run. After a request, the thread stays in the destructor.
  class Running {
   public:
    Running();
    Running(const Running&) = delete;
    Running& operator=(const Running&) = delete;
    ~Running();
  };

  static bool requested();

  // For the thread that ends the process. Asks for the kernels to stop, and gives them a few
  // seconds. False if no such workload exists.
  static bool request();
};

}  // namespace memstrata
