#pragma once

#include <memory>

#include "core/machine/machine.hpp"

namespace memstrata {

// The CPUs, caches and memory that this job may use.
Device describe_host();

// The CPUs that any thread of this process may run on, such as "0-15".
std::string describe_binding();

// While the token lives, pages that this thread touches or pins come from that NUMA node if they
// can. A policy that the user has set, as with numactl, stays.
[[nodiscard]] std::shared_ptr<void> prefer_numa_node(std::optional<int> node);

// Where the page lies, if the system tells.
std::optional<int> numa_node_of(const void* address);

}  // namespace memstrata
