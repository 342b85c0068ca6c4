#include "kernels/pattern/layout.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <set>
#include <utility>

#include "core/base/sizes.hpp"

namespace memstrata::pattern {
namespace {

constexpr std::int64_t least_slots = 256;

constexpr std::int64_t most_sums = std::int64_t{1} << 22;
constexpr std::int64_t most_workers = std::int64_t{1} << 35;  // Teams are counted in 31 bits.

std::int64_t round_repetitions(const Config& config, std::int64_t slots = least_slots) {
  const std::int64_t wanted = std::min(divide_up(slots, config.length), config.count);
  return round_up(wanted, config.wrap);
}

// Returns the most words by which an access lies before an earlier one of its repetition.
std::int64_t longest_step_back(const Access& access) {
  std::int64_t longest = 0;
  for (std::int64_t j = 0, farthest = 0; j < access.length(); ++j) {
    farthest = std::max(farthest, access[j]);
    longest = std::max(longest, farthest - access[j]);
  }
  return longest;
}

// Returns whether each access lies the same number of words after the one before, even from one
// repetition to the next.
bool has_one_stride(const Access& access) {
  const std::int64_t stride = access.delta / access.length();
  for (std::int64_t j = 1; j < access.length(); ++j) {
    if (access[j] - access[j - 1] != stride) return false;
  }
  return access.delta % access.length() == 0;
}

// DRAM is fastest when the whole GPU sweeps it in order, which takes short runs. L1 serves the
// words that come again within a run, which takes long ones.
std::int64_t gpu_run(const Config& config, double reuse) {
  if (config.stores) {
    // Stores with gaps between them make DRAM read and write, and are the most sensitive to order.
    const Access& stores = *config.stores;
    const bool has_gaps =
        stores.array_words(config.count) / 3 * 2 > stores.distinct_words(config.count);
    return has_gaps && stores.delta > 0 ? 1 : 4;
  }
  if (reuse >= 2) return reuse >= 8 ? 256 : 64;
  const bool line_for_each_word = config.loads->delta >= 16 * config.length;
  if (line_for_each_word) return 1;
  // In a shuffled pattern several warps share each sector, and a long run lets them drift apart.
  return longest_step_back(*config.loads) == 0 ? 32 : gpu_batch;
}

// A scatter that skips whole sectors of DRAM is up to a tenth faster with few stores in flight.
constexpr int thin_team = 128;
constexpr int thin_teams = 4;                    // A multiprocessor runs this many.
constexpr std::int64_t most_scratch = 46 * kib;  // Kokkos gives a thin team no more.

bool scatters_thinly(const Config& config, const Device& device) {
  constexpr std::int64_t gap_words = 8;
  if (config.loads || device.cache_bytes(1) == 0) return false;
  const Access& stores = *config.stores;
  for (std::int64_t j = 1; j < std::min<std::int64_t>(config.length, device.warp_width); ++j) {
    if (stores[j] - stores[j - 1] < gap_words) return false;
  }
  return stores.delta >= gap_words * config.length &&
         config.length * config.count >= device.last_cache_bytes() / word_bytes;
}

// A team stages at most this many words, with a byte each for its marks.
constexpr std::int64_t most_staged_words = 4096;

// Returns whether a round fits the stage, and its warps write to its sectors at least one and a
// half times over. Teams must own their words, so repetitions may not overlap.
bool repays_staging(const Config& config, const Layout& layout) {
  constexpr std::int64_t sector_words = 4;
  if (!config.stores || config.atomic_writes) return false;
  const Access& stores = *config.stores;
  if (stores.outer.largest >= stores.delta || layout.slots > most_staged_words ||
      stores.delta > most_staged_words / layout.repetitions) {
    return false;
  }
  std::set<std::int64_t> sectors;
  std::set<std::pair<std::int64_t, std::int64_t>> writes;
  for (std::int64_t slot = 0; slot < layout.slots; ++slot) {
    const std::int64_t word = stores[slot % config.length] + slot / config.length * stores.delta;
    sectors.insert(word / sector_words);
    writes.emplace(slot / layout.warp, word / sector_words);
  }
  return 2 * writes.size() >= 3 * sectors.size();
}

// Returns the groups among which the threads of a CPU share `rounds` rounds of `tiles` tiles.
std::int64_t core_groups(const Config& config, std::int64_t threads, std::int64_t rounds,
                         std::int64_t tiles) {
  // Groups that store to the same words would do little but pass their lines between the cores.
  if (config.stores && config.stores->delta == 0 && !config.atomic_writes) return 1;
  const std::int64_t plenty = 8 * threads;  // So many tasks leave no thread idle for long.
  if (rounds >= plenty) return threads;
  return tiles >= plenty ? 1 : threads / std::gcd(threads, tiles);
}

std::int64_t block_repetitions(const Config& config, const Layout& layout) {
  return std::clamp<std::int64_t>(tile_slots / config.length, 1, layout.repetitions);
}

// With two sparse arrays, several parts would slow DRAM down, and atomics gain nothing from them.
bool takes_parts(const Config& config) {
  return !(config.loads && config.stores) && !config.atomic_writes;
}

void plan_for_cores(const Config& config, const Machine& machine, std::int64_t rounds,
                    Layout& layout) {
  const Access& side = config.leading_side();
  const std::int64_t accesses = config.length * config.count;
  layout.block = block_repetitions(config, layout);
  layout.parts = takes_parts(config) ? few_parts : 1;
  const std::int64_t groups =
      core_groups(config, machine.threads, rounds, layout.tiles(config.length));
  // Stealing pays once a core works for about 50 us, in which it passes this many words.
  constexpr std::int64_t long_share = std::int64_t{1} << 19;
  constexpr std::int64_t stolen_groups = 8;  // A core's share then has this many.
  // An access far from all others takes as long as four lines of a stream.
  const std::int64_t passed = std::min(side.array_words(config.count), 4 * line_words * accesses);
  layout.steals = groups > 1 && std::max(accesses, passed) >= long_share * machine.threads &&
                  rounds >= many_parts * stolen_groups * groups;
  layout.run = divide_up(rounds, layout.steals ? stolen_groups * groups : groups);
  const auto exceeds_cache = [&machine](std::int64_t words) {
    return words > 2 * machine.device.last_cache_bytes() / word_bytes;
  };
  // The hardware prefetchers lose a pattern that jumps back by several lines, or that skips lines
  // unevenly. That matters unless it mostly reuses words.
  const bool jumps_back = side.delta >= config.length && longest_step_back(side) > 4 * line_words;
  const bool skips_lines = side.delta >= 2 * line_words * config.length && !has_one_stride(side);
  const bool exceeds_l2 =
      side.array_words(config.count) > machine.threads * machine.device.cache_bytes(2) / word_bytes;
  layout.prefetches = exceeds_l2 && (jumps_back || skips_lines);
  // A trial takes several passes, which must not each take seconds.
  layout.needs_trial = accesses / machine.threads <= std::int64_t{1} << 31;
  // Rounds from several parts of the array must each keep their own window in L1.
  const std::int64_t window = std::min(side.outer.largest, line_words * config.length);
  layout.adjacent_rounds = few_parts * side.delta * layout.repetitions < window &&
                           few_parts * word_bytes * window > machine.device.cache_bytes(1) / 2;
  if (!config.stores) {
    layout.bypasses_cache = exceeds_cache(2 * layout.slots);
  } else if (exceeds_cache(config.loads ? 2 * accesses : accesses + config.dense_words())) {
    // A word that is stored again would go to DRAM each time.
    layout.bypasses_cache = config.stores->distinct_words(config.count) == accesses;
  }
}

}  // namespace

Layout choose_layout(const Config& config, const Machine& machine) {
  Layout layout{.repetitions = round_repetitions(config)};
  if (machine.device.is_gpu && config.stores && config.stores->delta == config.length &&
      has_one_stride(*config.stores)) {
    // A round of whole warps keeps their stores aligned.
    const std::int64_t warp = machine.device.warp_width;
    const std::int64_t step = std::lcm(config.wrap, warp / std::gcd(warp, config.length));
    if (step <= config.count / 16) layout.repetitions = round_up(layout.repetitions, step);
  }
  layout.slots = layout.repetitions * config.length;
  const std::int64_t rounds = divide_up(config.count, layout.repetitions);
  if (machine.device.is_gpu) {
    const int warp = layout.warp = machine.device.warp_width;
    const bool thin = scatters_thinly(config, machine.device);
    if (thin)
      layout.unused_scratch =
          std::min(machine.device.cache_bytes(1) / (thin_teams + 1), most_scratch);
    const std::int64_t largest = thin            ? thin_team
                                 : config.stores ? machine.max_team_size
                                                 : gather_team;
    const std::int64_t limit = config.team_limit > 0 ? config.team_limit : largest;
    layout.team_size =
        static_cast<int>(std::clamp<std::int64_t>(limit / warp * warp, warp, largest));
    const double reuse = config.reuse();
    // Even a gather too small to fill the GPU is fastest with a batch of loads for each thread.
    // Whole batches spare it the waits for the smaller ones, and a second wave of a few teams.
    const std::int64_t accesses = rounds * layout.slots;
    const std::int64_t share =
        config.stores ? std::max<std::int64_t>(accesses / machine.threads, 1)
                      : std::min(round_up(divide_up(accesses, machine.threads), gpu_batch), rounds);
    layout.run = std::min(share, gpu_run(config, reuse));
    layout.fetches_sectors = !config.stores && reuse < 2;
    layout.folds = !config.stores && config.wrap == 1;
    if (!thin && repays_staging(config, layout)) {
      layout.stages_stores = true;
      layout.team_size = std::min(layout.team_size, static_cast<int>(round_up(layout.slots, warp)));
      // With a power of two, a team's words begin on a sector more often.
      const std::int64_t fitting = most_staged_words / (config.stores->delta * layout.repetitions);
      layout.run = std::bit_floor(
          static_cast<unsigned>(std::min({fitting, 2 * share, std::int64_t{gpu_batch}})));
    }
  } else {
    plan_for_cores(config, machine, rounds, layout);
  }
  const std::int64_t workers = config.stores  ? most_workers
                               : layout.folds ? most_sums * layout.warp
                                              : most_sums;
  layout.run =
      std::max(layout.run, divide_up(rounds, std::max<std::int64_t>(workers / layout.slots, 1)));
  layout.groups = divide_up(rounds, layout.run);
  return layout;
}

std::vector<Layout> trial_layouts(const Config& config, const Layout& layout) {
  std::vector<Layout> layouts = {layout};
  const auto add = [&](int parts, bool prefetches) -> Layout& {
    Layout& added = layouts.emplace_back(layout);
    added.parts = parts;
    added.prefetches = prefetches;
    return added;
  };
  add(layout.parts, !layout.prefetches);
  // One core makes this many accesses in about the time that it takes to wake the others.
  if (config.length * config.count <= std::int64_t{1} << 15 && !config.atomic_writes) {
    Layout& alone = add(layout.parts, false);
    alone.single_core = true;
    alone.run *= std::exchange(alone.groups, 1);
  }
  if (!takes_parts(config)) return layouts;
  add(1, false);
  add(1, true);
  add(many_parts, false);
  // Short rounds that follow each other share their lines, and leave a gather few sums to store.
  Layout& close = add(many_parts, false);
  close.adjacent_rounds = true;
  close.repetitions = round_repetitions(config, least_slots / 4);
  close.slots = close.repetitions * config.length;
  close.block = block_repetitions(config, close);
  const std::int64_t rounds = divide_up(config.count, close.repetitions);
  close.run = divide_up(rounds, layout.groups);
  close.groups = divide_up(rounds, close.run);
  return layouts;
}

Footprint footprint_of(const Config& config) {
  // A scatter has a dense buffer, and a gather's check adds up as many words.
  std::int64_t words = config.dense_words();
  for (const auto& side : {config.loads, config.stores}) {
    if (!side) continue;
    words = saturating_sum({words, side->array_words(config.count), side->outer.length,
                            side->inner.length, config.length});
  }
  const std::int64_t slots = round_repetitions(config) * config.length;
  const std::int64_t sums = gather_team + slots + std::min(most_sums, config.length * config.count);
  const std::int64_t marks = config.stores ? config.stores->array_words(config.count) : 0;
  words = saturating_sum({words, config.stores ? 0 : sums});
  return {.device = saturating_sum({saturating_product({word_bytes, words}), marks}),
          .pageable = 4 * word_bytes * std::max(config.length, tile_slots)};
}

}  // namespace memstrata::pattern
