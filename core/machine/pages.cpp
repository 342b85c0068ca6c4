#include "core/machine/pages.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>

#include "core/base/errors.hpp"
#include "core/base/sizes.hpp"
#include "core/machine/bitmap.hpp"
#include "core/machine/host.hpp"
#include "core/machine/topology.hpp"

namespace memstrata {
namespace {

std::size_t page_size() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

}  // namespace

std::optional<std::int64_t> read_free_bytes_of_node(int node, const std::filesystem::path& root) {
  std::ifstream file(root / fmt::format("sys/devices/system/node/node{}/meminfo", node));
  for (std::string word; file >> word;) {
    if (std::int64_t free = 0; word == "MemFree:" && file >> free) return free * kib;
  }
  return {};
}

PlacedPages::~PlacedPages() {
  // malloc keeps small arrays' pages, and the wish would stay with them.
  hwloc_topology_t topology = Topology::own().get();
  for (const Region& region : regions_) {
    hwloc_set_area_membind(topology, region.first, region.bytes,
                           hwloc_topology_get_topology_nodeset(topology), HWLOC_MEMBIND_DEFAULT,
                           HWLOC_MEMBIND_BYNODESET);
  }
}

void PlacedPages::place(const void* array, std::size_t bytes, const std::vector<int>& nodes) {
  hwloc_topology_t topology = Topology::own().get();
  // With one node there is no choice, and a container may forbid the calls.
  if (hwloc_bitmap_weight(hwloc_topology_get_complete_nodeset(topology)) == 1) return;
  const char* const start = static_cast<const char*>(array);
  const std::size_t past = reinterpret_cast<std::uintptr_t>(start) % page_size();
  // A page that two shares have in common goes to the first.
  const auto boundary = [&](std::size_t share) {
    const std::size_t offset = past + bytes * share / nodes.size();
    return share == 0 ? 0 : std::min(bytes, offset + (0 - offset) % page_size() - past);
  };
  for (std::size_t share = 0, next = 0; share < nodes.size(); share = next) {
    while (next < nodes.size() && nodes[next] == nodes[share]) ++next;
    const Region region{start + boundary(share), boundary(next) - boundary(share), nodes[share]};
    if (region.bytes == 0) continue;
    const Bitmap node = new_bitmap();
    hwloc_bitmap_only(node.get(), region.node);
    // A refusal shows in the pages.
    hwloc_set_area_membind(topology, region.first, region.bytes, node.get(), HWLOC_MEMBIND_BIND,
                           HWLOC_MEMBIND_BYNODESET | HWLOC_MEMBIND_MIGRATE);
    regions_.push_back(region);
  }
}

void PlacedPages::confirm() const {
  constexpr std::size_t samples = 512;
  for (const Region& region : regions_) {
    const std::size_t step = std::max(page_size(), region.bytes / samples);
    int asked = 0;
    int there = 0;
    // Not the first and last page, which a neighbouring array can have taken elsewhere.
    for (std::size_t at = page_size(); at + page_size() < region.bytes; at += step) {
      const auto node = numa_node_of(region.first + at);
      if (!node) throw Unavailable("the system does not tell on which NUMA node a page lies");
      ++asked;
      there += node == region.node ? 1 : 0;
    }
    if (100 * there >= 99 * asked) continue;
    throw Unavailable(fmt::format(
        "only {}% of the pages for NUMA node {} lie there; it is full, or closed to this process",
        100 * there / asked, region.node));
  }
}

}  // namespace memstrata
