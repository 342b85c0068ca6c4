#include "kernels/common/tlbs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/base/statistics.hpp"
#include "core/base/text.hpp"
#include "kernels/common/levels.hpp"

namespace memstrata::hierarchy {
namespace {

// A miss adds a few percent to a GPU's long and steady L2 latency, but doubles a CPU's.
constexpr StepRule gpu_tlb_rule{
    .spread = 1.012, .least_width = 1.5, .least_rise = 1.027, .onset = 0.1};
constexpr StepRule cpu_tlb_rule{.spread = 1.2, .least_width = 2, .least_rise = 1.4};

// Adds the TLBs of one sweep. Sweeps come in ascending order of their lines.
void add_sweep(Tlbs& tlbs, std::int64_t lines, const LatencyCurve& curve) {
  const bool is_gpu = tlbs.pages.empty();
  tlbs.largest_size = std::max(tlbs.largest_size, curve.ns.rbegin()->first);
  tlbs.cycles_per_ns = curve.cycles_per_ns;
  for (const Step& step : find_steps(curve.ns, is_gpu ? gpu_tlb_rule : cpu_tlb_rule)) {
    // More lines show the inner TLBs again.
    const bool is_known = !tlbs.levels.empty() && tlbs.levels.back().lines < lines &&
                          step.size <= 2 * tlbs.levels.back().step.size;
    if (is_known) continue;
    tlbs.levels.push_back({lines, step});
    // Further steps of a CPU come from the page tables, as they outgrow the data caches.
    if (!is_gpu) return;
  }
}

std::string describe_miss(const Tlb& tlb, std::optional<double> cycles_per_ns) {
  return fmt::format(
      "{}{:.1f} ns{}", tlb.step.is_open ? "at least " : "", tlb.miss_ns(),
      cycles_per_ns ? fmt::format(" ({:.0f} cycles)", tlb.miss_ns() * *cycles_per_ns) : "");
}

// Returns whether the first TLB reaches about as far with huge pages as with small ones.
bool huge_pages_are_split(const std::vector<Tlbs>& found) {
  std::map<std::string, std::int64_t> reach;
  for (const Tlbs& tlbs : found) {
    if (!tlbs.levels.empty() && tlbs.levels[0].step.is_clear)
      reach[tlbs.pages] = tlbs.levels[0].step.size;
  }
  return reach.contains("small") && reach.contains("huge") && reach["huge"] <= 2 * reach["small"];
}

}  // namespace

std::vector<std::int64_t> usual_lines(const Device& device) {
  // The lines must stay in one cache, and outnumber a TLB's entries. On a CPU the first count stays
  // in L1, and the second in L2.
  return device.is_gpu ? std::vector<std::int64_t>{16384} : std::vector<std::int64_t>{256, 8192};
}

std::vector<std::int64_t> usual_spans(const Device& device, const std::string& pages,
                                      std::int64_t lines) {
  const bool has_own_memory = device.is_gpu && !device.shares_host_memory;
  // A GPU's last TLB can reach over most of its memory. On a CPU, nothing changes once each line
  // has a page to itself, and small pages have up to 64 KiB.
  const std::int64_t most =
      has_own_memory
          ? std::min(device.memory_bytes, device.free_bytes + gib) / 32 * 31
          : std::min(default_budget(device), lines * (pages == "small" ? 64 * kib : 4 * mib));
  std::vector<std::int64_t> sizes;
  std::int64_t size = std::max(granule, power_of_two_within(2 * lines * device.line_bytes - 1));
  for (; size <= most; size *= 2) sizes.push_back(size);
  if (!has_own_memory || sizes.empty()) return sizes;
  // A step needs several sizes beyond it, also if it lies at one of the last powers of two.
  const std::int64_t last = power_of_two_within(most / 8 * 7);
  for (const std::int64_t sixteenths : {17, 18, 19, 20, 24, 28}) {
    if (last / 16 * sixteenths <= most) sizes.push_back(last / 16 * sixteenths);
  }
  std::ranges::sort(sizes);
  return sizes;
}

LatencyCurve latency_curve(const std::vector<Sample>& samples, const Axis& by) {
  std::vector<double> clocks;
  for (const auto& [point, counters] : samples) {
    const auto cycles = counters.find("latency_cycles");
    if (cycles != counters.end()) clocks.push_back(cycles->second / counters.at("latency_ns"));
  }
  LatencyCurve curve;
  if (!clocks.empty() && clocks.size() == samples.size()) curve.cycles_per_ns = median(clocks);
  for (const auto& [point, counters] : samples) {
    const double ns = curve.cycles_per_ns ? counters.at("latency_cycles") / *curve.cycles_per_ns
                                          : counters.at("latency_ns");
    double& least = curve.ns.emplace(point.number(by), ns).first->second;
    least = std::min(least, ns);
  }
  return curve;
}

std::vector<Tlbs> find_tlbs(const std::vector<Sample>& samples) {
  // In descending order, small pages come first.
  std::map<std::string, std::map<std::int64_t, std::vector<Sample>>, std::greater<>> sweeps;
  for (const Sample& sample : samples) {
    const Point& point = sample.point;
    const std::string pages = point.has(axis::pages) ? point.word(axis::pages) : "";
    sweeps[pages][point.number(axis::lines)].push_back(sample);
  }
  std::vector<Tlbs> found;
  for (const auto& [pages, by_lines] : sweeps) {
    found.push_back({.pages = pages});
    for (const auto& [lines, sweep] : by_lines)
      add_sweep(found.back(), lines, latency_curve(sweep, axis::size));
  }
  return found;
}

std::string describe_tlbs(const std::vector<Tlbs>& found) {
  std::vector<std::vector<std::string>> rows = {{"TLB", "reach", "a miss adds"}};
  for (const Tlbs& tlbs : found) {
    const std::string pages = tlbs.pages.empty() ? "" : ", " + tlbs.pages + " pages";
    int level = 0;
    for (const Tlb& tlb : tlbs.levels) {
      const bool is_clear = tlb.step.is_clear;
      rows.push_back({fmt::format("level {}{}", ++level, pages),
                      is_clear ? format_binary(tlb.step.size) : "not found",
                      is_clear ? describe_miss(tlb, tlbs.cycles_per_ns) : "not found"});
    }
    if (!tlbs.pages.empty() && level >= 2) continue;
    if (level > 0 && tlbs.levels.back().step.is_open) continue;
    rows.push_back({fmt::format("level {}{}", level + 1, pages), "not found",
                    "(searched up to " + format_binary(tlbs.largest_size) + ")"});
  }
  std::string text = align_columns(rows, "lrl", "  ");
  if (huge_pages_are_split(found)) {
    text +=
        "  Huge pages reach no further than small ones, as when a hypervisor backs them with small "
        "pages.\n";
  }
  return text;
}

}  // namespace memstrata::hierarchy
