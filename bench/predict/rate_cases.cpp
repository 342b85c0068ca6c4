#include "bench/predict/rate_cases.hpp"

#include <algorithm>
#include <iterator>
#include <set>

#include "core/base/sizes.hpp"
#include "core/family/footprint.hpp"
#include "kernels/common/levels.hpp"

namespace memstrata::predict {
namespace {

RateCase stream_write(std::int64_t size, const char* scalar_words, const char* variant) {
  return {
      "Stream",
      {{"op", "write"}, {"size", std::to_string(size)}, {"S", scalar_words}, {"variant", variant}}};
}

// Returns the size that stays well within a level which `threads` threads share.
std::int64_t usual_size(const std::string& level, const Device& device, int threads) {
  const std::int64_t usual = hierarchy::extent_of(level, device, threads).value().usual;
  return std::max(usual / hierarchy::granule, std::int64_t{1}) * hierarchy::granule;
}

LevelCases level_cases(const std::string& level, const Machine& machine) {
  const Device& device = machine.device;
  const auto bandwidth = [&](const char* op) -> RateCase {
    const std::int64_t size = usual_size(level, device, machine.threads);
    return {"Bandwidth",
            {{"level", level}, {"size", std::to_string(size)}, {"op", op}, {"block", "auto"}}};
  };
  // A chase through more of DRAM than the caches demand would add misses of address translation.
  const std::int64_t chase =
      level == "dram" ? round_up(beyond_cache * device.sizing_cache_bytes() + 1, 256 * mib)
                      : usual_size(level, device, 1);
  LevelCases cases{.level = level,
                   .read = bandwidth("read"),
                   .latency = {"Latency", {{"level", level}, {"size", std::to_string(chase)}}},
                   .energy = {"Energy", {{"level", level}, {"data", "random"}}}};
  cases.read.metered = level != "dram";
  if (level != "l1" || !device.is_gpu) cases.write = bandwidth("write");
  return cases;
}

// A table that stays well within a level is metered, and gives that level's power.
std::vector<RateCase> random_cases(const std::string& op, const Machine& machine) {
  const Device& device = machine.device;
  const std::int64_t tables = device.is_gpu ? 1 : machine.threads;
  const std::int64_t last = power_of_two_within(
      std::max(std::min(random_reach * device.last_cache_bytes(), default_budget(device)) / tables,
               4 * kib));
  std::set<std::int64_t> metered = {last};
  for (const std::string level : {"l1", "l2", "l3"}) {
    // A GPU's atomics pass L1 by.
    if (device.is_gpu && level == "l1" && op != "load") continue;
    if (const auto extent = hierarchy::extent_of(level, device, machine.threads)) {
      metered.insert(power_of_two_within(extent->usual / tables));
    }
  }
  std::vector<RateCase> cases;
  for (std::int64_t size = 4 * kib; size <= last; size *= 2) {
    RateCase random{"Random", {{"op", op}, {"size", std::to_string(size)}}, metered.contains(size)};
    if (!device.is_gpu) {
      // A CPU's tables get the pages that the arrays of the predicted families get.
      random.axes.emplace_back("pages", "any");
      random.axes.emplace_back("tables", "own");
    }
    cases.push_back(random);
  }
  return cases;
}

GpuCases gpu_cases(const Machine& machine, const RateCase& dram_latency, RateCase triad) {
  triad.axes.front().second = "triad";
  const auto passes_of = [](std::int64_t threads) -> RateCase {
    return {"Gather",
            {{"S", "1"},
             {"N", std::to_string(threads)},
             {"K", "1"},
             {"D", "1"},
             {"R", std::to_string(queued_passes)},
             {"U", "1"},
             {"F", "1"},
             {"variant", "plain"}}};
  };
  const auto sixteenths = [&](std::int64_t count) {
    return std::to_string(
        round_up(machine.device.last_cache_bytes() / 16 * count, hierarchy::granule));
  };
  const std::int64_t threads = std::int64_t{4} * machine.threads;
  GpuCases cases{passes_of(32),
                 passes_of(threads),
                 threads,
                 triad,
                 {"Latency", {{"level", "any"}, {"size", sixteenths(12)}}}};
  for (const int count : {10, 11, 12, 13, 14, 16}) {
    cases.l2_overflow.push_back(
        {"Bandwidth",
         {{"level", "any"}, {"size", sixteenths(count)}, {"op", "read"}, {"block", "auto"}}});
  }
  for (const char* load : {"25", "50", "75", "90"}) {
    cases.loaded_latency.emplace_back(dram_latency).axes.emplace_back("load", load);
  }
  return cases;
}

}  // namespace

std::string RateCase::name() const {
  std::string text = family;
  for (const auto& [axis, value] : axes) text.append("/").append(axis).append(":").append(value);
  return text;
}

std::int64_t RateCase::number(const std::string& axis) const {
  for (const auto& [name, value] : axes) {
    if (name == axis) return std::stoll(value);
  }
  return 0;
}

RateCase RateCase::resized(std::int64_t bytes) const {
  RateCase other = *this;
  for (auto& [axis, value] : other.axes) {
    if (axis == "size") value = std::to_string(bytes);
  }
  return other;
}

std::vector<std::string> RateCase::selection() const {
  std::vector<std::string> words = {family};
  for (const auto& [axis, value] : axes) words.emplace_back(axis).append("=").append(value);
  return words;
}

std::vector<RateCase> GpuCases::all() const {
  std::vector<RateCase> cases = {queued_launch, launch_gap, triad, far_latency};
  cases.insert(cases.end(), l2_overflow.begin(), l2_overflow.end());
  cases.insert(cases.end(), loaded_latency.begin(), loaded_latency.end());
  return cases;
}

std::vector<RateCase> RateCases::all() const {
  std::vector<RateCase> cases = {launch, plain_write, tuned_write, multiply_add[0],
                                 multiply_add[1]};
  for (const LevelCases& level : levels) {
    cases.insert(cases.end(), {level.read, level.latency});
  }
  cases.push_back(levels.back().energy);
  if (gpu) std::ranges::copy(gpu->all(), std::back_inserter(cases));
  for (const LevelCases& level : levels) {
    if (level.write) cases.push_back(*level.write);
  }
  for (const auto* sizes : {&random_loads, &random_updates, &random_atomics}) {
    cases.insert(cases.end(), sizes->begin(), sizes->end());
  }
  return cases;
}

RateCases rate_cases(const Machine& machine) {
  const Device& device = machine.device;
  const std::int64_t array_bytes = streaming_array_bytes(device, 3);
  RateCases cases{.launch = stream_write(4 * kib, "2", "plain"),
                  .plain_write = stream_write(array_bytes, device.is_gpu ? "1" : "2", "plain"),
                  .tuned_write = stream_write(array_bytes, "2", "tuned"),
                  .multiply_add = {RateCase{"Flops", {{"S", "1"}}, true},
                                   RateCase{"Flops", {{"S", "2"}}, true}},
                  .random_loads = random_cases("load", machine),
                  .random_atomics = random_cases("atomic_double", machine)};
  if (!device.is_gpu) cases.random_updates = random_cases("update", machine);
  for (const std::string& level : hierarchy::levels_of(device)) {
    if (level != "shared") cases.levels.push_back(level_cases(level, machine));
  }
  if (device.is_gpu) cases.gpu = gpu_cases(machine, cases.levels.back().latency, cases.tuned_write);
  return cases;
}

}  // namespace memstrata::predict
