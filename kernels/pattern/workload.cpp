#include "core/kokkos/aligned.hpp"
#include "core/kokkos/check.hpp"
#include "core/kokkos/sector_fetch.hpp"
#include "kernels/pattern/arrays.hpp"

namespace memstrata::pattern {
namespace {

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
          source,
          allocate_aligned<Word>("Pattern::target", target_words)};
}

}  // namespace

std::unique_ptr<Workload> make_workload(const Config& config, const Layout& layout,
                                        std::uint64_t seed,
                                        const std::function<void(const Arrays&)>& kernel) {
  const Random random(seed, 0);
  const Arrays arrays = make_arrays(config, layout, random);
  const Work work = config.work();
  const double reuse = config.reuse();
  return workload_of({.work = work,
                      .reset = [=] { fill_array("Pattern::poison", arrays.target, poison_word); },
                      .run = [=] { kernel(arrays); },
                      .verify =
                          [=] {
                            return config.stores
                                       ? check_stores(config, arrays.target, random)
                                       : check_sums(config, arrays.target, random, layout.folds);
                          },
                      .counters = [=](const Timing&) -> Counters {
                        return {{"pattern_length", config.length},
                                {"bytes_per_pass", work.bytes},
                                {"reuse", reuse}};
                      }});
}

std::unique_ptr<Workload> create_workload(const Config& config, const Layout& layout,
                                          std::uint64_t seed) {
  const auto granularity = fetch_single_sectors(layout.fetches_sectors);
  return make_workload(config, layout, seed,
                       [granularity](const Arrays& arrays) { run_pass(arrays); });
}

}  // namespace memstrata::pattern
