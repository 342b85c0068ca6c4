#include "bench/predict/model/gpu/launch.hpp"

#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "bench/predict/model/reuse.hpp"
#include "core/base/parallel.hpp"
#include "core/base/sizes.hpp"

namespace memstrata::model::gpu {
namespace {

constexpr int sampled_units = 4;
// A sampled multiprocessor is filled at most this many times.
constexpr int sampled_waves = 6;
// One gathered granule in 2 to this power is followed through L2.
constexpr int sampled_granule_bits = 4;

// Returns the reuses of all gathered granules of one copy. The last are the first touches.
std::vector<Reuse> reuses_of(const Footprint& footprint, int granule_bytes) {
  const Target& items = footprint.items;
  const int granule_bits = std::countr_zero(static_cast<unsigned>(granule_bytes));
  const std::int64_t granules = footprint.columns * items.item_bytes >> granule_bits;
  // A matrix with few granules is followed whole.
  const int bits = granules < 1 << 14 ? 0 : sampled_granule_bits;
  ReuseMeter meter(granules >> bits, 0);
  for (const std::uint32_t column : footprint.column_indices) {
    // Of each run of granules, a hash picks one.
    const std::uint64_t granule = std::uint64_t{column} * items.item_bytes >> granule_bits;
    const std::uint64_t run = granule >> bits;
    if (((granule ^ run * 0x9e3779b97f4a7c15U >> 40) & ((1U << bits) - 1)) != 0) continue;
    if (column < footprint.columns) meter.request({&run, 1});
  }
  const double each = footprint.bytes / footprint.copies;
  const double passing =
      std::max(each - static_cast<double>(footprint.columns * items.bytes()), 0.0);
  const double scale =
      std::max(1.0, 1.0 * items.item_bytes / granule_bytes) * (items.arrays << bits);
  std::vector<Reuse> reuses =
      meter.reuses(granule_bytes * scale, passing / std::max(meter.accesses(), 1.0), each);
  for (Reuse& reuse : reuses) reuse = {reuse.distance, reuse.count() * scale};
  return reuses;
}

// Returns whether the first quarter of the entries touches over half of the columns' granules.
bool reaches_all_early(const Footprint& footprint, int granule_bytes) {
  const int shift = std::countr_zero(
      std::bit_floor<unsigned>(std::max(granule_bytes / footprint.items.item_bytes, 1)));
  std::vector<std::uint8_t> touched((footprint.columns >> shift) + 1);
  for (const std::uint32_t column :
       footprint.column_indices.first(footprint.column_indices.size() / 4)) {
    touched[column >> shift] = 1;
  }
  return 2 * std::ranges::count(touched, 1) > std::ssize(touched);
}

// Returns the surroundings, with the counts of the whole pass. A first touch misses L2 as a stream
// does. A later one misses it as often as Random's time at that distance implies.
Surroundings surroundings_of(const Footprint& footprint, const Rates& rates) {
  const Level& dram = rates.levels.back();
  const int pair = 2 * rates.granule();
  const Curve& curve =
      rates.random.at(static_cast<int>(footprint.adds ? Access::atomic : Access::load));
  const double hit = footprint.adds ? rates.gpu.l2_addition : rates.gpu.l2_request;
  const double miss = curve.at(std::numeric_limits<double>::infinity());
  const std::vector<Reuse> reuses = reuses_of(footprint, pair);
  Surroundings around{.stream_misses = interpolate(rates.gpu.stream_misses, footprint.bytes),
                      .spans_l2 = footprint.bytes > rates.levels[1].capacity,
                      .reaches_all_early = reaches_all_early(footprint, pair),
                      .first_touches = footprint.copies * reuses.back().count(),
                      .fetch_bytes = pair * (footprint.adds ? 2.0 : 1.0)};
  double again = 0;
  for (const Reuse& reuse : std::span(reuses).first(reuses.size() - 1)) {
    if (reuse.distance <= rates.levels[1].capacity || miss <= hit) continue;
    again += footprint.copies * reuse.count() *
             std::clamp((curve.at(reuse.distance) - hit) / (miss - hit), 0.0, 1.0);
  }
  const double first = around.stream_misses * around.first_touches;
  const double in_order = pair * (dram.read.seconds + (footprint.adds ? rates.gpu.mixed_write : 0));
  around.fetches = first + again;
  around.fetch_seconds = again > 0 ? std::lerp(in_order, miss, again / around.fetches) : in_order;
  return around;
}

// Additions to one line take turns, and the copies reach their most frequent column one after
// another, unless the GPU holds the rows of several.
double hottest_line_seconds(const Footprint& footprint, const Rates& rates) {
  constexpr std::size_t stride = 61;
  std::vector<std::uint32_t> sample;
  for (std::size_t at = 0; at < footprint.column_indices.size(); at += stride) {
    const std::uint32_t column = footprint.column_indices[at];
    if (column < footprint.columns) sample.push_back(column);
  }
  std::ranges::sort(sample);
  std::ptrdiff_t most = 0;
  for (auto first = sample.begin(); first != sample.end();) {
    const auto end = std::upper_bound(first, sample.end(), *first);
    most = std::max(most, end - std::exchange(first, end) - 1);
  }
  const double at_once =
      std::max(rates.machine.threads / static_cast<double>(footprint.columns), 1.0);
  return static_cast<double>(most * stride) * rates.gpu.line_addition *
         std::max(footprint.copies / at_once, 1.0);
}

// Teams are dealt out to the multiprocessors in rounds, one to each.
class Launch {
 public:
  Launch(const Kernel& kernel, const Surroundings& whole, const Rates& rates)
      : kernel_(kernel),
        rates_(rates),
        units_(rates.machine.device.units),
        resident_(resident_teams(kernel, rates.machine)),
        rounds_(divide_up(kernel.teams, units_)),
        around_(whole) {
    const auto teams = static_cast<double>(kernel.teams);
    around_.sharers = teams / static_cast<double>(rounds_);
    around_.fetches *= kernel.gathers ? 1 / teams : 0;
    around_.first_touches *= kernel.gathers ? 1 / teams : 0;
  }

