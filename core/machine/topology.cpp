#include "core/machine/topology.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/machine/bitmap.hpp"

namespace memstrata {
namespace {

// A text that names none of the machine's CPUs, such as "unknown", stands for all.
Bitmap cpus_in(hwloc_topology_t topology, const std::string& list) {
  const hwloc_const_cpuset_t all = hwloc_topology_get_topology_cpuset(topology);
  Bitmap cpus = new_bitmap();
  if (hwloc_bitmap_list_sscanf(cpus.get(), list.c_str()) != 0 ||
      hwloc_bitmap_intersects(cpus.get(), all) == 0) {
    hwloc_bitmap_copy(cpus.get(), all);
  }
  return cpus;
}

std::vector<hwloc_obj_t> serving(hwloc_topology_t topology, const Bitmap& cpus,
                                 hwloc_obj_type_t type) {
  std::vector<hwloc_obj_t> found;
  for (hwloc_obj_t one = hwloc_get_obj_by_type(topology, type, 0); one != nullptr;
       one = one->next_cousin) {
    if (hwloc_bitmap_intersects(one->cpuset, cpus.get()) != 0) found.push_back(one);
  }
  return found;
}

std::int64_t size_of(hwloc_obj_t cache) {
  return static_cast<std::int64_t>(cache->attr->cache.size);
}

}  // namespace

const Topology& Topology::own() {
  static const Topology loaded("");
  return loaded;
}

Topology::Topology(const std::string& description) {
  hwloc_topology_t raw = nullptr;
  if (hwloc_topology_init(&raw) != 0) throw std::runtime_error("hwloc cannot start");
  raw_.reset(raw, hwloc_topology_destroy);
  const int length = static_cast<int>(description.size()) + 1;
  const int refused = description.empty() ? 0
                      : description.starts_with('<')
                          ? hwloc_topology_set_xmlbuffer(raw, description.c_str(), length)
                          : hwloc_topology_set_synthetic(raw, description.c_str());
  if (refused != 0 || hwloc_topology_load(raw) != 0) {
    throw std::runtime_error("hwloc cannot read the topology");
  }
}

Device Topology::describe(const std::string& cpus) const {
  const Bitmap usable = cpus_in(get(), cpus);
  Device host;
  const auto packages = serving(get(), usable, HWLOC_OBJ_PACKAGE);
  const char* model =
      packages.empty() ? nullptr : hwloc_obj_get_info_by_name(packages.front(), "CPUModel");
  host.name = model != nullptr ? model : "CPU";
  host.units = std::max(1, static_cast<int>(serving(get(), usable, HWLOC_OBJ_CORE).size()));
  for (const auto type : {HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L3CACHE}) {
    std::vector<hwloc_obj_t> caches = serving(get(), usable, type);
    for (hwloc_obj_t cache : caches) {
      host.line_bytes = std::max(host.line_bytes, static_cast<int>(cache->attr->cache.linesize));
    }
    std::erase_if(caches, [](hwloc_obj_t cache) { return size_of(cache) == 0; });
    if (caches.empty()) continue;
    const auto [smallest, largest] = std::ranges::minmax(caches, {}, size_of);
    host.caches.push_back({static_cast<int>(smallest->attr->cache.depth), size_of(smallest),
                           static_cast<int>(caches.size()), size_of(largest) - size_of(smallest)});
    host.machine_cache_bytes =
        size_of(hwloc_get_obj_by_type(get(), type, 0)) * hwloc_get_nbobjs_by_type(get(), type);
  }
  return host;
}

std::vector<int> Topology::sockets(const std::string& cpus) const {
  std::vector<int> numbers;
  for (hwloc_obj_t package : serving(get(), cpus_in(get(), cpus), HWLOC_OBJ_PACKAGE)) {
    const bool is_numbered = package->os_index != HWLOC_UNKNOWN_INDEX;
    numbers.push_back(static_cast<int>(is_numbered ? package->os_index : package->logical_index));
  }
  return numbers;
}

}  // namespace memstrata
