#include "bench/predict/read_rates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <map>

#include "bench/predict/rate_cases.hpp"
#include "core/base/sizes.hpp"
#include "kernels/common/levels.hpp"

namespace memstrata::predict {
namespace {

using judge::CaseResult;
using model::Access;

// Finds the result of each case that defines a rate, and keeps track of what is missing.
class RateFinder {
 public:
  RateFinder(const judge::Run& run, const Device& device) : run_(run), on_gpu_(device.is_gpu) {}

  bool has(const RateCase& rate) const { return result_of(rate) != nullptr; }

  // Returns the median of a counter, or nothing if the case did not pass or has no such counter.
  std::optional<double> find(const RateCase& rate, const char* counter) {
    const CaseResult* result = result_of(rate);
    if (result == nullptr || result->status != judge::Status::passed) return {};
    // No real rate is near these bounds, and within them no prediction overflows.
    const double value = result->median(counter);
    if (!(value > 1e-30 && value < 1e30)) return {};
    if (std::ranges::count(used_, result) == 0) used_.push_back(result);
    return value;
  }

  // Returns the median of a counter. If there is none, require_all will say so.
  double get(const RateCase& rate, const char* counter) {
    if (const auto value = find(rate, counter)) return *value;
    const CaseResult* result = result_of(rate);
    std::string text = rate.name();
    if (result != nullptr && result->status == judge::Status::passed) {
      text += fmt::format(" (it has no usable {})", counter);
    } else if (result != nullptr) {
      text += fmt::format(" ({}{}{})", judge::name_of(result->status),
                          result->message.empty() ? "" : ": ", result->message);
    }
    missing_.push_back(text);
    return 1;
  }

  void require_all() const {
    if (missing_.empty()) return;
    constexpr std::size_t most_named = 4;
    std::string text = missing_.size() == 1 ? "it lacks a case that a rate comes from:"
                                            : fmt::format("it lacks {} cases that rates come from:",
                                                          missing_.size());
    for (std::size_t index = 0; index < std::min(missing_.size(), most_named); ++index) {
      text += (index == 0 ? " " : ", ") + missing_[index];
    }
    if (missing_.size() > most_named) {
      text += fmt::format(" and {} more", missing_.size() - most_named);
    }
    throw UnfitModel(text);
  }

  std::vector<std::string> warnings() const {
    std::vector<std::string> lines;
    if (run_.context["build_type"].text() == "Debug") {
      lines.push_back(run_.path + " is from a Debug build, so its rates are too low");
    }
    for (const judge::Flag& flag : judge::known_flags) {
      // A level that is no faster than the next is a fact of the machine.
      if (flag.counter == "like_next_level") continue;
      const auto count = std::ranges::count_if(
          used_, [&flag](const CaseResult* result) { return result->median(flag.counter) > 0; });
      if (count == 0) continue;
      lines.push_back(fmt::format("{} of the rates in {}: {} ({})", count, run_.path, flag.counter,
                                  flag.meaning));
    }
    return lines;
  }

 private:
  // A CPU's caches of one level can differ in size. The size of a level's case then follows the
  // largest, while the context records only the smallest. So such a case may be larger than the
  // context implies, up to this factor.
  static constexpr std::int64_t most_cache_ratio = 4;

  bool has_value(const RateCase& rate, const judge::AxisValue& axis,
                 const std::string& value) const {
    if (axis.text() == value) return true;
    // pages=any asks for huge pages, and pages=huge only insists on them.
    if (axis.name == "pages") return axis.text() == "huge";
    const std::int64_t size = axis.number().value_or(0);
    return !on_gpu_ && axis.freedom == judge::Freedom::cache && size > rate.size() &&
           size <= most_cache_ratio * rate.size();
  }

  // A placed or loaded case has further axes, and so is never taken for a rate's.
  bool measures(const CaseResult& result, const RateCase& rate) const {
    return result.family == rate.family &&
           std::ranges::equal(result.axes, rate.axes, [&](const auto& axis, const auto& wanted) {
             return axis.name == wanted.first && has_value(rate, axis, wanted.second);
           });
  }