  Pass run(int samples, bool has_copies) const {
    const std::int64_t count = std::min<std::int64_t>(rounds_, sampled_waves * resident_);
    const double scale = static_cast<double>(rounds_) / static_cast<double>(count);
    std::vector<Timeline> timelines(samples);
    parallel::for_tasks(samples, [&](std::int64_t sample) {
      const double phase = std::fmod(first_phase() + static_cast<double>(sample) / samples, 1);
      timelines[sample] = run_teams(kernel_, sampled_teams(count, phase), around_, rates_);
    });
    Pass pass{.launches = 1};
    double last_start = 0;
    std::vector<double> drains;
    for (const Timeline& timeline : timelines) {
      last_start += (timeline.last_start + (scale - 1) * timeline.at_full_pace) / samples;
      drains.push_back(timeline.end - timeline.last_start);
      pass.usage.add(timeline.usage, scale / samples);
    }
    pass.usage.l2_bytes *= around_.sharers;
    pass.usage.dram_bytes *= around_.sharers;
    // The slowest multiprocessor ends the launch. But a long row in the sample may lie anywhere in
    // the launch, so that is left to the stragglers.
    std::ranges::sort(drains);
    pass.seconds = last_start + std::min(drains.back(), 2 * drains[(samples - 1) / 2]);
    pass.seconds = std::max(pass.seconds, stragglers_end(last_start, has_copies));
    return pass;
  }

 private:
  // Returns the place in a round of the first sampled multiprocessor, from 0 to 1. If all teams
  // run at once, that is the place of the one with the most work.
  double first_phase() const {
    if (rounds_ > resident_ || !kernel_.heaviest) return 0.375;
    const double place = (static_cast<double>(*kernel_.heaviest) + 0.5) / around_.sharers;
    return place - std::floor(place);
  }

