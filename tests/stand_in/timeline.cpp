#include "tests/stand_in/timeline.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <tuple>

#include "core/base/random.hpp"
#include "tests/stand_in/node.hpp"

namespace memstrata::stand_in {
namespace {

Resource resource(const std::string& kind, int number, double bytes_per_second) {
  return {kind + std::to_string(number), bytes_per_second};
}

Resource pcie_link(int gpu, const std::string& direction) {
  activity_on(gpu).woke_link = true;
  const double lane = 1e9 / 8 * 128 / 130 * (1 << whole_setting("link_generation", gpu));
  return resource("link " + direction, gpu,
                  lane * setting("link_width", gpu) * setting("link_speed", gpu));
}

Resource pcie_switch(int gpu, const std::string& direction) {
  return resource("switch " + direction, switch_of(gpu), 1e9 * setting("switch_gbs", gpu));
}

Resource nvlinks(int gpu, int other, const std::string& direction) {
  const std::string towards = nvlink_end(gpu, 0) ? std::to_string(other) : "all";
  return resource("NVLinks " + towards + direction, gpu,
                  1e6 * nvlink_megabytes_per_second * nvlinks_towards(gpu, other) *
                      setting("nvlink_speed", gpu));
}

// Returns a factor near 1, which follows from the host and the count of earlier calls.
double noise() {
  static std::int64_t calls = 0;
  static const Random random(whole_setting("host"), 0);
  static const double most = setting("noise");
  return 1 + most * (random.below(calls++, 2001) / 1000.0 - 1);
}

// Returns the rate of the first operation of each queue.
std::vector<double> shared_rates(const std::vector<Queue*>& queues) {
  std::map<std::string_view, int> users;
  for (const Queue* queue : queues) {
    for (const Resource& used : queue->front().resources) ++users[used.name];
  }
  std::vector<double> rates;
  for (const Queue* queue : queues) {
    double& rate = rates.emplace_back(std::numeric_limits<double>::max());
    for (const Resource& used : queue->front().resources) {
      rate = std::min(rate, used.bytes_per_second / users[used.name]);
    }
  }
  return rates;
}

std::vector<Resource> find_resources(int from, int to, bool has_peer_access) {
  if (from == host && to == host) return {resource("host", 0, 10e9)};
  if (from == to) {
    // The memory makes two transfers a clock, and a copy both reads and writes each byte.
    const double peak = 2e3 * memory_kilohertz * memory_bus_bits / 8;
    return {resource("memory", from, peak / 2 * setting("memory_speed", from))};
  }
  if (from == host) return {pcie_link(to, "in"), pcie_switch(to, "in")};
  if (to == host) return {pcie_link(from, "out"), pcie_switch(from, "out")};
  if (has_peer_access && nvlinks_towards(from, to) > 0 && nvlinks_towards(to, from) > 0) {
    return {nvlinks(from, to, "out"), nvlinks(to, from, "in")};
  }
  std::vector<Resource> resources = {pcie_link(from, "out"), pcie_link(to, "in")};
  if (!has_peer_access) resources.push_back(resource("staging", from, 20e9));
  if (!has_peer_access || switch_of(from) != switch_of(to)) {
    resources.insert(resources.end(), {pcie_switch(from, "out"), pcie_switch(to, "in")});
  }
  return resources;
}

}  // namespace

std::span<const Resource> resources_of_copy(int from, int to, bool has_peer_access) {
  static std::map<std::tuple<int, int, bool>, std::vector<Resource>> known;
  std::vector<Resource>& resources = known[{from, to, has_peer_access}];
  if (resources.empty()) resources = find_resources(from, to, has_peer_access);
  return resources;
}

void run_queues(const std::vector<Queue*>& queues) {
  static double now = 0;
  std::vector<Queue*> busy = queues;
  for (Queue* queue : busy) {
    for (Operation& operation : *queue) operation.bytes *= noise();
  }
  for (;;) {
    for (Queue* queue : busy) {
      for (; !queue->empty() && queue->front().bytes < 1e-3; queue->pop_front()) {
        if (queue->front().when_done) queue->front().when_done(now);
      }
    }
    std::erase_if(busy, [](const Queue* queue) { return queue->empty(); });
    if (busy.empty()) return;
    // The rates hold until the next operation ends.
    const std::vector<double> rates = shared_rates(busy);
    double step = std::numeric_limits<double>::max();
    for (std::size_t q = 0; q < busy.size(); ++q) {
      step = std::min(step, busy[q]->front().bytes / rates[q]);
    }
    for (std::size_t q = 0; q < busy.size(); ++q) busy[q]->front().bytes -= step * rates[q];
    now += step;
  }
}

}  // namespace memstrata::stand_in
