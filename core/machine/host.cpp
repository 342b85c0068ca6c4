#include "core/machine/host.hpp"

#include <hwloc.h>

#include <algorithm>
#include <memory>
#include <stdexcept>

#include "core/machine/host_memory.hpp"

namespace memstrata {

namespace {

using Topology = std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)>;

Topology load_topology() {
  hwloc_topology_t raw = nullptr;
  if (hwloc_topology_init(&raw) != 0) throw std::runtime_error("hwloc cannot start");
  Topology topology(raw, hwloc_topology_destroy);
  if (hwloc_topology_load(raw) != 0) throw std::runtime_error("hwloc cannot read the topology");
  return topology;
}

hwloc_topology_t topology() {
  static const Topology loaded = load_topology();
  return loaded.get();
}

auto new_bitmap() {
  return std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)>(hwloc_bitmap_alloc(),
                                                                   hwloc_bitmap_free);
}

}  // namespace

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

Device describe_host() {
  hwloc_topology_t raw = topology();
  Device host;
  hwloc_obj_t package = hwloc_get_obj_by_type(raw, HWLOC_OBJ_PACKAGE, 0);
  const char* model =
      package != nullptr ? hwloc_obj_get_info_by_name(package, "CPUModel") : nullptr;
  host.name = model != nullptr ? model : "CPU";
  host.units = std::max(1, hwloc_get_nbobjs_by_type(raw, HWLOC_OBJ_CORE));
  for (const auto type : {HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L3CACHE}) {
    hwloc_obj_t cache = hwloc_get_obj_by_type(raw, type, 0);
    if (cache == nullptr) continue;
    host.line_bytes = std::max<int>(host.line_bytes, static_cast<int>(cache->attr->cache.linesize));
    if (cache->attr->cache.size == 0) continue;
    host.caches.push_back({static_cast<int>(cache->attr->cache.depth),
                           static_cast<std::int64_t>(cache->attr->cache.size),
                           hwloc_get_nbobjs_by_type(raw, type)});
  }
  const HostMemory memory = read_host_memory();
  host.memory_bytes = memory.capacity;
  host.free_bytes = memory.available;
  return host;
}

}  // namespace memstrata
