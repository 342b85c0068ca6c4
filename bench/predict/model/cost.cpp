#include <algorithm>
#include <cmath>

#include "bench/predict/model/demand.hpp"

// docs/predict.md outlines the method.
namespace memstrata::model {
namespace {

// No case measures these, but the CPUs of the last decade have them in common.
constexpr double l1_cycles = 4;
constexpr double addition_cycles = 3;
constexpr double misprediction_cycles = 20;
constexpr int widest_load_port = 32;  // Vectors of more bytes come at fewer loads a cycle.

// Adds up how long each part of the machine is busy, and the joules that this adds to idle power.
class Ledger {
 public:
  explicit Ledger(const Rates& rates) : idle_watts_(rates.idle_watts) {}

  void add(const std::string& part, double count, const Cost& each) {
    const double seconds = count * each.seconds;
    seconds_[part] += seconds;
    if (seconds == 0) return;
    if (!each.watts) idle_watts_.reset();
    if (idle_watts_ && each.watts) joules_ += seconds * std::max(*each.watts - *idle_watts_, 0.0);
  }

  void wait(const std::string& cause, double seconds) { seconds_[cause] += seconds; }

  double operator[](const std::string& part) const {
    return seconds_.contains(part) ? seconds_.at(part) : 0;
  }

  const std::string& busiest() const {
    return std::ranges::max_element(seconds_, {}, [](const auto& part) { return part.second; })
        ->first;
  }

  std::optional<double> joules(double seconds) const {
    if (!idle_watts_) return {};
    return joules_ + seconds * *idle_watts_;
  }

