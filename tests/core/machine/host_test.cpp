#include "core/machine/host.hpp"

#include <gtest/gtest.h>
#include <pthread.h>
#include <sched.h>

#include <future>

namespace memstrata {
namespace {

// A thread that waits, with the CPUs of the one that made it.
class Idler {
 public:
  Idler() : thread_([end = stop_.get_future()] { end.wait(); }) {}
  ~Idler() { stop_.set_value(); }

  pthread_t handle() { return thread_.native_handle(); }

  bool may_run_on(int cpu) {
    cpu_set_t cpus;
    EXPECT_EQ(pthread_getaffinity_np(handle(), sizeof(cpus), &cpus), 0);
    return CPU_ISSET(cpu, &cpus);
  }

 private:
  std::promise<void> stop_;
  std::jthread thread_;
};

TEST(Host, AHelperLeavesTheMainThreadsCpu) {
  const Idler elsewhere;  // stands for OpenMP's other threads
  const int cpu = sched_getcpu();
  if (describe_binding() == std::to_string(cpu)) GTEST_SKIP() << "this process has one CPU";
  const auto bound = bind_to_cpu(cpu);
  ASSERT_TRUE(bound);
  Idler helper;
  ASSERT_TRUE(helper.may_run_on(cpu));

  unbind_thread(helper.handle());
  EXPECT_FALSE(helper.may_run_on(cpu));
}

}  // namespace
}  // namespace memstrata
