#include "bench/run/thread_binding.hpp"

#include <gtest/gtest.h>

namespace memstrata {
namespace {

const Environment spread_threads = {{"OMP_PROC_BIND", "spread"}, {"OMP_PLACES", "threads"}};
const Environment unbound_threads = {{"OMP_PROC_BIND", "false"}};

Environment binding_on_cpu(const Environment& given) { return binding_variables(given, {}, false); }

TEST(ThreadBinding, IsTheUsersIfThereIsOne) {
  EXPECT_EQ(binding_on_cpu({}), spread_threads);
  EXPECT_EQ(binding_on_cpu({{"OMP_PROC_BIND", ""}}), spread_threads);
  EXPECT_EQ(binding_on_cpu({{"OMP_PROC_BIND", "close"}}), Environment());
  EXPECT_EQ(binding_on_cpu({{"KMP_AFFINITY", "compact"}}), Environment());
  EXPECT_FALSE(binding_on_cpu({{"OMP_PLACES", "cores"}}).contains("OMP_PLACES"));
  EXPECT_FALSE(binding_on_cpu({{"GOMP_CPU_AFFINITY", "0-3"}}).contains("OMP_PLACES"));
}

TEST(ThreadBinding, IsLeftToTheLauncherIfRanksShareAHost) {
  const auto open_mpi = [](const char* on_host) {
    return binding_on_cpu({{"OMPI_COMM_WORLD_SIZE", "8"}, {"OMPI_COMM_WORLD_LOCAL_SIZE", on_host}});
  };
  EXPECT_EQ(open_mpi("1"), spread_threads);
  EXPECT_EQ(open_mpi("4"), unbound_threads);
  EXPECT_EQ(binding_on_cpu({{"SLURM_STEP_NUM_TASKS", "2"}, {"SLURM_STEP_TASKS_PER_NODE", "1(x2)"}}),
            spread_threads);
  EXPECT_EQ(binding_on_cpu({{"PMIX_RANK", "0"}}), unbound_threads);
}

TEST(ThreadBinding, DoesNotPutTheProcessesOfSeveralGpusOnOneCore) {
  EXPECT_EQ(binding_variables({}, {"bench"}, true), spread_threads);
  EXPECT_EQ(binding_variables({}, {"bench", "--device=1"}, true), unbound_threads);
  EXPECT_EQ(binding_variables({{"CUDA_VISIBLE_DEVICES", "1"}}, {}, true), unbound_threads);
  EXPECT_EQ(binding_on_cpu({{"CUDA_VISIBLE_DEVICES", "1"}}), spread_threads);
}

TEST(ThreadBinding, AppliesToASlurmJobWithSeveralGpus) {
  const auto in_job = [](const char* gpus) {
    return binding_variables({{"SLURM_JOB_ID", "7"}, {"CUDA_VISIBLE_DEVICES", gpus}}, {}, true);
  };
  EXPECT_EQ(in_job("0,1,2,3"), spread_threads);
  EXPECT_EQ(in_job("2"), unbound_threads);
  EXPECT_EQ(binding_variables({{"CUDA_VISIBLE_DEVICES", "0,1"}}, {}, true), unbound_threads);
}

}  // namespace
}  // namespace memstrata
