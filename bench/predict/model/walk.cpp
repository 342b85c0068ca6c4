#include "bench/predict/model/walk.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/errors.hpp"
#include "core/base/sizes.hpp"

namespace memstrata::model {
namespace {

// This many indices of a uniform pattern fill the caches, and then as many are counted.
constexpr std::int64_t stretch_slots = 1 << 24;
// At most this many indices of one multiprocessor's share are followed.
constexpr std::int64_t unit_slots = 1 << 22;
// About this many indices are prefetched at a time.
constexpr std::int64_t batch_slots = 64;
// A prefetcher, or an open row of DRAM, is assumed to serve a neighbour within this many accesses.
constexpr std::uint32_t stream_reach = 256;

// Feeds a meter with the granules that indices name.
class Walker {
 public:
  Walker(const Pattern& pattern, const Target& target, int granule, double copies,
         std::uint32_t reach)
      : pattern_(pattern),
        target_(target),
        granule_(granule),
        meter_(std::llround(copies * static_cast<double>(pattern.items)) * target.item_bytes /
                       granule_ +
                   1,
               reach) {}

  void visit(std::span<const std::uint32_t> indices, std::int64_t copy = 0) {
    const std::uint64_t offset = copy * pattern_.items;
    for (const std::uint32_t index : indices) {
      meter_.prefetch((offset + index) * target_.item_bytes / granule_);
    }
    for (std::size_t first = 0; first < indices.size(); first += pattern_.lanes) {
      granules_.clear();
      for (const std::uint32_t index : indices.subspan(first, pattern_.lanes)) {
        if (index == idle) continue;
        const std::uint64_t start = (offset + index) * target_.item_bytes;
        for (std::uint64_t at = start / granule_; at * granule_ < start + target_.item_bytes;
             ++at) {
          granules_.push_back(at);
        }
      }
      meter_.request(granules_);
    }
    slots_ += std::ssize(indices);
  }

  void start_counting() {
    meter_.start_counting();
    slots_ = 0;
  }

  std::int64_t slots() const { return slots_; }
  bool is_full() const { return meter_.is_full(); }

  // Returns the reuses, scaled up to a whole pass over all of the target's arrays.
  std::vector<Reuse> reuses(double streamed_bytes, double first_distance) const {
    const double scale =
        pattern_.all_slots() / static_cast<double>(std::max<std::int64_t>(slots_, 1));
    std::vector<Reuse> result =
        meter_.reuses(granule_ * target_.arrays,
                      streamed_bytes / std::max(scale * meter_.accesses(), 1.0), first_distance);
    for (Reuse& reuse : result) {
      reuse.scattered *= scale * target_.arrays;
      reuse.adjacent *= scale * target_.arrays;
    }
    return result;
  }

