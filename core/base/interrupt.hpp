#pragma once

// Lets a workload whose kernels wait for each other stop them before the process ends.
namespace memstrata {

// A workload whose kernels must be stopped owns an Interruptible. A process has one at a time.
class Interruptible {
 public:
  Interruptible();
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;
  ~Interruptible();

  // Lives while the kernels run. After a request to stop, its destructor never returns, since the
  // process is about to end.
  class Running {
   public:
    Running();
    Running(const Running&) = delete;
    Running& operator=(const Running&) = delete;
    ~Running();
  };

  static bool requested();

  // The thread that ends the process calls this. It asks the kernels to stop, and waits a few
  // seconds for them. Returns false if no workload is interruptible.
  static bool request();
};

}  // namespace memstrata