  // Returns one multiprocessor's teams in `count` rounds, from all parts of the launch.
  std::vector<std::int64_t> sampled_teams(std::int64_t count, double phase) const {
    const auto place = [phase](std::int64_t part, std::int64_t parts, std::int64_t whole) {
      return static_cast<std::int64_t>((static_cast<double>(part) + phase) *
                                       static_cast<double>(whole) / static_cast<double>(parts));
    };
    std::vector<std::int64_t> teams(count);
    for (std::int64_t n = 0; n < count; ++n) {
      teams[n] = place(place(n, count, rounds_), rounds_, kernel_.teams);
    }
    return teams;
  }

  // If `is_cold`, nothing that the team gathers is in L2.
  double seconds_alone(std::int64_t team, bool is_cold) const {
    Surroundings alone = around_;
    alone.sharers = 1;
    if (is_cold) alone.fetches = std::numeric_limits<float>::max();
    return run_teams(kernel_, {&team, 1}, alone, rates_).end;
  }

  double seconds_among_others(std::int64_t team) const {
    const std::int64_t before = std::min(resident_, team / units_);
    const std::int64_t end = std::min(kernel_.teams, team + 2 * resident_ * units_ + 1);
    std::vector<std::int64_t> teams;
    for (std::int64_t other = team - before * units_; other < end; other += units_) {
      teams.push_back(other);
    }
    return run_teams(kernel_, teams, around_, rates_).durations[before];
  }

  // Returns when the last team with a long row ends.
  double stragglers_end(double last_start, bool has_copies) const {
    const std::vector<std::int64_t>& teams = kernel_.stragglers;
    if (teams.empty()) return 0;
    const auto start_of = [&](std::int64_t team) {
      const auto at_once = static_cast<double>(units_ * resident_);
      return last_start * std::max(static_cast<double>(team) - at_once, 0.0) /
             std::max(static_cast<double>(kernel_.teams) - at_once, 1.0);
    };
    std::vector<double> alone(teams.size());
    parallel::for_tasks(std::ssize(teams),
                        [&](std::int64_t n) { alone[n] = seconds_alone(teams[n], false); });
    double end = 0;
    // Only the team that is last at half its speed is run again, among its neighbours.
    std::pair<double, std::int64_t> latest;
    for (std::size_t n = 0; n < teams.size(); ++n) {
      end = std::max(end, start_of(teams[n]) + alone[n]);
      latest = std::max(latest, {start_of(teams[n]) + 2 * alone[n], teams[n]});
    }
    end = std::max(end, start_of(latest.second) + seconds_among_others(latest.second));
    // The first copy's longest row may outlast the later copies, which push its items out of L2.
    const bool may_be_cold = has_copies && around_.stream_misses > 0.5;
    return may_be_cold ? std::max(end, seconds_alone(teams.back(), true)) : end;
  }

  const Kernel& kernel_;
  const Rates& rates_;
  std::int64_t units_;
  std::int64_t resident_;
  std::int64_t rounds_;
  Surroundings around_;
};

}  // namespace

void Pass::add(const Pass& other, double times) {
  seconds += times * other.seconds;
  launches += other.launches;
  usage.add(other.usage, times);
}

Pass fastest_pass(const std::vector<Launches>& rivals, const Footprint& footprint,
                  const Rates& rates) {
  const Surroundings whole = surroundings_of(footprint, rates);
  const auto run = [&](const Launches& launches, int samples) {
    Pass pass;
    for (const Kernel& kernel : launches) {
      pass.add(Launch(kernel, whole, rates).run(samples, footprint.copies > 1), 1);
    }
    return pass;
  };
  // One multiprocessor chooses among the rivals, and the whole sample then times the winner.
  std::vector<double> trials(rivals.size());
  if (rivals.size() > 1) {
    parallel::for_tasks(std::ssize(rivals),
                        [&](std::int64_t rival) { trials[rival] = run(rivals[rival], 1).seconds; });
  }
  Pass pass = run(rivals[std::ranges::min_element(trials) - trials.begin()], sampled_units);
  if (footprint.adds) {
    const double serial = hottest_line_seconds(footprint, rates);
    pass.seconds = std::max(pass.seconds, serial);
    pass.usage.atomics = std::max(pass.usage.atomics, serial);
  }
  return pass;
}

}  // namespace memstrata::model::gpu
