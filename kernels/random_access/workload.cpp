#include "kernels/random_access/workload.hpp"

#include <algorithm>
#include <bit>

#include "core/base/stopwatch.hpp"
#include "core/kokkos/atomics.hpp"
#include "core/kokkos/check.hpp"
#include "core/kokkos/cpu_loops.hpp"
#include "core/kokkos/kokkos.hpp"
#include "core/machine/mapping.hpp"
#include "kernels/common/place.hpp"

namespace memstrata::random_access {
namespace {

// A walker follows `chains` sequences of x = multiplier x + increment (Knuth's MMIX), each for
// `steps` steps. The top bits of x choose the word; a hash for each would be the limit in a cache.
constexpr Word multiplier = 6364136223846793005U;
constexpr Word increment = 1442695040888963407U;
constexpr int chains = on_gpu ? 4 : 8;

// An update keeps a word's upper bits and stores the pass's tag below them. So whichever thread
// wins a race, the table and every sum come out the same.
constexpr int tag_bits = 8;
constexpr Word tag_mask = (Word{1} << tag_bits) - 1;

// A double starts as, and gains, such small whole numbers that it holds every sum exactly.
KOKKOS_FORCEINLINE_FUNCTION int small_part(Word bits) {
  return 1 + static_cast<int>(bits >> 20 & 0xff);
}

KOKKOS_FORCEINLINE_FUNCTION Word next_state(Word x) {
  return in_register(multiplier * x + increment);
}

// A phase generates all indices of the pass again, and leaves out those of the other phases.
template <Op kind, bool phased>
struct Walker {
  Walk walk;

  // Loads from or adds to the word of this state. Returns the upper bits that it loaded.
  KOKKOS_FORCEINLINE_FUNCTION static Word visit(Word* table, int shift, Word x) {
    if constexpr (kind == Op::atomic) {
      add_atomically(table[x >> shift], x);
    } else if constexpr (kind == Op::atomic_double) {
      add_atomically<double>(reinterpret_cast<double*>(table)[x >> shift], small_part(x));
    } else {
      return table[x >> shift] & ~tag_mask;
    }
    return 0;
  }

  KOKKOS_FORCEINLINE_FUNCTION static Word walk_directly(const Walk& own, Word* table, Word* x) {
    Word sum = 0;
    for (int step = 0; step < own.steps; ++step) {
      // A GPU's thread has all its loads in flight before the first store.
      Word loaded[chains] = {};
      MEMSTRATA_UNROLL
      for (int c = 0; c < chains; ++c) {
        x[c] = next_state(x[c]);
        if (!phased || own.is_in_phase(x[c])) loaded[c] = visit(table, own.shift, x[c]);
        sum = in_register(sum + loaded[c]);
      }
      if constexpr (kind == Op::update) {
        MEMSTRATA_UNROLL
        for (int c = 0; c < chains; ++c) {
          if (!phased || own.is_in_phase(x[c])) table[x[c] >> own.shift] = loaded[c] | own.tag;
        }
      }
    }
    return sum;
  }

