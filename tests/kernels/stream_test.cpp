#include <gtest/gtest.h>

#include "kernels/stream/workload.hpp"
#include "tests/kernels/harness.hpp"
#include "tests/support/machines.hpp"

namespace memstrata::stream {
namespace {

enum class Fault { none, idle, one_wrong_index };

template <class T, Op op>
void faulty_pass(const Arrays<T>& arrays, Fault fault) {
  if (fault == Fault::idle) return;
  const Element<T, op> element(arrays);
  double sum = 0;
  Kokkos::parallel_reduce(
      "faulty", Range(0, element.count),
      KOKKOS_LAMBDA(Index i, double& partial) {
        const T value = element.at(fault == Fault::one_wrong_index && i == 7 ? 8 : i);
        partial += value;
        if (!is_sum<op>) element.c[i] = value;
      },
      sum);
  arrays.sum() = sum;
}

bool passes_with(Fault fault, const Parameters& stream) {
  return testing::passes(make_for_operation(
      stream, [fault]<class T, Op op>(T /*scalar*/, std::integral_constant<Op, op>) {
        return Kernel<T>{[fault](const Arrays<T>& arrays) { faulty_pass<T, op>(arrays, fault); }};
      }));
}

TEST(Stream, TheCheckCatchesEveryFault) {
  for (const Operation& operation : operations) {
    for (const int S : {1, 2}) {
      const Parameters stream{operation, S, 10'000, 1};
      EXPECT_TRUE(passes_with(Fault::none, stream)) << operation.name;
      EXPECT_FALSE(passes_with(Fault::idle, stream)) << operation.name;
      EXPECT_FALSE(passes_with(Fault::one_wrong_index, stream)) << operation.name;
    }
  }
}

TEST(Stream, StoresThatBypassTheCacheAreRight) {
  Machine machine = testing::this_machine();
  machine.device.caches = {{1, kib}};
  for (const Operation& operation : operations) {
    for (const int S : {1, 2}) {
      const Parameters stream{operation, S, 10'001, 1};
      ASSERT_TRUE(make_plan(stream, machine).bypasses_cache);
      EXPECT_TRUE(testing::passes(MEMSTRATA_FORM::create_tuned(stream, machine))) << operation.name;
    }
  }
}

TEST(Stream, TheHostsFormIsRightOnAnyNumberOfWorkers) {
  for (const Operation& operation : operations) {
    for (const int workers : {0, 1, 2, 7}) {
      const Parameters stream{operation, 2, 70'001, 1, {.workers = workers}};
      EXPECT_TRUE(testing::passes(for_cpu::create_tuned(stream, testing::cpu_machine())))
          << operation.name << workers;
    }
  }
}

TEST(Stream, EveryKernelIsRightWithATailAndInTeams) {
  Machine machine = testing::this_machine();
  // So that even a short array gets teams.
  machine.threads = 1;
  machine.device.peak_bytes_per_second = 1e13;
  Machine in_ranges = machine;
  in_ranges.max_team_size = 1;
  for (const Operation& operation : operations) {
    for (const int S : {1, 2}) {
      for (const Index count : {1, 4099, 70'001}) {
        const Parameters stream{operation, S, count, 1};
        EXPECT_TRUE(testing::passes(MEMSTRATA_FORM::create_tuned(stream, machine)))
            << operation.name << count;
        EXPECT_TRUE(testing::passes(MEMSTRATA_FORM::create_tuned(stream, in_ranges)))
            << operation.name << count;
        EXPECT_TRUE(testing::passes(MEMSTRATA_FORM::create_plain(stream, machine)))
            << operation.name << count;
      }
    }
  }
}

// Returns the team size of each operation on large arrays.
std::vector<int> team_sizes(std::optional<double> clock_hz, std::optional<double> peak) {
  Machine machine = testing::gpu_machine();
  machine.device.clock_hz = clock_hz;
  machine.device.peak_bytes_per_second = peak;
  std::vector<int> sizes;
  for (const Op op : {Op::write, Op::copy, Op::triad}) {
    sizes.push_back(make_plan({operations.at(static_cast<int>(op)), 2, gib}, machine).team_size);
  }
  return sizes;
}

TEST(Stream, TeamsFollowTheBytesThatTheMemoryMovesInAClock) {
  const std::vector<int> only_write = {256, 0, 0};
  EXPECT_EQ(team_sizes(1.98e9, 3352e9), only_write);  // This is an H100.
  EXPECT_EQ(team_sizes(1.98e9, 4814e9), only_write);  // This is an H200.
  EXPECT_EQ(team_sizes(1e9, 4814e9), std::vector({512, 256, 256}));
  EXPECT_EQ(team_sizes(2.5e9, 3000e9), std::vector({0, 0, 0}));
  EXPECT_EQ(team_sizes({}, {}), only_write);
}

}  // namespace
}  // namespace memstrata::stream
