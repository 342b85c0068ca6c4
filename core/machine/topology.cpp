#include "core/machine/topology.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <numeric>
#include <set>
#include <stdexcept>
#include <tuple>

#include "core/machine/bitmap.hpp"
#include "core/machine/cpu_facts.hpp"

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
  for (hwloc_obj_t object = hwloc_get_obj_by_type(topology, type, 0); object != nullptr;
       object = object->next_cousin) {
    if (hwloc_bitmap_intersects(object->cpuset, cpus.get()) != 0) found.push_back(object);
  }
  return found;
}

std::int64_t size_of(hwloc_obj_t cache) {
  return static_cast<std::int64_t>(cache->attr->cache.size);
}

constexpr std::array cache_types = {HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L3CACHE};

// Sums the instances of the last level that serve these CPUs.
std::int64_t last_level_bytes(hwloc_topology_t topology, const Bitmap& cpus) {
  std::int64_t bytes = 0;
  for (const auto type : cache_types) {
    std::int64_t sum = 0;
    for (hwloc_obj_t cache : serving(topology, cpus, type)) sum += size_of(cache);
    if (sum > 0) bytes = sum;
  }
  return bytes;
}

std::shared_ptr<hwloc_topology> load(const std::string& description, unsigned long flags) {
  hwloc_topology_t raw = nullptr;
  if (hwloc_topology_init(&raw) != 0) throw std::runtime_error("hwloc cannot start");
  std::shared_ptr<hwloc_topology> owner(raw, hwloc_topology_destroy);
  const int length = static_cast<int>(description.size()) + 1;
  const int refused = description.empty() ? 0
                      : description.starts_with('<')
                          ? hwloc_topology_set_xmlbuffer(raw, description.c_str(), length)
                          : hwloc_topology_set_synthetic(raw, description.c_str());
  if (refused != 0 || hwloc_topology_set_flags(raw, flags) != 0 || hwloc_topology_load(raw) != 0) {
    throw std::runtime_error("hwloc cannot read the topology");
  }
  return owner;
}

void add_throughput(Device& host, hwloc_obj_t package) {
  const auto info = [package](const char* x86, const char* arm) {
    const char* text = hwloc_obj_get_info_by_name(package, x86);
    if (text == nullptr) text = hwloc_obj_get_info_by_name(package, arm);
    return text != nullptr ? text : "";
  };
  const auto number = [](const char* text) {
    return static_cast<int>(std::strtol(text, nullptr, 0));
  };
  add_cpu_throughput(host, info("CPUVendor", "CPUImplementer"), number(info("CPUFamilyNumber", "")),
                     number(info("CPUModelNumber", "CPUPart")));
}

int socket_number(hwloc_obj_t package) {
  const bool is_numbered = package->os_index != HWLOC_UNKNOWN_INDEX;
  return static_cast<int>(is_numbered ? package->os_index : package->logical_index);
}

// hwloc also gives CPUs to a node of memory alone, such as HBM or CXL. Their own node is the
// nearest, and Linux numbers it first.
hwloc_obj_t own_node(const std::vector<hwloc_obj_t>& nodes, hwloc_obj_t cpu) {
  return std::ranges::min(nodes, {}, [cpu](hwloc_obj_t node) {
    return std::tuple(hwloc_bitmap_isset(node->cpuset, cpu->os_index) == 0,
                      hwloc_bitmap_weight(node->cpuset), node->os_index);
  });
}

// Returns the nodes of the host's memory.
std::vector<hwloc_obj_t> host_nodes(hwloc_topology_t topology) {
  std::vector<hwloc_obj_t> nodes;
  for (hwloc_obj_t node = hwloc_get_obj_by_type(topology, HWLOC_OBJ_NUMANODE, 0); node != nullptr;
       node = node->next_cousin) {
    if (node->subtype == nullptr || std::string_view(node->subtype) != "GPUMemory") {
      nodes.push_back(node);
    }
  }
  return nodes;
}

// Returns the sizes of the parts of a cache that the usable CPUs can fill from their own memory.
// Linux reports a socket's whole L3, even where sub-NUMA clustering divides it among the nodes.
std::vector<std::int64_t> usable_shares(hwloc_topology_t whole, hwloc_obj_t cache,
                                        const Bitmap& usable) {
  if (cache->type != HWLOC_OBJ_L3CACHE) return {size_of(cache)};
  const std::vector<hwloc_obj_t> nodes = host_nodes(whole);
  std::set<hwloc_obj_t> sharing;
  std::set<hwloc_obj_t> used;
  for (hwloc_obj_t cpu = nullptr; (cpu = hwloc_get_next_obj_inside_cpuset_by_type(
                                       whole, cache->cpuset, HWLOC_OBJ_PU, cpu)) != nullptr;) {
    hwloc_obj_t home = own_node(nodes, cpu);
    sharing.insert(home);
    if (hwloc_bitmap_isset(usable.get(), cpu->os_index) != 0) used.insert(home);
  }
  // NOLINTNEXTLINE(modernize-return-braced-init-list): Braces would list two sizes.
  return std::vector<std::int64_t>(used.size(), size_of(cache) / std::ssize(sharing));
}

}  // namespace

const Topology& Topology::own() {
  static const Topology loaded("");
  return loaded;
}

Topology::Topology(const std::string& description)
    : raw_(load(description, 0)), whole_(load(description, HWLOC_TOPOLOGY_FLAG_WHOLE_SYSTEM)) {}

