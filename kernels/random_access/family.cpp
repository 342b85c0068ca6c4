#include "kernels/random_access/workload.hpp"

#include <bit>
#include <cmath>

#include "core/base/errors.hpp"
#include "core/kokkos/atomics.hpp"
#include "core/kokkos/check.hpp"
#include "core/kokkos/cpu_loops.hpp"
#include "core/kokkos/kokkos.hpp"
#include "core/machine/mapping.hpp"
#include "kernels/common/levels.hpp"

// Independent accesses to random words of one table, as in HPCC's RandomAccess.
namespace memstrata::random_access {
namespace {

constexpr Axis op{
    .name = "op",
    .meaning =
        "a load; a load and a store to that word; an atomic addition of an integer, or of a double",
    .words = {"load", "update", "atomic", "atomic_double"}};
constexpr Axis table_size{.name = "size",
                          .meaning = "the size of the table, rounded down to a power of two",
                          .kind = Axis::Kind::bytes,
                          .min = kib,
                          .max = 64 * tib,
                          .default_rule = "one for each cache, and one far beyond them"};
constexpr Axis pages{
    .name = "pages",
    .meaning = "the page size on a CPU; any asks for huge pages and takes what it gets",
    .words = {"huge", "small", "any"},
    .default_rule = "huge and small on a CPU"};

constexpr Axis tables{.name = "tables",
                      .meaning = "one table for all threads, or on a CPU one of that size for each",
                      .words = {"shared", "own"},
                      .default_rule = "shared",
                      .unnamed = "shared"};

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

template <Op kind>
struct Walker {
  Walk walk;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index walker) const {
    const Walk own = walk;
    Word* const table = in_register(own.table + own.word(walker, 0));
    Word x[chains];
    MEMSTRATA_UNROLL
    for (int c = 0; c < chains; ++c) x[c] = own.starts.bits(walker * chains + c);
    Word sum = 0;
    for (int step = 0; step < own.steps; ++step) {
      // A GPU's thread has all its loads in flight before the first store.
      Word loaded[chains] = {};
      MEMSTRATA_UNROLL
      for (int c = 0; c < chains; ++c) {
        x[c] = in_register(multiplier * x[c] + increment);
        if constexpr (kind == Op::atomic) {
          add_atomically(table[x[c] >> own.shift], x[c]);
        } else if constexpr (kind == Op::atomic_double) {
          add_atomically<double>(own.reals()[own.word(walker, x[c])], small_part(x[c]));
        } else {
          loaded[c] = table[x[c] >> own.shift] & ~tag_mask;
          sum = in_register(sum + loaded[c]);
        }
      }
      if constexpr (kind == Op::update) {
        MEMSTRATA_UNROLL
        for (int c = 0; c < chains; ++c) table[x[c] >> own.shift] = loaded[c] | own.tag;
      }
    }
    own.sums[walker] = sum;
  }
};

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
  const Range walkers(0, walk.walkers);
  if (kind == Op::load) Kokkos::parallel_for("Random", walkers, Walker<Op::load>{walk});
  if (kind == Op::update) Kokkos::parallel_for("Random", walkers, Walker<Op::update>{walk});
  if (kind == Op::atomic) Kokkos::parallel_for("Random", walkers, Walker<Op::atomic>{walk});
  if (kind == Op::atomic_double)
    Kokkos::parallel_for("Random", walkers, Walker<Op::atomic_double>{walk});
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
  if (accesses.huge_pages && !accesses.takes_any_pages && huge_share && *huge_share < 0.9) {
    throw Unavailable("Linux gave huge pages for only " +
                      std::to_string(std::lround(100 * *huge_share)) + "% of the table");
  }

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
             kernel(accesses.kind, last_walk());
           },
       .verify =
           [=] {
             return accesses.kind == Op::atomic || accesses.kind == Op::atomic_double
                        ? check_additions(walk, contents, *passes)
                        : check_loads(last_walk(), contents, accesses.kind == Op::update);
           },
       .counters =
           [huge_share](const Timing&) {
             return huge_share ? Counters{{"huge_page_fraction", *huge_share}} : Counters();
           }});
}

namespace {

std::vector<Value> default_sizes(const Point& /*point*/, const Setup& setup) {
  const Device& device = setup.machine.device;
  std::vector<Value> sizes;
  for (const char* level : {"l1", "l2", "l3"}) {
    if (const auto extent = hierarchy::extent_of(level, device, 1)) {
      sizes.emplace_back(power_of_two_within(extent->usual));
    }
  }
  sizes.emplace_back(power_of_two_within(4 * streaming_array_bytes(device, 4)));
  return sizes;
}

std::vector<Value> default_pages(const Point& /*point*/, const Setup& setup) {
  const std::vector<std::string> words(pages.words.begin(), pages.words.end() - 1);
  return setup.machine.device.is_gpu ? std::vector<Value>()
                                     : std::vector<Value>(words.begin(), words.end());
}

Plan plan(Point& point, const Setup& setup) {
  const Index size = power_of_two_within(point.number(table_size));
  point.set({table_size, size});
  // Every pass repeats the same accesses, so it makes far more than the caches have lines.
  const Accesses accesses{point.choice<Op>(op),
                          size / 8,
                          Index{setup.machine.threads} * (on_gpu ? 4 : 1),
                          on_gpu ? 32 : 1 << 19,
                          point.is(pages["huge"]) || point.is(pages["any"]),
                          setup.seed,
                          point.is(tables["own"]),
                          point.is(pages["any"])};
  Plan plan{.footprint = {.device = saturating_product(
                              {size, accesses.own_tables ? accesses.walkers : 1})},
            .create = [accesses] { return make_workload(accesses); }};
  if (on_gpu && point.has(pages)) plan.obstacle = "a GPU's driver chooses its pages";
  if (on_gpu && accesses.own_tables) plan.obstacle = "a GPU's threads share one table";
  // A cache serves its share of a random table, so the table must be far larger than the cache.
  const Device& device = setup.machine.device;
  if (device.knows_caches() && size >= 2 * beyond_cache * device.last_cache_bytes()) {
    plan.free_axes[table_size.name] = Freedom::amount;
  }
  // A GPU's driver chooses large pages, with which a CPU's huge pages are comparable.
  if (point.is(pages["huge"])) plan.free_axes[pages.name] = Freedom::choice;
  return plan;
}

}  // namespace

Family family() {
  return {.name = "Random",
          .summary = "Independent loads, updates and atomic updates of random words in a table.",
          .axes = {op, table_size.swept_by(default_sizes), pages.swept_by(default_pages), tables},
          .figure = {"items_per_second", "G/s", 1e-9},
          .suite = [](Suite suite,
                      const Machine&) { return std::vector<Point>(suite == Suite::full ? 1 : 0); },
          .plan = plan};
}

}  // namespace memstrata::random_access
