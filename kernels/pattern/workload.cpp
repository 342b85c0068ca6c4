#include <map>

#include "core/base/sizes.hpp"
#include "core/base/stopwatch.hpp"
#include "core/base/trial.hpp"
#include "core/kokkos/cache_control.hpp"
#include "core/kokkos/check.hpp"
#include "core/kokkos/kokkos.hpp"
#include "kernels/pattern/arrays.hpp"

namespace memstrata::pattern {
namespace {

// Calls visit(i, j, i mod wrap) for access j of every repetition i.
template <class Visit>
void for_each_access(const std::string& label, Index count, Index length, Index wrap,
                     const Visit& visit) {
  constexpr Index block = on_gpu ? 1 : 4096;
  const Index total = count * length;
  Kokkos::parallel_for(
      label, Range(0, divide_up(total, block)), KOKKOS_LAMBDA(Index number) {
        Index i = number * block / length;
        Index j = number * block - i * length;
        Index row = i % wrap;
        for (Index left = block; left > 0 && i < count; --left) {
          visit(i, j, row);
          if (++j < length) continue;
          j = 0;
          ++i;
          if (++row == wrap) row = 0;
        }
      });
}

enum Mark : std::uint8_t { untouched, written, explained };

// The checks do not know which thread did which access, and compute the source's words anew.

// Dense word j + length r is the sum of access j of the repetitions r, r + wrap, r + 2 wrap...
Problem check_sums(const Config& config, const Array<Word>& sums, Random source, bool folded) {
  constexpr Index terms = 4096;  // Each atomic addition carries this many.
  const auto pattern = upload("Pattern::reference", *config.loads, config.length);
  const Index length = config.length;
  const Index count = config.count;
  const Index wrap = config.wrap;
  const Index delta = config.loads->delta;
  const Index words = config.dense_words();
  const Index results = folded ? 1 : words;
  const auto balance = allocate<Word>("Pattern::balance", results);
  fill_array("Pattern::clear", balance, Word{0});
  Kokkos::parallel_for(
      "Pattern::expect", Range(0, words * divide_up(count, wrap * terms)), KOKKOS_LAMBDA(Index n) {
        const Index word = n % words;
        const Index index = pattern(word % length);
        const Index first = n / words * terms * wrap + word / length;
        Word sum = 0;
        for (Index i = first, t = 0; i < count && t < terms; i += wrap, ++t) {
          sum += source.bits(index + delta * i);
        }
        Kokkos::atomic_add(&balance(word % results), folded ? (2 * word + 1) * sum : sum);
      });
  Kokkos::parallel_for(
      "Pattern::subtract", Range(0, static_cast<Index>(sums.size())),
      KOKKOS_LAMBDA(Index n) { Kokkos::atomic_add(&balance(n % results), 0 - sums(n)); });
  return check_each(
      "Pattern::verify", results, KOKKOS_LAMBDA(Index word) { return balance(word) == 0; });
}

// Where stores collide, any of them may be the last. So a word must hold the value of one of its
// own stores, or the poison if it has none.
Problem check_stores(const Config& config, const Array<Word>& target, Random source) {
  const Index length = config.length;
  const auto to = upload("Pattern::reference", *config.stores, length);
  const Index to_delta = config.stores->delta;
  const bool is_dense = !config.loads;
  const auto from = is_dense ? Array<Index>() : upload("Pattern::reference", *config.loads, length);
  const Index from_delta = is_dense ? 0 : config.loads->delta;
  // If neither side moves, later repetitions store the same values to the same words.
  const Index count = to_delta == 0 && from_delta == 0 ? config.wrap : config.count;

  const auto words = static_cast<Index>(target.size());
  const auto marks = allocate<Mark>("Pattern::marks", words);
  fill_array("Pattern::clear", marks, untouched);
  for_each_access(
      "Pattern::mark", count, length, config.wrap,
      KOKKOS_LAMBDA(Index i, Index j, Index /*row*/) { marks(to(j) + to_delta * i) = written; });
  for_each_access(
      "Pattern::explain", count, length, config.wrap, KOKKOS_LAMBDA(Index i, Index j, Index row) {
        const Index word = to(j) + to_delta * i;
        const Index origin = is_dense ? j + length * row : from(j) + from_delta * i;
        if (target(word) == source.bits(origin)) marks(word) = explained;
      });
  return check_each(
      "Pattern::verify", words, KOKKOS_LAMBDA(Index word) {
        return marks(word) == untouched ? target(word) == poison_word : marks(word) == explained;
      });
}

Patterns upload_patterns(const std::optional<Access>& side) {
  if (!side) return {};
  return {upload("Pattern::outer", side->outer, side->outer.length),
          upload("Pattern::inner", side->inner, side->inner.length)};
}

Arrays make_arrays(const Config& config, const Layout& layout, Random random) {
  const Index source_words =
      config.loads ? config.loads->array_words(config.count) : config.dense_words();
  const Index target_words =
      config.stores ? config.stores->array_words(config.count) : layout.sums();
  const auto source = allocate_aligned<Word>("Pattern::source", source_words);
  Kokkos::parallel_for(
      "Pattern::fill", Range(0, source_words),
      KOKKOS_LAMBDA(Index w) { source(w) = random.bits(w); });
  return {config,
          layout,
          upload_patterns(config.loads),
          upload_patterns(config.stores),
          layout.team_size > 0 ? nullptr
                               : std::make_shared<const Tiling>(cut_into_tiles(config, layout)),
          source,
          allocate_aligned<Word>("Pattern::target", target_words)};
}

// Returns the same arrays with the fastest way for a core to go through them.
Arrays fastest_by_trial(const Arrays& arrays) {
  // A tiling can be large, so layouts with the same block and prefetching share theirs.
  std::map<std::pair<Index, bool>, std::shared_ptr<const Tiling>> tilings = {
      {{arrays.layout.block, arrays.layout.prefetches}, arrays.tiling}};
  std::vector<Arrays> candidates;
  for (const Layout& layout : trial_layouts(arrays.config, arrays.layout)) {
    auto& tiling = tilings[{layout.block, layout.prefetches}];
    if (!tiling) tiling = std::make_shared<const Tiling>(cut_into_tiles(arrays.config, layout));
    Arrays& candidate = candidates.emplace_back(arrays);
    candidate.layout = layout;
    candidate.tiling = tiling;
    if (arrays.config.stores) continue;
    candidate.target = Kokkos::subview(arrays.target, std::pair(Index{0}, layout.sums()));
  }
  return candidates[fastest_of(candidates.size(), [&](std::size_t candidate, int passes) {
    return time_passes(passes, [&] { run_pass(candidates[candidate]); });
  })];
}

}  // namespace

std::unique_ptr<Workload> make_workload(const Config& config, const Layout& layout,
                                        std::uint64_t seed,
                                        const std::function<void(const Arrays&)>& kernel) {
  const Random random(seed, 0);
  Arrays arrays = make_arrays(config, layout, random);
  const Stopwatch tuning;
  const bool tunes = layout.needs_trial && layout.team_size == 0;
  if (tunes) arrays = fastest_by_trial(arrays);
  const double tuning_seconds = tuning.seconds();
  const Work work = config.work();
  Counters counters = {
      {"pattern_length", config.length}, {"bytes_per_pass", work.bytes}, {"reuse", config.reuse()}};
  if (tunes) counters["tuning_seconds"] = tuning_seconds;
  return workload_of({.work = work,
                      .reset = [=] { fill_array("Pattern::poison", arrays.target, poison_word); },
                      .run = [=] { kernel(arrays); },
                      .verify =
                          [=] {
                            return config.stores
                                       ? check_stores(config, arrays.target, random)
                                       : check_sums(config, arrays.target, random, layout.folds);
                          },
                      .counters = [=](const Timing&) { return counters; }});
}

std::unique_ptr<Workload> create_workload(const Config& config, const Layout& layout,
                                          std::uint64_t seed) {
  const auto granularity = fetch_single_sectors(layout.fetches_sectors);
  return make_workload(config, layout, seed,
                       [granularity](const Arrays& arrays) { run_pass(arrays); });
}

}  // namespace memstrata::pattern