Device Topology::describe(const std::string& cpus) const {
  const Bitmap usable = cpus_in(get(), cpus);
  Device host;
  const auto packages = serving(get(), usable, HWLOC_OBJ_PACKAGE);
  const char* model =
      packages.empty() ? nullptr : hwloc_obj_get_info_by_name(packages.front(), "CPUModel");
  host.name = model != nullptr ? model : "CPU";
  if (!packages.empty()) add_throughput(host, packages.front());
  host.units = std::max(1, static_cast<int>(serving(get(), usable, HWLOC_OBJ_CORE).size()));
  hwloc_topology_t whole = whole_.get();
  hwloc_bitmap_and(usable.get(), usable.get(), hwloc_topology_get_topology_cpuset(get()));
  for (const auto type : cache_types) {
    std::vector<std::int64_t> sizes;
    for (hwloc_obj_t cache : serving(whole, usable, type)) {
      host.line_bytes = std::max(host.line_bytes, static_cast<int>(cache->attr->cache.linesize));
      if (size_of(cache) == 0) continue;
      std::ranges::copy(usable_shares(whole, cache, usable), std::back_inserter(sizes));
    }
    if (sizes.empty()) continue;
    const auto [smallest, largest] = std::ranges::minmax(sizes);
    host.caches.push_back({type - HWLOC_OBJ_L1CACHE + 1, smallest, static_cast<int>(sizes.size()),
                           largest - smallest,
                           std::reduce(sizes.begin(), sizes.end()) - smallest * std::ssize(sizes)});
  }
  // A cpuset hides the caches of other CPUs, and must not change the default sizes.
  host.machine_cache_bytes = last_level_bytes(whole, cpus_in(whole, ""));
  return host;
}

int Topology::cpu_count() const { return hwloc_get_nbobjs_by_type(whole_.get(), HWLOC_OBJ_PU); }

std::optional<std::int64_t> Topology::memory_bytes() const {
  std::int64_t bytes = 0;
  for (const NumaNode& node : nodes("")) bytes += node.memory_bytes.value_or(0);
  return bytes > 0 ? std::optional(bytes) : std::nullopt;
}

std::vector<int> Topology::sockets(const std::string& cpus) const {
  std::vector<int> numbers;
  for (hwloc_obj_t package : serving(get(), cpus_in(get(), cpus), HWLOC_OBJ_PACKAGE)) {
    numbers.push_back(socket_number(package));
  }
  return numbers;
}

std::vector<NumaNode> Topology::nodes(const std::string& cpus) const {
  hwloc_topology_t whole = whole_.get();
  const std::vector<hwloc_obj_t> objects = host_nodes(whole);
  std::map<unsigned, NumaNode> by_number;
  for (hwloc_obj_t object : objects) {
    NumaNode& node = by_number[object->os_index];
    node.number = static_cast<int>(object->os_index);
    // A sandbox can give every node a size of 0.
    if (hwloc_get_root_obj(whole)->total_memory > 0) {
      node.memory_bytes = static_cast<std::int64_t>(object->attr->numanode.local_memory);
    }
    node.has_memory =
        node.memory_bytes != 0 &&
        hwloc_bitmap_isset(hwloc_topology_get_allowed_nodeset(whole), object->os_index) != 0;
    node.cache_bytes =
        last_level_bytes(whole, {hwloc_bitmap_dup(object->cpuset), hwloc_bitmap_free});
    if (hwloc_obj_t package = hwloc_get_ancestor_obj_by_type(whole, HWLOC_OBJ_PACKAGE, object)) {
      node.socket = socket_number(package);
    }
  }

  const Bitmap usable = cpus_in(get(), cpus);
  std::map<hwloc_obj_t, int> in_core;
  std::map<std::tuple<hwloc_obj_t, hwloc_obj_t, int>, int> in_l3;
  std::vector<std::tuple<int, int, unsigned, NumaNode*, int>> order;
  for (hwloc_obj_t cpu : serving(whole, cpus_in(whole, ""), HWLOC_OBJ_PU)) {
    hwloc_obj_t home = own_node(objects, cpu);
    hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(whole, HWLOC_OBJ_CORE, cpu);
    NumaNode& node = by_number[home->os_index];
    if (core == nullptr || cpu->sibling_rank == 0) ++node.cores;
    if (hwloc_bitmap_isset(usable.get(), cpu->os_index) == 0) continue;
    const int sibling = in_core[core != nullptr ? core : cpu]++;
    if (sibling == 0) ++node.usable_cores;
    hwloc_obj_t l3 = hwloc_get_ancestor_obj_by_type(whole, HWLOC_OBJ_L3CACHE, cpu);
    order.emplace_back(sibling, in_l3[{home, l3, sibling}]++, cpu->logical_index, &node,
                       cpu->os_index);
  }
  std::ranges::sort(order);
  for (const auto& [sibling, turn, index, node, cpu] : order) node->cpus.push_back(cpu);

  std::vector<NumaNode> nodes;
  nodes.reserve(by_number.size());
  for (auto& [number, node] : by_number) {
    // A host with GH200 lists many nodes that have neither CPUs nor memory.
    if (node.cores > 0 || node.memory_bytes != 0) nodes.push_back(std::move(node));
  }
  return nodes;
}

bool shares_channels(const NumaNode& node, const std::vector<NumaNode>& nodes) {
  constexpr int most_groups_of_channels = 4;
  return node.socket && std::ranges::count_if(nodes, [&node](const NumaNode& other) {
                          return other.socket == node.socket && other.cores > 0;
                        }) > most_groups_of_channels;
}

}  // namespace memstrata
