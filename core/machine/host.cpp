#include "core/machine/host.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "core/machine/bitmap.hpp"
#include "core/machine/host_memory.hpp"
#include "core/machine/nvml.hpp"
#include "core/machine/topology.hpp"

namespace memstrata {
namespace {

hwloc_topology_t topology() { return Topology::own().get(); }

// Empty if the system does not tell.
Bitmap cpus_of(pid_t thread) {
  Bitmap cpus = new_bitmap();
  hwloc_get_proc_cpubind(topology(), thread, cpus.get(), HWLOC_CPUBIND_THREAD);
  return cpus;
}

// Likewise.
Bitmap cpus_beside_main_thread() {
  Bitmap all = new_bitmap();
  const Bitmap taken = cpus_of(getpid());
  hwloc_get_cpubind(topology(), all.get(), HWLOC_CPUBIND_PROCESS);
  if (hwloc_bitmap_isincluded(all.get(), taken.get()) == 0) {
    hwloc_bitmap_andnot(all.get(), all.get(), taken.get());
  }
  return all;
}

}  // namespace

std::shared_ptr<void> bind_to_cpu(int cpu) {
  Bitmap before = new_bitmap();
  const Bitmap only = new_bitmap();
  hwloc_bitmap_only(only.get(), cpu);
  if (hwloc_get_cpubind(topology(), before.get(), HWLOC_CPUBIND_THREAD) != 0) return nullptr;
  const std::shared_ptr<void> token(before.release(), [](hwloc_bitmap_t cpus) {
    hwloc_set_cpubind(topology(), cpus, HWLOC_CPUBIND_THREAD);
    hwloc_bitmap_free(cpus);
  });
  // On a topology from a file, hwloc succeeds and does nothing.
  const bool bound = hwloc_set_cpubind(topology(), only.get(), HWLOC_CPUBIND_THREAD) == 0;
  return bound && sched_getcpu() == cpu ? token : nullptr;
}

std::shared_ptr<void> prefer_numa_node(std::optional<int> node) {
  constexpr int flags = HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET;
  const auto nodes = new_bitmap();
  hwloc_membind_policy_t policy{};
  if (!node || hwloc_get_membind(topology(), nodes.get(), &policy, flags) != 0) return nullptr;
  if (policy != HWLOC_MEMBIND_DEFAULT && policy != HWLOC_MEMBIND_FIRSTTOUCH) return nullptr;
  hwloc_bitmap_only(nodes.get(), *node);
  if (hwloc_set_membind(topology(), nodes.get(), HWLOC_MEMBIND_BIND, flags) != 0) return nullptr;
  return {topology(), [](hwloc_topology_t all) {
            hwloc_set_membind(all, hwloc_topology_get_topology_nodeset(all), HWLOC_MEMBIND_DEFAULT,
                              flags);
          }};
}

std::optional<int> numa_node_of(const void* address) {
  const auto nodes = new_bitmap();
  const int status =
      hwloc_get_area_memlocation(topology(), address, 1, nodes.get(), HWLOC_MEMBIND_BYNODESET);
  if (status != 0 || hwloc_bitmap_iszero(nodes.get()) != 0) return {};
  return hwloc_bitmap_first(nodes.get());
}

std::string describe_binding() {
  const auto cpus = new_bitmap();
  if (hwloc_get_cpubind(topology(), cpus.get(), HWLOC_CPUBIND_PROCESS) != 0) {
    return "unknown";
  }
  std::string text(hwloc_bitmap_list_snprintf(nullptr, 0, cpus.get()), ' ');
  hwloc_bitmap_list_snprintf(text.data(), text.size() + 1, cpus.get());
  return text;
}

void bind_thread_to(const std::string& cpus) {
  const Bitmap allowed = new_bitmap();
  if (hwloc_bitmap_list_sscanf(allowed.get(), cpus.c_str()) != 0) return;
  hwloc_set_cpubind(topology(), allowed.get(), HWLOC_CPUBIND_THREAD);
}

void unbind_thread(std::thread::native_handle_type thread) {
  hwloc_set_thread_cpubind(topology(), thread, cpus_beside_main_thread().get(), 0);
}

void unbind_helpers(const std::vector<pid_t>& workers) {
  const Bitmap inherited = cpus_of(getpid());
  const Bitmap others = cpus_beside_main_thread();
  std::error_code absent;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task", absent)) {
    const pid_t thread = std::stoi(task.path().filename());
    const bool works = thread == getpid() || std::ranges::count(workers, thread) > 0;
    if (!works && hwloc_bitmap_isequal(cpus_of(thread).get(), inherited.get()) != 0) {
      hwloc_set_proc_cpubind(topology(), thread, others.get(), HWLOC_CPUBIND_THREAD);
    }
  }
}

std::optional<int> count_host_gpus() {
  // NVML lists only the GPUs that a cgroup allows, as under Slurm's ConstrainDevices.
  std::error_code no_driver;
  const std::filesystem::directory_iterator all("/proc/driver/nvidia/gpus", no_driver);
  const auto loaded = static_cast<int>(std::distance(all, {}));
  return std::max(Nvml::count_gpus(), loaded > 0 ? std::optional(loaded) : std::nullopt);
}

Device describe_host(const std::string& cpus) {
  Device host = Topology::own().describe(cpus);
  const HostMemory memory = read_host_memory();
  host.memory_bytes = memory.capacity;
  host.free_bytes = memory.available;
  return host;
}

}  // namespace memstrata