  // A CPU would mispredict the test of each index, so it collects a batch of them without a branch.
  KOKKOS_FORCEINLINE_FUNCTION static Word walk_in_batches(const Walk& own, Word* table, Word* x) {
    constexpr int batch = 512;
    Word kept[batch + chains];
    Word sum = 0;
    for (int step = 0; step < own.steps;) {
      int count = 0;
      for (; step < own.steps && count < batch; ++step) {
        for (int c = 0; c < chains; ++c) {
          kept[count] = x[c] = next_state(x[c]);
          count += own.is_in_phase(x[c]) ? 1 : 0;
        }
      }
      for (int k = 0; k < count; ++k) {
        const Word loaded = visit(table, own.shift, kept[k]);
        if constexpr (kind == Op::update) table[kept[k] >> own.shift] = loaded | own.tag;
        sum += loaded;
      }
    }
    return sum;
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index walker) const {
    const Walk own = walk;
    Word* const table = in_register(own.table + walker * own.stride);
    Word x[chains];
    MEMSTRATA_UNROLL
    for (int c = 0; c < chains; ++c) x[c] = own.starts.bits(walker * chains + c);
    Word sum = phased && own.first_word > 0 ? own.sums[walker] : 0;
    if constexpr (phased && !on_gpu) {
      sum += walk_in_batches(own, table, x);
    } else {
      sum += walk_directly(own, table, x);
    }
    own.sums[walker] = sum;
  }
};

template <Op kind>
void launch(const Walk& walk) {
  const Range walkers(0, walk.walkers);
  if (walk.phase_words == 0) {
    Kokkos::parallel_for("Random", walkers, Walker<kind, false>{walk});
  } else {
    Kokkos::parallel_for("Random", walkers, Walker<kind, true>{walk});
  }
}

// Times loads that keep to the whole table, to its first half, to its first quarter and so on.
// The sizes take turns and each one's best trial counts, so that a burst of noise makes no cliff.
std::optional<Reach> measure_reach(const Walk& walk, const Accesses& accesses) {
  if (accesses.least_probed_bytes == 0) return {};
  hierarchy::Curve rates;
  for (int trial = 0; trial < 3; ++trial) {
    Walk part = walk;
    for (Index bytes = 8 * accesses.words; bytes >= accesses.least_probed_bytes; bytes /= 2) {
      const double seconds = time_passes(1, [&part] { launch<Op::load>(part); });
      rates[bytes] = std::max(rates[bytes], 1 / seconds);
      ++part.shift;
    }
  }
  return find_reach(rates);
}

// The table's first contents, and a weight for each word.
struct Contents {
  Random values;
  Random weights;
  Index words;  // This counts all tables together.
  bool real;