 private:
  const Pattern& pattern_;
  Target target_;
  int granule_;
  ReuseMeter meter_;
  std::vector<std::uint64_t> granules_;
  std::int64_t slots_ = 0;
};

// Visits one group after another, as a core meets them, and nearly as a GPU's L2 does.
void walk_in_order(Walker& walker, const Pattern& pattern) {
  const bool samples = pattern.is_uniform && pattern.slots > 2 * stretch_slots;
  bool warming = samples;
  Numbers indices;
  for (std::int64_t group = 0; group < pattern.groups && !walker.is_full();) {
    if (samples && walker.slots() >= stretch_slots) {
      if (!warming) return;
      warming = false;
      walker.start_counting();
    }
    indices.clear();
    // Short groups are visited together, so that the meter's cache misses overlap.
    const std::int64_t batch =
        samples ? std::min(batch_slots, stretch_slots - walker.slots()) : batch_slots;
    while (group < pattern.groups && std::ssize(indices) < batch) pattern.append(group++, indices);
    walker.visit(indices);
  }
}

// Returns how many teams a multiprocessor holds at once.
std::int64_t resident_teams(const Teams& teams, const Machine& machine) {
  const Device& device = machine.device;
  const std::int64_t by_scratch =
      device.cache_bytes(1) / std::max<std::int64_t>(teams.scratch_bytes, 1);
  const std::int64_t by_threads =
      teams.most_resident > 0 ? teams.most_resident : machine.threads / device.units / teams.size;
  return std::max<std::int64_t>(std::min(by_scratch, by_threads), 1);
}

// Visits the groups as the first multiprocessor meets them. Teams are dealt out round-robin, and
// the warps of a multiprocessor alternate.
void walk_on_unit(Walker& walker, const Pattern& pattern, const Teams& teams,
                  const Machine& machine) {
  const std::int64_t team_warps = divide_up(teams.size, pattern.lanes);
  const std::int64_t units = machine.device.units;
  const std::int64_t end = std::llround(pattern.all_groups());
  const std::int64_t resident = resident_teams(teams, machine);
  // Returns the first group of a resident team in the multiprocessor's nth turn.
  const auto first_group = [&](std::int64_t turn, std::int64_t team) {
    return ((turn / teams.turns * resident + team) * units * teams.turns + turn % teams.turns) *
           team_warps;
  };
  const std::size_t batch = std::size_t{1} * teams.in_flight * pattern.lanes;
  // Each warp has the number of its copy and its indices.
  std::vector<std::pair<std::int64_t, Numbers>> warps;
  for (std::int64_t turn = 0; first_group(turn, 0) < end && walker.slots() < unit_slots; ++turn) {
    warps.clear();
    std::size_t longest = 0;
    for (std::int64_t team = 0; team < resident; ++team) {
      const std::int64_t next = first_group(turn, team);
      for (std::int64_t group = next; group < std::min(next + team_warps, end); ++group) {
        Numbers& indices = warps.emplace_back(group / pattern.groups, Numbers()).second;
        pattern.append(group % pattern.groups, indices);
        longest = std::max(longest, indices.size());
      }
    }
    for (std::size_t first = 0; first < longest; first += batch) {
      for (const auto& [copy, indices] : warps) {
        if (first >= indices.size()) continue;
        walker.visit(std::span(indices).subspan(first, std::min(batch, indices.size() - first)),
                     copy);
      }
    }
  }
}

// Takes the reuses below `border` from one multiprocessor's own accesses, and those above it from
// the accesses of all. What remains is served by L2.
std::vector<Reuse> joined(const std::vector<Reuse>& own, const std::vector<Reuse>& all,
                          double border) {
  std::vector<Reuse> result;
  Reuse rest{border};
  for (const Reuse& reuse : own) {
    if (reuse.distance < border) {
      result.push_back(reuse);
    } else {
      rest.scattered += reuse.scattered;
      rest.adjacent += reuse.adjacent;
    }
  }
  double kept = rest.count();
  for (const Reuse& reuse : all) {
    if (reuse.distance < border) continue;
    result.push_back(reuse);
    kept -= reuse.count();
  }
  if (kept > 0) {
    const double share = kept / rest.count();
    result.push_back({border, share * rest.scattered, share * rest.adjacent});
  }
  return result;
}

// Returns how many of a CPU's threads work on the same items at one time. The distances of `reuses`
// must not include streams.
double sharers(const std::vector<Reuse>& reuses, double target_bytes, int threads) {
  double left = 0;
  for (const Reuse& reuse : std::span(reuses).first(reuses.size() - 1)) left += reuse.count();
  const double outliers = left / 100;
  double reach = 0;
  for (const Reuse& reuse : reuses) {
    if (left <= outliers) break;
    reach = reuse.distance;
    left -= reuse.count();
  }
  return std::max(threads * std::min(reach / target_bytes, 1.0), 1.0);
}

void add_on_cpu(Demand& demand, const Walker& walker, double streamed, double target_bytes,
                const Rates& rates) {
  const Machine& machine = rates.machine;
  // Plain additions go to outputs of the threads' own.
  const double sharing = demand.access == Access::update ? 1
                                                         : sharers(walker.reuses(0, target_bytes),
                                                                   target_bytes, machine.threads);
  if (demand.access == Access::atomic && sharing > 1 &&
      target_bytes < static_cast<double>(beyond_cache * machine.device.last_cache_bytes())) {
    throw Unavailable("threads would take cached lines from each other, which no rate covers");
  }
  // In Random each thread has a table of its own. Threads that share theirs need less room.
  const double sharing_cache = std::max(sharing / machine.device.caches.back().instances, 1.0);
  // What has left a core's own caches stays beyond them.
  const std::size_t last = rates.private_levels();
  const double beyond_own =
      std::min(2 * rates.levels[last - 1].capacity, rates.levels[last].capacity);
  demand.reuses = walker.reuses(streamed, demand.work.dram_bytes);
  for (Reuse& reuse : demand.reuses) {
    reuse.distance = std::max(reuse.distance / sharing_cache, std::min(reuse.distance, beyond_own));
  }
  demand.reuses.back().distance = demand.work.dram_bytes / machine.threads;
}

}  // namespace

void add_accesses(Demand& demand, const Pattern& pattern, const Target& target, const Teams& teams,
                  const Rates& rates) {
  const double streamed = demand.read_bytes + demand.written_bytes;
  Walker in_order(pattern, target, demand.fetch_bytes(rates), 1, stream_reach);
  walk_in_order(in_order, pattern);
  if (!rates.is_gpu()) {
    add_requests(demand, pattern, target, rates);
    const double target_bytes =
        pattern.copies * static_cast<double>(pattern.items) * target.bytes();
    return add_on_cpu(demand, in_order, streamed, target_bytes, rates);
  }
  const Machine& machine = rates.machine;
  const Requests requests = count_requests(pattern, target, machine.device);
  const double border = 4 * rates.levels[0].capacity;
  const double first_distance = std::max(demand.work.dram_bytes, border);
  demand.dependent_loads += dependent_loads_of(pattern, teams, machine);
  demand.reuses = in_order.reuses(streamed, first_distance);
  demand.l1_wavefronts += requests.wavefronts;
  demand.l1_lookups += requests.lines;
  // L2 gains from neighbours only within one request.
  Walker on_unit(pattern, target, rates.granule(), pattern.copies, 0);
  walk_on_unit(on_unit, pattern, teams, machine);
  demand.reuses = joined(on_unit.reuses(streamed, first_distance), demand.reuses, border);
}

void add_requests(Demand& demand, const Pattern& pattern, const Target& target,
                  const Rates& rates) {
  if (rates.is_gpu()) {
    demand.l1_wavefronts += count_requests(pattern, target, rates.machine.device).wavefronts;
  } else {
    const int stores = demand.access == Access::load ? 0 : target.loads();
    demand.loads_and_stores += pattern.all_slots() * (1 + target.loads() + stores);
  }
}

double dependent_loads_of(const Pattern& pattern, const Teams& teams, const Machine& machine) {
  const auto resident =
      static_cast<double>(machine.device.units * resident_teams(teams, machine) * teams.size);
  const double threads = pattern.all_groups() * pattern.lanes;
  const double each = std::ceil(pattern.all_slots() / std::max(threads, 1.0) / teams.in_flight);
  return std::max(threads / resident, 1.0) * (each + teams.other_loads);
}

}  // namespace memstrata::model
