#include "core/machine/host.hpp"

#include <gtest/gtest.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <future>

namespace memstrata {
namespace {

// A thread that waits, with the CPUs of the one that made it.
class Idler {
 public:
  Idler()
      : thread_([this, end = stop_.get_future()] {
          id_.set_value(static_cast<pid_t>(syscall(SYS_gettid)));
          end.wait();
        }) {}
  ~Idler() { stop_.set_value(); }

  pid_t id() { return id_.get_future().get(); }
  pthread_t handle() { return thread_.native_handle(); }

  bool may_run_on(int cpu) {
    cpu_set_t cpus;
    EXPECT_EQ(pthread_getaffinity_np(handle(), sizeof(cpus), &cpus), 0);
    return CPU_ISSET(cpu, &cpus);
  }

 private:
  std::promise<pid_t> id_;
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

TEST(Host, ALibrarysThreadsLeaveItAndWorkersStay) {
  Idler elsewhere;
  const int cpu = sched_getcpu();
  const std::string all = describe_binding();
  if (all == std::to_string(cpu)) GTEST_SKIP() << "this process has one CPU";
  const auto bound = bind_to_cpu(cpu);
  ASSERT_TRUE(bound);
  Idler helper;
  Idler worker;

  unbind_helpers({worker.id()});
  EXPECT_FALSE(helper.may_run_on(cpu));
  EXPECT_TRUE(worker.may_run_on(cpu));
  EXPECT_TRUE(elsewhere.may_run_on(cpu));
  EXPECT_TRUE(Idler().may_run_on(cpu)) << "the main thread has moved";
}

}  // namespace
}  // namespace memstrata