 private:
  std::map<std::string, double> seconds_;
  std::optional<double> idle_watts_;  // It is empty once the power of any part is unknown.
  double joules_ = 0;
};

// Bytes pass through every level up to the one that holds them.
void add_traffic(Estimate& result, const Rates& rates, std::size_t holder, double bytes) {
  for (std::size_t level = 1; level <= holder; ++level) {
    result.traffic[rates.levels[level].name] += bytes;
  }
}

// Adds the arrays that are walked in order, and returns the level that holds them.
const Level& add_streams(Ledger& ledger, Estimate& result, const Demand& demand,
                         const Rates& rates) {
  // A GPU's L1 keeps nothing from one kernel to the next.
  const std::size_t holder = rates.is_gpu()
                                 ? std::max<std::size_t>(rates.level_of(demand.work.dram_bytes), 1)
                                 : rates.level_of(demand.work.dram_bytes / rates.machine.threads);
  const Level& level = rates.levels[holder];
  Cost write = level.write;
  double bytes = demand.read_bytes + demand.written_bytes;
  if (!rates.is_gpu() && !demand.writes_past_caches) {
    // A cache fetches the line that it is to write.
    bytes += demand.written_bytes;
    if (&level == &rates.levels.back()) write.seconds = rates.cached_write;
  }
  ledger.add(level.name, demand.read_bytes, level.read);
  ledger.add(level.name, demand.written_bytes, write);
  add_traffic(result, rates, holder, bytes + 2 * demand.copied_bytes);
  ledger.add("l2", demand.staged_bytes, rates.levels[1].read);
  add_traffic(result, rates, 1, demand.staged_bytes);
  return level;
}

// Adds the indexed accesses, and returns the seconds of those that are scattered.
double add_reuses(Ledger& ledger, Estimate& result, const Demand& demand, const Rates& rates) {
  if (demand.reuses.empty()) return 0;
  const int access = static_cast<int>(demand.access);
  const Curve& curve = rates.random.at(access);
  const bool modifies = demand.access != Access::load;
  const bool atomic = demand.access == Access::atomic;
  const Cost addition{atomic ? curve.at(0) : 0, rates.levels[0].random_watts.at(access)};
  double scattered = 0;
  for (const Reuse& reuse : demand.reuses) {
    ledger.add("atomics", reuse.count(), addition);
    scattered += reuse.count() * addition.seconds;
    const std::size_t holder = rates.level_of(reuse.distance);
    const bool in_dram = holder + 1 == rates.levels.size();
    const double granule = in_dram ? demand.fetch_bytes(rates) : rates.granule();
    add_traffic(result, rates, holder, reuse.count() * granule * (modifies ? 2 : 1));
    if (holder == 0) continue;
    const Level& level = rates.levels[holder];
    const Cost random{curve.at(reuse.distance) - addition.seconds, level.random_watts.at(access)};
    const Cost in_stream{granule * (level.read.seconds + (modifies ? level.write.seconds : 0)),
                         level.read.watts};
    // Within a core's own caches nothing is fetched ahead.
    const bool gains = holder >= rates.private_levels() && in_stream.seconds < random.seconds;
    const double streamed = gains ? reuse.adjacent : 0;
    ledger.add(level.name, streamed, in_stream);
    ledger.add(level.name, reuse.count() - streamed, random);
    scattered += (reuse.count() - streamed) * random.seconds;
  }
  return scattered;
}

// A core's misses all wait in one queue, and it computes meanwhile.
double time_on_cpu(Ledger& ledger, const Demand& demand, const Rates& rates) {
  const Level& l1 = rates.levels[0];
  const double cycle = l1.latency / l1_cycles / rates.machine.threads;
  ledger.add("l1", demand.loads_and_stores * std::min(rates.machine.vector_bytes, widest_load_port),
             l1.read);
  ledger.wait("latency", demand.serial_additions * addition_cycles * cycle);
  ledger.wait("branches", demand.branch_mispredictions * misprediction_cycles * cycle);
  ledger.wait("launch", demand.launches * rates.launch);
  double memory = ledger["atomics"];
  for (std::size_t level = 1; level < rates.levels.size(); ++level) {
    memory += ledger[rates.levels[level].name];
  }
  const double core = std::max({ledger["l1"], ledger["arithmetic"], ledger["latency"]});
  return std::hypot(core, memory) + ledger["branches"] + ledger["launch"];
}

// Launches queue up, so a pass takes the GPU's time or the host's, whichever is longer. Only one
// launch between two fences is seen whole.
double with_launches(Ledger& ledger, double seconds, int launches, const Work& work,
                     const Rates& rates) {
  const double queued = rates.gpu.queued_launch;
  const auto passes = static_cast<double>(work.passes * work.iterations_per_fence);
  const double whole = std::max(seconds + launches * rates.gpu.launch_gap, launches * queued) +
                       std::max(rates.launch - queued, 0.0) / passes;
  ledger.wait("launch", whole - seconds);
  return whole;
}

// A level's stream also passes the level before it, whose power a simulation counts separately.
std::optional<double> own_watts(const Level& level, const Level& before, const Rates& rates) {
  if (!level.read.watts || !before.read.watts || !rates.idle_watts) return {};
  const double busy = std::min(before.read.seconds / level.read.seconds, 1.0);
  return *level.read.watts - busy * (*before.read.watts - *rates.idle_watts);
}

double simulated_time(Ledger& ledger, Estimate& result, const gpu::Pass& pass, const Rates& rates) {
  const gpu::Usage& usage = pass.usage;
  const Level& l2 = rates.levels[1];
  const Level& dram = rates.levels.back();
  ledger.add("l1", usage.l1, {1, rates.levels[0].read.watts});
  ledger.add(l2.name, std::max(usage.l2_requests, usage.l2_data),
             {1, own_watts(l2, rates.levels[0], rates)});
  ledger.add("atomics", usage.atomics, {1, l2.random_watts[static_cast<int>(Access::atomic)]});
  ledger.add(dram.name, usage.dram, {1, own_watts(dram, l2, rates)});
  ledger.wait("instructions", usage.instructions);
  // The warps mostly wait if no part is busy for half of the time.
  ledger.wait("latency", pass.seconds - ledger[ledger.busiest()]);
  result.traffic[l2.name] = usage.l2_bytes;
  result.traffic[dram.name] = usage.dram_bytes;
  return with_launches(ledger, pass.seconds, pass.launches, result.work, rates);
}

// A GPU's parts work side by side, but its scattered accesses all pass through L2. A
// multiprocessor's warps first wait for memory, and then for their turn at L1 and the arithmetic.
double time_on_gpu(Ledger& ledger, const Demand& demand, const Rates& rates, const Level& streams,
                   double scattered) {
  const Level& l1 = rates.levels[0];
  const double streamed = demand.read_bytes + demand.written_bytes + demand.staged_bytes;
  const double wavefronts =
      demand.l1_wavefronts * rates.machine.device.line_bytes * l1.read.seconds;
  const double lookups = demand.l1_lookups * rates.random[0].at(0);
  ledger.add("l1", std::max(wavefronts, lookups) / l1.read.seconds + streamed, l1.read);
  ledger.wait("thread starts", demand.range_threads * rates.thread_start);
  const double busiest = std::max(scattered, ledger[ledger.busiest()]);
  ledger.wait("latency", demand.dependent_loads * streams.latency);
  const double in_unit = std::hypot(ledger["l1"], ledger["arithmetic"]) + ledger["latency"] +
                         (demand.stages ? ledger["l2"] : 0);
  const double copying = demand.copied_bytes * (streams.read.seconds + streams.write.seconds);
  ledger.add(streams.name, demand.copied_bytes, streams.read);
  ledger.add(streams.name, demand.copied_bytes, streams.write);
  return with_launches(ledger, std::max(busiest, in_unit) + copying, demand.launches, demand.work,
                       rates);
}

Estimate estimate(const Demand& demand, const Rates& rates) {
  Estimate result{.work = demand.work,
                  .counters = demand.counters,
                  .is_simulated = demand.simulated.has_value()};
  for (const Level& level : rates.levels) result.traffic[level.name] = 0;
  result.traffic["l1"] = demand.work.bytes;
  Ledger ledger(rates);
  ledger.add("arithmetic", demand.multiply_adds, rates.multiply_add.at(demand.in_float ? 0 : 1));
  if (demand.simulated) {
    result.seconds = simulated_time(ledger, result, *demand.simulated, rates);
  } else {
    const Level& streams = add_streams(ledger, result, demand, rates);
    const double scattered = add_reuses(ledger, result, demand, rates);
    result.seconds = rates.is_gpu() ? time_on_gpu(ledger, demand, rates, streams, scattered)
                                    : time_on_cpu(ledger, demand, rates);
  }
  result.bottleneck = ledger.busiest();
  result.joules = ledger.joules(result.seconds);
  if (result.joules && rates.most_watts) {
    result.joules = std::min(*result.joules, *rates.most_watts * result.seconds);
  }
  return result;
}

}  // namespace

Estimate fastest(const std::vector<Demand>& demands, const Rates& rates) {
  std::vector<Estimate> estimates;
  estimates.reserve(demands.size());
  for (const Demand& demand : demands) estimates.push_back(estimate(demand, rates));
  return std::ranges::min(estimates, {}, &Estimate::seconds);
}

}  // namespace memstrata::model
