#pragma once

#include <cstdint>
#include <vector>

#include "core/base/sizes.hpp"
#include "core/family/footprint.hpp"
#include "core/machine/machine.hpp"
#include "kernels/pattern/config.hpp"

namespace memstrata::pattern {

inline constexpr int gather_team = 256;
inline constexpr int gpu_batch = 8;  // A GPU's thread has this many accesses in flight.

// A core works on at most this many slots at a time, which stay in its L1.
inline constexpr std::int64_t tile_slots = 1024;
// In a gather or a scatter, it does one round at a time, or this many at once.
inline constexpr int few_parts = 4;
inline constexpr int many_parts = 8;

inline constexpr std::int64_t line_words = 64 / word_bytes;  // A CPU's cache line has this many.

// How the accesses are shared out. A round is some consecutive repetitions, whose accesses in their
// order are its slots. From round to round a slot keeps its place in the pattern and in the dense
// buffer, and its address moves by a fixed step. A group has a worker for every slot, and does
// one run of consecutive rounds.
struct Layout {
  std::int64_t repetitions = 1;  // A round has this many, which is a multiple of wrap.
  std::int64_t slots = 1;
  std::int64_t run = 1;
  std::int64_t groups = 1;
  int team_size = 0;  // A worker is a thread of a team. With 0, a core does many slots at once.
  int warp = 1;       // It divides team_size.
  std::int64_t unused_scratch = 0;  // A team holds these bytes only to keep other teams out.
  bool fetches_sectors = false;     // A cache miss should load 32 bytes, and not their neighbours.
  // A gather stores a sum for each worker. Or it folds those of a warp into one, where the sum of
  // place j counts 2j + 1 times, since even a few stores among the loads slow DRAM down.
  bool folds = false;
  // A GPU's L1 passes each store on to L2. So where a warp's stores would each fill only a part of
  // a sector, a team takes a whole group, stores to its scratch, and then writes those words back.
  bool stages_stores = false;
  // A core cuts a round into blocks of this many repetitions, which differ only in their first
  // word. A block is one tile, unless one repetition needs several.
  std::int64_t block = 1;
  int parts = 1;                 // A core does this many rounds at once.
  bool adjacent_rounds = false;  // The rounds that a core does at once follow each other.
  bool prefetches = false;       // A core prefetches the lines of the next round.
  bool bypasses_cache = false;   // A core stores whole lines with non-temporal stores.
  bool steals = false;           // A core that has finished its own groups takes the others'.
  bool single_core = false;      // The calling thread does all, since a launch would take longer.

  // The best of `trial_layouts` depends on a CPU's prefetchers, about which it tells nothing.
  bool needs_trial = false;

  std::int64_t tiles_per_block(std::int64_t length) const { return divide_up(length, tile_slots); }
  std::int64_t tiles(std::int64_t length) const {
    return divide_up(repetitions, block) * tiles_per_block(length);
  }
  std::int64_t workers() const { return groups * slots; }
  std::int64_t sums() const {
    return folds ? divide_up(workers(), team_size) * team_size / warp : workers();
  }
};

Layout choose_layout(const Config& config, const Machine& machine);

// Returns the ways in which a core might go through the rounds fastest, with `layout` as the first.
// None has more sums than it.
std::vector<Layout> trial_layouts(const Config& config, const Layout& layout);

// Returns a footprint that suffices for any layout that choose_layout can give.
Footprint footprint_of(const Config& config);

std::unique_ptr<Workload> create_workload(const Config& config, const Layout& layout,
                                          std::uint64_t seed);

}  // namespace memstrata::pattern