  const CaseResult* result_of(const RateCase& rate) const {
    if (const CaseResult* exact = run_.find(rate.name())) return exact;
    const auto found = std::ranges::find_if(
        run_.cases, [&](const CaseResult& result) { return measures(result, rate); });
    return found == run_.cases.end() ? nullptr : &*found;
  }

  const judge::Run& run_;
  bool on_gpu_;
  std::vector<const CaseResult*> used_;
  std::vector<std::string> missing_;
};

model::Level read_level(const LevelCases& cases, const Machine& machine, RateFinder& finder) {
  const Device& device = machine.device;
  model::Level level{
      .name = cases.level,
      .read = {1 / finder.get(cases.read, "bytes_per_second"), finder.find(cases.energy, "watts")}};
  if (!level.read.watts) level.read.watts = finder.find(cases.read, "watts");
  const std::int64_t most = hierarchy::extent_of(level.name, device, machine.threads).value().most;
  const auto share = static_cast<std::uint64_t>(most / (device.is_gpu ? 1 : machine.threads));
  // An access that hits L1 costs nothing more, so L1 must end at a size that Random measures.
  level.capacity = static_cast<double>(level.name == "l1" ? std::bit_floor(share) : share);
  if (level.name == "dram") level.capacity = std::numeric_limits<double>::infinity();
  // A narrow level can lie between two sizes of Random, and then keeps the power of its stream.
  level.random_watts.fill(level.read.watts);
  level.write = level.read;
  if (cases.write) level.write.seconds = 1 / finder.get(*cases.write, "bytes_per_second");
  level.latency = 1e-9 * finder.get(cases.latency, "latency_ns");
  return level;
}

// Where a CPU's last-level caches differ in size, the tables went on beyond the size that the
// context implies, but not beyond the size that all of the host's caches imply.
void add_larger_tables(std::vector<RateCase>& cases, const Machine& machine, RateFinder& finder) {
  const std::int64_t most = random_reach * machine.device.machine_cache_bytes / machine.threads;
  while (2 * cases.back().size() <= most) {
    const RateCase larger = cases.back().resized(2 * cases.back().size());
    if (!finder.find(larger, "items_per_second")) return;
    cases.push_back(larger);
  }
}

void read_random(model::Rates& rates, Access access, std::vector<RateCase> cases,
                 RateFinder& finder) {
  if (cases.empty()) return;
  add_larger_tables(cases, rates.machine, finder);
  const auto index = static_cast<std::size_t>(access);
  std::map<double, double> seconds;
  for (const RateCase& rate : cases) {
    const auto size = static_cast<double>(rate.size());
    seconds[size] = 1 / finder.get(rate, "items_per_second");
    if (const auto watts = finder.find(rate, "watts"); watts && rate.metered) {
      rates.levels[rates.level_of(size)].random_watts.at(index) = watts;
    }
  }
  rates.random.at(index) = model::Curve(seconds);
  if (!rates.is_gpu()) return;
  // In the largest table that L2 holds, L1 serves next to nothing, and no two lanes collide.
  auto in_l2 = seconds.upper_bound(rates.levels[1].capacity);
  if (in_l2 != seconds.begin()) --in_l2;
  (access == Access::load ? rates.gpu.l2_request : rates.gpu.l2_addition) = in_l2->second;
  // In the smallest table, every line has a queue of additions.
  const auto& [size, each] = *seconds.begin();
  if (access == Access::atomic)
    rates.gpu.line_addition = each * size / rates.machine.device.line_bytes;
}

// These stand in for the cases that an older model lacks.
void assume_gpu_rates(model::Rates& rates) {
  const auto l2_bytes = static_cast<double>(rates.machine.device.last_cache_bytes());
  const double dram = rates.levels.back().latency;
  rates.gpu.far_latency = (rates.levels[1].latency + dram) / 2;
  rates.gpu.mixed_write = rates.levels.back().write.seconds;
  rates.gpu.queued_launch = rates.launch / 2;
  rates.gpu.launch_gap = rates.launch / 5;
  rates.gpu.stream_misses = {{l2_bytes / 2, 0}, {l2_bytes, 1}};
  rates.gpu.loaded_latency = {{0, dram}, {0.5, 1.25 * dram}, {1, 2.5 * dram}};
}

void read_gpu_rates(model::Rates& rates, const GpuCases& cases, RateFinder& finder) {
  model::GpuRates& gpu = rates.gpu;
  gpu.is_complete =
      std::ranges::any_of(cases.all(), [&](const RateCase& rate) { return finder.has(rate); });
  if (!gpu.is_complete) return assume_gpu_rates(rates);
  const model::Level& l2 = rates.levels[1];
  const model::Level& dram = rates.levels.back();
  const auto queued_pass = [&](const RateCase& rate) {
    return finder.get(rate, "seconds_per_pass") - rates.launch / queued_passes;
  };
  gpu.queued_launch = std::max(queued_pass(cases.queued_launch), 0.0);
  // The last thread to start still loads an index and an item, and stores.
  const double running =
      static_cast<double>(cases.gap_threads) * rates.thread_start + 3 * l2.latency;
  gpu.launch_gap = std::clamp(queued_pass(cases.launch_gap) - running, 0.0, gpu.queued_launch);
  gpu.mixed_write = std::max(
      3 / finder.get(cases.triad, "bytes_per_second") - 2 * dram.read.seconds, dram.write.seconds);
  gpu.far_latency = 1e-9 * finder.get(cases.far_latency, "latency_ns");
  gpu.stream_misses = {{l2.capacity, 0},
                       {1.25 * static_cast<double>(rates.machine.device.last_cache_bytes()), 1}};
  for (const RateCase& rate : cases.l2_overflow) {
    const double slower = 1 / finder.get(rate, "bytes_per_second") - l2.read.seconds;
    const double slowest = dram.read.seconds - l2.read.seconds;
    gpu.stream_misses[static_cast<double>(rate.size())] =
        slowest > 0 ? std::clamp(slower / slowest, 0.0, 1.0) : 1;
  }
  gpu.loaded_latency = {{0, dram.latency}};
  for (const RateCase& rate : cases.loaded_latency) {
    gpu.loaded_latency[static_cast<double>(rate.number("load")) / 100] =
        1e-9 * finder.get(rate, "latency_ns");
  }
}

// Default sizes shrink to fit the memory, and a cache would then answer in the place of DRAM.
void require_reach(const model::Rates& rates, const RateCases& cases) {
  const auto largest_table = static_cast<double>(cases.random_loads.back().size());
  if (cases.tuned_write.size() < beyond_cache * rates.machine.device.last_cache_bytes() ||
      rates.level_of(largest_table / beyond_cache) + 1 < rates.levels.size()) {
    throw UnfitModel("too little memory was free for its cases to get past the caches");
  }
  if (rates.level_of(static_cast<double>(cases.random_loads.front().size())) > 0) {
    throw UnfitModel("so many threads shared its L1 that no table of Random stayed there");
  }
}

}  // namespace

model::Rates read_rates(const judge::Run& run, const Machine& machine,
                        std::vector<std::string>& warnings) {
  RateFinder finder(run, machine.device);
  const RateCases cases = rate_cases(machine);
  model::Rates rates{.machine = machine, .launch = finder.get(cases.launch, "seconds_per_pass")};
  if (rates.is_gpu()) {
    rates.thread_start = 1 / finder.get(cases.plain_write, "items_per_second");
  } else {
    rates.cached_write = 1 / finder.get(cases.plain_write, "bytes_per_second");
  }
  for (const LevelCases& level : cases.levels) {
    rates.levels.push_back(read_level(level, machine, finder));
  }
  rates.levels.back().write.seconds = 1 / finder.get(cases.tuned_write, "bytes_per_second");
  rates.idle_watts = finder.find(cases.levels.back().energy, "idle_watts");
  for (std::size_t type = 0; type < cases.multiply_add.size(); ++type) {
    const RateCase& flops = cases.multiply_add.at(type);
    rates.multiply_add.at(type) = {2 / finder.get(flops, "flops_per_second"),
                                   finder.find(flops, "watts")};
  }
  read_random(rates, Access::load, cases.random_loads, finder);
  read_random(rates, Access::update, cases.random_updates, finder);
  read_random(rates, Access::atomic, cases.random_atomics, finder);
  if (cases.gpu) read_gpu_rates(rates, *cases.gpu, finder);
  require_reach(rates, cases);
  finder.require_all();
  warnings = finder.warnings();
  return rates;
}

}  // namespace memstrata::predict
