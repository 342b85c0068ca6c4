#include "bench/discover/findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "kernels/common/levels.hpp"

namespace memstrata::discover {
namespace {

using hierarchy::Curve;
using hierarchy::Step;

// A GPU's curve is so steady that the short plateau of its far L2 shows. On a CPU, TLB misses add
// up to half of a level's latency, and the next level at least doubles it.
constexpr hierarchy::StepRule gpu_cache_rule{
    .spread = 1.06, .least_width = 1.2, .least_rise = 1.2, .onset = 0.1};
constexpr hierarchy::StepRule cpu_cache_rule{.spread = 1.2, .least_width = 1.45, .least_rise = 1.8};

std::string level_name(int level) { return fmt::format("L{}", level); }

// Gives each claimed cache the last step within its size, and adds rows for the other steps.
std::vector<FoundCache> match_by_size(const std::vector<Step>& steps, const Device& device) {
  std::vector<FoundCache> caches;
  auto step = steps.begin();
  std::int64_t inner = 0;
  for (const Cache& claimed : device.caches) {
    // A level can hold what the inner ones evict, and a GPU's L1 exceeds its shared memory.
    const std::int64_t most = inner + claimed.largest_bytes() / 3 * 4;
    const auto end = std::find_if(step, steps.end(), [most](auto& at) { return at.size > most; });
    const std::string name = level_name(claimed.level);
    for (; end - step > 1; ++step)
      caches.push_back({.name = name + ", near", .is_near_part = true, .step = *step});
    caches.push_back({.name = name, .claimed_bytes = claimed.bytes});
    if (step != end) caches.back().step = *step++;
    inner += claimed.bytes;
  }
  for (; step != steps.end(); ++step) caches.push_back({.name = "unclaimed", .step = *step});
  return caches;
}

std::vector<FoundCache> name_steps(const std::vector<Step>& steps, const Device& device) {
  // The claims of a virtual CPU can be far off, so its steps go by their order where they can.
  const bool goes_by_order =
      !device.knows_caches() || (!device.is_gpu && steps.size() == device.caches.size());
  if (!goes_by_order) return match_by_size(steps, device);
  std::vector<FoundCache> caches;
  for (const Step& step : steps) {
    const int level = static_cast<int>(caches.size()) + 1;
    caches.push_back({.name = level_name(level), .step = step});
    if (device.cache_bytes(level) > 0) caches.back().claimed_bytes = device.cache_bytes(level);
  }
  return caches;
}

Curve probe_curve(const Observations& observations, AxisWord probe, std::int64_t size) {
  std::vector<Sample> samples;
  std::ranges::copy_if(observations.cache_line, std::back_inserter(samples), [&](auto& sample) {
    return sample.point.is(probe) && sample.point.number(hierarchy::axis::size) == size;
  });
  return hierarchy::latency_curve(samples, hierarchy::axis::stride).ns;
}

void infer_line(FoundCache& cache, const Step& step, const Observations& observations,
                std::int64_t size) {
  const Curve probed = probe_curve(observations, hierarchy::axis::probe["line"], size);
  const std::optional<std::int64_t> line = find_line_bytes(probed, step);
  if (!line) return;
  cache.suspected_line_bytes = line;
  // A cache that others share may have shrunk since its size was measured, and its line would then
  // look twice as long. The control has as many nodes, and misses too in that case.
  const Curve control = probe_curve(observations, hierarchy::axis::probe["line"], size / 2);
  const auto ns = control.find(*line / 2);
  if (ns != control.end() && ns->second < (step.low + probed.at(*line)) / 2)
    cache.line_bytes = line;
}

}  // namespace

void Observations::add(const std::string& family, const Sample& sample) {
  if (family == "Latency") latency.push_back(sample);
  if (family == "CacheLine") cache_line.push_back(sample);
  if (family == "Translation") translation.push_back(sample);
}

std::optional<std::int64_t> find_line_bytes(const Curve& by_stride, const Step& step) {
  // The misses are most at a stride of one line, and at two the nodes need only half of the lines.
  double peak = 0;
  for (const auto& [stride, ns] : by_stride) peak = std::max(peak, ns);
  if (peak - step.low < 0.3 * (step.high - step.low)) return {};
  const auto share = [&](const auto& at) { return (at.second - step.low) / (peak - step.low); };
  const auto line = std::find_if(by_stride.rbegin(), by_stride.rend(),
                                 [&](const auto& at) { return share(at) > 0.7; });
  if (line == by_stride.rbegin() || share(*line) < 0.85 || share(*by_stride.rbegin()) > 0.5)
    return {};
  // A peak at the first stride may have begun before it.
  return line->first == by_stride.begin()->first ? std::nullopt : std::optional(line->first);
}

std::optional<std::int64_t> find_fetch_bytes(const Curve& by_stride) {
  if (by_stride.size() < 3) return {};
  std::vector<double> sorted;
  for (const auto& [stride, ns] : by_stride) sorted.push_back(ns);
  std::ranges::sort(sorted);
  // The highest value alone may be noise. A second miss nearly doubles the time of a pair.
  const double hit = sorted.front();
  const double miss = sorted[sorted.size() - 2];
  if (miss < 1.25 * hit) return {};
  const auto misses = [&](const auto& at) { return at.second > hit + 0.55 * (miss - hit); };
  const auto first = std::ranges::find_if(by_stride, misses);
  if (first == by_stride.begin() || !std::all_of(first, by_stride.end(), misses)) return {};
  return first->first;
}

std::int64_t line_probe_bytes(const std::vector<FoundCache>& caches, std::size_t place) {
  return round_up(caches[place].usable_bytes().value_or(0) * 3 / 2, 2 * hierarchy::granule);
}

std::int64_t fetch_probe_bytes(const std::vector<FoundCache>& caches, std::size_t place) {
  // The set must miss this cache, and should stay in the next one.
  const std::int64_t own = caches[place].usable_bytes().value_or(0);
  std::int64_t size = 6 * own;
  if (place + 1 < caches.size()) {
    size = std::min(size, std::max(2 * own, caches[place + 1].usable_bytes().value_or(size) / 2));
  }
  return round_up(size, hierarchy::granule);
}

std::string describe_doubled_lines(const Hierarchy& found, const Device& device) {
  std::string text;
  for (const FoundCache& cache : found.caches) {
    if (device.is_gpu || cache.line_bytes != 2 * device.line_bytes) continue;
    text += fmt::format(
        "  The line of {} may be two of {} B, if a prefetcher brings the adjacent line too.\n",
        cache.name, device.line_bytes);
  }
  return text;
}

Hierarchy infer_hierarchy(const Observations& observations, const Device& device) {
  const auto [curve, cycles_per_ns] =
      hierarchy::latency_curve(observations.latency, hierarchy::axis::size);
  const std::vector<Step> steps =
      hierarchy::find_steps(curve, device.is_gpu ? gpu_cache_rule : cpu_cache_rule);
  Hierarchy found{.caches = name_steps(steps, device),
                  .cycles_per_ns = cycles_per_ns,
                  .tlbs = hierarchy::find_tlbs(observations.translation)};
  // The last plateau is the memory's only if the sweep has left every claimed cache behind.
  if (!steps.empty() && !steps.back().is_open &&
      curve.rbegin()->first >= 2 * device.last_cache_bytes()) {
    found.memory_ns = steps.back().high;
  }
  for (std::size_t place = 0; place < found.caches.size(); ++place) {
    FoundCache& cache = found.caches[place];
    if (!cache.step || !cache.step->is_clear) continue;
    infer_line(cache, *cache.step, observations, line_probe_bytes(found.caches, place));
    cache.fetch_bytes = find_fetch_bytes(probe_curve(observations, hierarchy::axis::probe["fetch"],
                                                     fetch_probe_bytes(found.caches, place)));
  }
  return found;
}

}  // namespace memstrata::discover
