#include "core/machine/host_memory.hpp"

#include <gtest/gtest.h>

#include "core/base/sizes.hpp"
#include "tests/support/scratch_folder.hpp"

namespace memstrata {

class HostMemoryTest : public ::testing::Test {
 protected:
  HostMemoryTest() {
    root.write("proc/meminfo", "MemTotal: 8192 kB\nMemFree: 1 kB\nMemAvailable: 4096 kB\n");
  }
  testing::ScratchFolder root;
};

TEST_F(HostMemoryTest, WithoutACgroupItIsTheMachines) {
  EXPECT_EQ(read_host_memory(root.path()).capacity, 8 * mib);
  EXPECT_EQ(read_host_memory(root.path()).available, 4 * mib);
}

TEST_F(HostMemoryTest, AParentGroupLimitsAndPageCacheIsFree) {
  root.write("proc/self/cgroup", "0::/job/step\n");
  root.write("sys/fs/cgroup/job/step/memory.max", "max\n");
  root.write("sys/fs/cgroup/job/memory.max", "1000\n");
  root.write("sys/fs/cgroup/job/memory.current", "700\n");
  root.write("sys/fs/cgroup/job/memory.stat", "anon 400\ninactive_file 200\nactive_file 100\n");
  EXPECT_EQ(read_host_memory(root.path()).capacity, 1000);
  EXPECT_EQ(read_host_memory(root.path()).available, 600);
}

TEST_F(HostMemoryTest, Version1Limits) {
  root.write("proc/self/cgroup", "5:cpu:/\n4:memory:/job\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  root.write("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "2000\n");
  root.write("sys/fs/cgroup/memory/job/memory.usage_in_bytes", "500\n");
  EXPECT_EQ(read_host_memory(root.path()).available, 1500);
}

TEST_F(HostMemoryTest, TheTightestLimitOfTheProcessCountsAndIsNamed) {
  root.write("proc/self/status", "VmSize: 1024 kB\nVmData: 512 kB\n");
  const auto with = [this](const std::string& data, const std::string& addresses) {
    root.write("proc/self/limits", "Max file size 1 1 bytes\nMax data size " + data +
                                       " unlimited bytes\nMax address space " + addresses +
                                       " unlimited bytes\n");
    return read_host_memory(root.path());
  };
  EXPECT_EQ(with("unlimited", "unlimited").limit_note, "");
  const HostMemory addresses = with("unlimited", "3145728");
  EXPECT_EQ(addresses.capacity, 3 * mib);
  EXPECT_EQ(addresses.available, 2 * mib);
  EXPECT_EQ(addresses.addressable, 2 * mib);
  EXPECT_EQ(addresses.limit_note, " (ulimit -v allows 3 MiB)");
  EXPECT_EQ(with("1048576", "3145728").available, 512 * kib);
  EXPECT_EQ(with("1048576", "3145728").limit_note, " (ulimit -d allows 1 MiB)");
}

TEST_F(HostMemoryTest, StrictOvercommitLimitsWhatIsFree) {
  root.write(
      "proc/meminfo",
      "MemTotal: 8192 kB\nMemAvailable: 4096 kB\nCommitLimit: 4096 kB\nCommitted_AS: 3072 kB\n");
  root.write("proc/sys/vm/overcommit_memory", "0\n");
  EXPECT_EQ(read_host_memory(root.path()).available, 4 * mib);
  root.write("proc/sys/vm/overcommit_memory", "2\n");
  EXPECT_EQ(read_host_memory(root.path()).available, mib);
}

TEST_F(HostMemoryTest, TheHugePagePolicyIsTheMarkedOne) {
  EXPECT_EQ(huge_page_policy(root.path()), "never");
  root.write("sys/kernel/mm/transparent_hugepage/enabled", "always [madvise] never\n");
  EXPECT_EQ(huge_page_policy(root.path()), "madvise");
  root.write("proc/self/status", "THP_enabled:\t0\n");
  EXPECT_EQ(huge_page_policy(root.path()), "never");
}

TEST_F(HostMemoryTest, AGpusNodeIsNotTheHosts) {
  root.write("proc/driver/nvidia/gpus/0009:01:00.0/numa_status", "Node: 1\nStatus: online\n");
  root.write("proc/driver/nvidia/gpus/0019:01:00.0/numa_status", "Node: -1\nStatus: disabled\n");
  root.write("sys/devices/system/node/node1/meminfo",
             "Node 1 MemTotal: 2048 kB\nNode 1 MemFree: 1000 kB\nNode 1 Inactive(file): 24 kB\n");
  // Memory without CPUs that is no GPU's, such as CXL's.
  root.write("sys/devices/system/node/node2/meminfo", "Node 2 MemTotal: 1024 kB\n");
  EXPECT_EQ(read_host_memory(root.path()).capacity, 6 * mib);
  EXPECT_EQ(read_host_memory(root.path()).available, 3 * mib);
}

}  // namespace memstrata