  KOKKOS_INLINE_FUNCTION Word addend(Word bits) const { return real ? small_part(bits) : bits; }
  KOKKOS_INLINE_FUNCTION Word at(Index word) const { return addend(values.bits(word) & ~tag_mask); }
  KOKKOS_INLINE_FUNCTION Word weight(Index word) const { return weights.bits(word) | 1; }
};

Problem check_loads(const Walk& walk, const Contents& contents, bool updates) {
  return check_each(
      "Random::verify", walk.walkers, KOKKOS_LAMBDA(Index walker) {
        Word sum = 0;
        for (Index chain = walker * chains; chain < (walker + 1) * chains; ++chain) {
          Word x = walk.starts.bits(chain);
          for (int step = 0; step < walk.steps; ++step) {
            x = x * multiplier + increment;
            const Index word = walker * walk.stride + static_cast<Index>(x >> walk.shift);
            sum += contents.at(word);
            if (updates && walk.table[word] != (contents.at(word) | walk.tag)) return false;
          }
        }
        return walk.sums[walker] == sum;
      });
}

// The weighted sum of what the words gained must be that of what was added, modulo 2^64.
Problem check_additions(const Walk& walk, const Contents& contents, Word passes) {
  Word gained = 0;
  Kokkos::parallel_reduce(
      "Random::verify", Range(0, contents.words),
      KOKKOS_LAMBDA(Index word, Word & sum) {
        const Word now = contents.real ? static_cast<Word>(walk.reals()[word]) : walk.table[word];
        sum += contents.weight(word) * (now - contents.at(word));
      },
      gained);
  Word added = 0;
  Kokkos::parallel_reduce(
      "Random::verify", Range(0, walk.walkers * chains),
      KOKKOS_LAMBDA(Index chain, Word & sum) {
        Word x = walk.starts.bits(chain);
        for (int step = 0; step < walk.steps; ++step) {
          x = x * multiplier + increment;
          const Index word = chain / chains * walk.stride + static_cast<Index>(x >> walk.shift);
          sum += contents.weight(word) * contents.addend(x);
        }
      },
      added);
  if (passes > 0 && gained == passes * added) return {};
  return "the table did not gain what was added";
}

void fill_table(const Walk& walk, const Contents& contents) {
  Kokkos::parallel_for(
      "Random::fill", Range(0, contents.words), KOKKOS_LAMBDA(Index i) {
        if (contents.real) {
          walk.reals()[i] = static_cast<double>(contents.at(i));
        } else {
          walk.table[i] = contents.at(i);
        }
      });
}

}  // namespace

void pass(Op kind, const Walk& walk) {
  if (kind == Op::load) launch<Op::load>(walk);
  if (kind == Op::update) launch<Op::update>(walk);
  if (kind == Op::atomic) launch<Op::atomic>(walk);
  if (kind == Op::atomic_double) launch<Op::atomic_double>(walk);
}

std::unique_ptr<Workload> make_workload(const Accesses& accesses,
                                        const std::function<void(Op, const Walk&)>& kernel) {
  const auto array = allocate_aligned<Word>("Random::table", on_gpu ? accesses.all_words() : 0);
  const auto mapping =
      on_gpu ? nullptr : std::make_shared<Mapping>(8 * accesses.all_words(), accesses.huge_pages);
  const auto sums = allocate<Word>("Random::sums", accesses.walkers);
  const Contents contents{{accesses.seed, 0},
                          {accesses.seed, 1},
                          accesses.all_words(),
                          accesses.kind == Op::atomic_double};
  const Walk walk{mapping ? static_cast<Word*>(mapping->data()) : array.data(),
                  sums.data(),
                  {accesses.seed, 2},
                  accesses.walkers,
                  accesses.steps,
                  64 - std::countr_zero(static_cast<Word>(accesses.words)),
                  0,
                  accesses.own_tables ? accesses.words : 0};
  fill_table(walk, contents);
  Kokkos::fence();
  const auto huge_share = mapping ? mapping->share_in_huge_pages() : std::nullopt;
  if (accesses.huge_pages && !accesses.takes_any_pages) node::require_huge_pages(huge_share);
  Counters counters;
  if (huge_share) counters["huge_page_fraction"] = *huge_share;

  const Stopwatch probing;
  const std::optional<Reach> reach = measure_reach(walk, accesses);
  if (reach) {
    counters["reach_bytes"] = static_cast<double>(reach->bytes);
    counters["reach_speedup"] = reach->speedup;
  }
  if (!accesses.phases) counters["tuning_seconds"] = probing.seconds();
  const Index phases = accesses.phases ? *accesses.phases
                       : reach         ? 8 * accesses.words / reach->bytes
                                       : 1;
  if (accesses.phases != 1) counters["phase_count"] = static_cast<double>(phases);

  const auto passes = std::make_shared<Word>(0);
  const auto last_walk = [walk, passes] {
    Walk last = walk;
    last.tag = 1 + *passes % tag_mask;
    return last;
  };
  const auto items = static_cast<double>(accesses.walkers * chains * accesses.steps);
  return workload_of(
      {.work = {.bytes = (accesses.kind == Op::load ? 8 : 16) * items, .items = items},
       .reset =
           [=] {
             if (accesses.kind != Op::load && *passes > 0) fill_table(walk, contents);
             *passes = 0;
             poison_array("Random::poison", sums);
           },
       .run =
           [=, owners = std::pair(array, mapping)] {
             ++*passes;
             Walk phase = last_walk();
             if (phases > 1) phase.phase_words = divide_up(accesses.words, phases);
             for (Index p = 0; p < phases; ++p, phase.first_word += phase.phase_words)
               kernel(accesses.kind, phase);
           },
       .verify =
           [=] {
             return accesses.kind == Op::atomic || accesses.kind == Op::atomic_double
                        ? check_additions(walk, contents, *passes)
                        : check_loads(last_walk(), contents, accesses.kind == Op::update);
           },
       .counters = [counters](const Timing&) { return counters; }});
}

std::unique_ptr<Workload> create_workload(const Accesses& accesses) {
  return make_workload(accesses, pass);
}

}  // namespace memstrata::random_access
