#include "kernels/pattern/workload.hpp"

#include <utility>

#include "core/kokkos/aligned.hpp"
#include "core/kokkos/check.hpp"
#include "core/kokkos/sector_fetch.hpp"
#include "kernels/pattern/create.hpp"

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

PatternWorkload::PatternWorkload(const Config& config, const Layout& layout, std::uint64_t seed,
                                 Kernel kernel)
    : random_(seed, 0),
      arrays_(make_arrays(config, layout, random_)),
      work_(config.work()),
      reuse_(config.reuse()),
      kernel_(std::move(kernel)) {
  reset();
}

void PatternWorkload::reset() { fill_array("Pattern::poison", arrays_.target, poison_word); }

Problem PatternWorkload::verify() {
  const Config& config = arrays_.config;
  if (config.stores) return check_stores(config, arrays_.target, random_);
  return check_sums(config, arrays_.target, random_, arrays_.layout.folds);
}

Counters PatternWorkload::counters(const Timing& /*timing*/) const {
  return {{"pattern_length", arrays_.config.length},
          {"bytes_per_pass", work_.bytes},
          {"reuse", reuse_}};
}

std::unique_ptr<Workload> create_workload(const Config& config, const Layout& layout,
                                          std::uint64_t seed) {
  const auto granularity = fetch_single_sectors(layout.fetches_sectors);
  return std::make_unique<PatternWorkload>(
      config, layout, seed, [granularity](const Arrays& arrays) { run_pass(arrays); });
}

}  // namespace memstrata::pattern
