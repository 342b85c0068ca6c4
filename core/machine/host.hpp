#pragma once

#include <sys/types.h>

#include <memory>
#include <thread>
#include <vector>

#include "core/machine/machine.hpp"

namespace memstrata {

// Those CPUs with their caches, and the memory that this job may use.
Device describe_host(const std::string& cpus);

// Returns how many NVIDIA GPUs the host has, whatever CUDA_VISIBLE_DEVICES or a cgroup hides.
std::optional<int> count_host_gpus();

// The CPUs that any thread of this process may run on, such as "0-15".
std::string describe_binding();

// Lets the calling thread, and the threads that it starts later, run on those CPUs.
void bind_thread_to(const std::string& cpus);

// Lets the thread run on all of those but the main thread's, unless that leaves none. It would
// inherit the main thread's one CPU where OpenMP has bound that.
void unbind_thread(std::thread::native_handle_type thread);

// The same for every thread that still has the main thread's CPUs, but for that one and `workers`.
void unbind_helpers(const std::vector<pid_t>& workers);

// While the token lives, the calling thread runs on that CPU alone. Null if it cannot. The same
// thread must release it.
[[nodiscard]] std::shared_ptr<void> bind_to_cpu(int cpu);

// While the token lives, pages that this thread touches or pins come from that NUMA node if they
// can. A policy that the user has set, as with numactl, stays.
[[nodiscard]] std::shared_ptr<void> prefer_numa_node(std::optional<int> node);

// Where the page lies, if the system tells.
std::optional<int> numa_node_of(const void* address);

}  // namespace memstrata
