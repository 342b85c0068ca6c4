#pragma once

// Stands in for core/kokkos/target.hpp. The kernels take their GPU form, and their teams run on the
// CPU with a GPU's limits. It shows what they index and compute, and nothing of their speed.

#include <Kokkos_Core.hpp>

#include <pthread.h>
#include <semaphore.h>

#include <cstddef>
#include <deque>
#include <functional>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace memstrata::emulated {

// Runs the threads of a team. They are kept from one kernel to the next, since under
// AddressSanitizer it takes far longer to start a thread than to run a kernel. POSIX's semaphores
// and barriers sleep at once, where those of C++ would spin among hundreds of threads.
class ThreadPool {
 public:
  // It is never destroyed, so its threads sleep until the program ends.
  static ThreadPool& instance() {
    static auto* const pool = new ThreadPool;
    return *pool;
  }

  // Calls `job` with 0 to count - 1, each on a thread of its own, and waits for all calls.
  void run(std::size_t count, const std::function<void(int)>& job) {
    while (starts_.size() < count) add_thread();
    job_ = &job;
    for (std::size_t n = 0; n < count; ++n) sem_post(&starts_[n]);
    for (std::size_t n = 0; n < count; ++n) wait_for(finished_);
  }

 private:
  ThreadPool() { sem_init(&finished_, 0, 0); }

  static void wait_for(sem_t& semaphore) {
    while (sem_wait(&semaphore) != 0) continue;
  }

  void add_thread() {
    const auto number = static_cast<int>(starts_.size());
    sem_t& start = starts_.emplace_back();
    sem_init(&start, 0, 0);
    std::thread([this, &start, number] {
      for (;;) {
        wait_for(start);
        (*job_)(number);
        sem_post(&finished_);
      }
    }).detach();
  }

  std::deque<sem_t> starts_;
  sem_t finished_;
  const std::function<void(int)>* job_ = nullptr;
};

// The team's threads all get the same block, which has exactly the size asked for.
struct Scratch {
  std::vector<std::byte>* memory;

  void* get_shmem_aligned(std::size_t bytes, std::size_t alignment) const {
    if (bytes + alignment > memory->size()) throw std::length_error("the scratch is too small");
    return memory->data() + alignment;
  }
};

struct Team {
  int number, teams, thread, threads;
  Scratch scratch;
  pthread_barrier_t* barrier;

  int league_rank() const { return number; }
  int league_size() const { return teams; }
  int team_rank() const { return thread; }
  int team_size() const { return threads; }
  const Scratch& team_scratch(int /*level*/) const { return scratch; }
  void team_barrier() const {
    if (barrier == nullptr) throw std::logic_error("a team without scratch has no barrier");
    pthread_barrier_wait(barrier);
  }
};

template <unsigned MostThreads>
class Teams {
 public:
  using member_type = Team;

  Teams(int teams, int threads, int lanes = 1) : teams_(teams), threads_(threads) {
    if (threads < 1 || threads * lanes > static_cast<int>(MostThreads)) {
      throw std::length_error("the team's size is beyond its bound");
    }
  }

  // Of 48 KiB, Kokkos keeps eight bytes a thread.
  static int scratch_size_max(int /*level*/) { return 48 * 1024 - 8 * 1027; }

  template <class PerTeam>
  void set_scratch_size(int /*level*/, const PerTeam& size) {
    scratch_bytes_ = static_cast<std::size_t>(size.value);
    if (scratch_bytes_ + 8 * (threads_ + 3) > 48 * 1024)
      throw std::length_error("too much scratch");
  }

  // Only threads that share scratch can wait for each other, so the others run in turn.
  template <class Kernel>
  void run(const Kernel& kernel) const {
    if (scratch_bytes_ == 0) {
      for (int n = 0; n < teams_; ++n) {
        for (int t = 0; t < threads_; ++t) kernel(Team{n, teams_, t, threads_});
      }
      return;
    }
    // All ones are NaN.
    std::vector memories(teams_, std::vector(scratch_bytes_, std::byte{0xff}));
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, nullptr, threads_);
    ThreadPool::instance().run(threads_, [&](int t) {
      for (int n = 0; n < teams_; ++n) {
        kernel(Team{n, teams_, t, threads_, {&memories[n]}, &barrier});
      }
    });
    pthread_barrier_destroy(&barrier);
  }

 private:
  int teams_;
  int threads_;
  std::size_t scratch_bytes_ = 0;
};

template <class Index>
struct Lanes {
  Index count;
};

struct OneLane {};

}  // namespace memstrata::emulated

namespace memstrata {
inline namespace MEMSTRATA_FORM {

using Exec = Kokkos::DefaultHostExecutionSpace;
using Memory = Kokkos::HostSpace;
using ManagedMemory = Memory;
using PinnedMemory = Memory;
inline constexpr bool on_gpu = true;

template <unsigned Threads, unsigned Resident = 0>
using BoundedTeams = emulated::Teams<Threads>;

}  // namespace MEMSTRATA_FORM
}  // namespace memstrata

// The part of Kokkos' interface to teams that the kernels use.
namespace Kokkos {

template <unsigned Bound, class Kernel>
void parallel_for(const std::string& /*label*/, const memstrata::emulated::Teams<Bound>& teams,
                  const Kernel& kernel) {
  teams.run(kernel);
}

template <unsigned Bound, class Kernel, class Result>
void parallel_reduce(const std::string& /*label*/, const memstrata::emulated::Teams<Bound>& teams,
                     const Kernel& kernel, const Result& result) {
  result() = 0;
  teams.run([&](const memstrata::emulated::Team& team) { kernel(team, result()); });
}

template <class Index>
memstrata::emulated::Lanes<Index> ThreadVectorRange(const memstrata::emulated::Team& /*team*/,
                                                    Index count) {
  return {count};
}

template <class Index, class Visit>
void parallel_for(const memstrata::emulated::Lanes<Index>& lanes, const Visit& visit) {
  for (Index lane = 0; lane < lanes.count; ++lane) visit(lane);
}

template <class Index, class Term, class Sum>
void parallel_reduce(const memstrata::emulated::Lanes<Index>& lanes, const Term& term, Sum& sum) {
  sum = Sum(0);
  for (Index lane = 0; lane < lanes.count; ++lane) term(lane, sum);
}

inline memstrata::emulated::OneLane PerThread(const memstrata::emulated::Team& /*team*/) {
  return {};
}

template <class Function>
void single(const memstrata::emulated::OneLane& /*lane*/, const Function& function) {
  function();
}

}  // namespace Kokkos
