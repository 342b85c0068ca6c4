#include "bench/cli/combination.hpp"

#include <utility>

#include "core/base/errors.hpp"
#include "core/base/text.hpp"
#include "core/kokkos/backend.hpp"

namespace memstrata {
namespace {

void refuse_beside_soak(const Options& options, const IsGiven& is_given) {
  const auto refuse = [](const std::string& what) {
    throw UsageError("--suite=soak loads the whole node for --duration; leave out " + what);
  };
  if (!options.words.empty() && !options.help) refuse(quoted_input(options.words.front()));
  for (const char* name : {"--benchmark_filter", "--benchmark_min_time", "--benchmark_repetitions",
                           "--benchmark_dry_run", "--energy", "--energy-trace", "--flush-cache"}) {
    if (is_given(name)) refuse(name);
  }
}

void refuse_beside_discover(const Options& options, const IsGiven& is_given) {
  const auto refuse = [](const std::string& what) {
    throw UsageError("--suite=discover chooses each case by the ones before; leave out " + what);
  };
  if (!options.words.empty() && !options.help) refuse(quoted_input(options.words.front()));
  for (const char* name :
       {"--benchmark_filter", "--energy", "--energy-trace", "--flush-cache", "--expect"}) {
    if (is_given(name)) refuse(name);
  }
}

void refuse_contradictions(const Options& options, const IsGiven& is_given) {
  if (options.energy.every_case && options.flush_cache) {
    throw UsageError(
        "--energy cannot tell a flush's joules from a pass's; leave out --flush-cache");
  }
  const bool advises = !options.advise.empty();
  if (advises && !options.help && (options.suite || !options.filter.empty())) {
    throw UsageError("--advise chooses its own cases; leave out --suite and --benchmark_filter");
  }
  if (!advises && !options.advise_out.empty()) throw UsageError("--advise-out needs --advise");
  if (!options.order_out.empty() && (options.suite || advises)) {
    throw UsageError(
        "--order-out takes cases such as SpMV matrix=FILE order=rcm, and no --suite; "
        "with --advise, give --advise-out");
  }
  if (options.suite_name == "discover") refuse_beside_discover(options, is_given);
  if (options.soak) {
    refuse_beside_soak(options, is_given);
  } else if (is_given("--duration")) {
    throw UsageError("--duration needs --suite=soak");
  }
}

void choose_timing(Options& options, const IsGiven& is_given) {
  const auto unless_given = [&](const char* name, double& seconds, double usual) {
    if (!is_given(name)) seconds = usual;
  };
  // A verdict or a tie needs each case's spread.
  const auto repeat = [&](int repetitions) {
    if (is_given("--benchmark_repetitions")) return;
    options.repetitions = repetitions;
    options.display_aggregates_only = options.format == "console";
  };
  TimingOptions& timing = options.timing;
  if (options.soak) {
    // Its workers report each pass, from the first.
    timing = {.iterations = 1, .warm_up_seconds = 0};
    options.display_aggregates_only = options.format == "console";
  } else if (options.accept) {
    repeat(5);
    unless_given("--benchmark_min_time", timing.min_seconds, 0.1);
  } else if (options.suite_name == "discover") {
    // Each case's best repetition counts, so many short ones get past a CPU's noise.
    if (!has_gpu_backend) repeat(6);
    unless_given("--benchmark_min_time", timing.min_seconds, 0.001);
    unless_given("--benchmark_min_warmup_time", timing.warm_up_seconds, 0);
  } else if (!options.advise.empty()) {
    repeat(3);
    unless_given("--benchmark_min_time", timing.min_seconds, 0.04);
    unless_given("--benchmark_min_warmup_time", timing.warm_up_seconds, 0.01);
  } else if (has_gpu_backend && options.words.empty() &&
             options.suite.value_or(Suite::standard) == Suite::standard) {
    // A GPU's kernels vary so little that a longer timing changes their metrics by under 1%.
    unless_given("--benchmark_min_time", timing.min_seconds, 0.06);
  }
}

}  // namespace

void combine_options(Options& options, bool dry_run, const IsGiven& is_given) {
  refuse_contradictions(options, is_given);
  choose_timing(options, is_given);
  if (dry_run) {
    options.timing = {.iterations = 1, .warm_up_seconds = 0};
    options.repetitions = 1;
  }
  const std::string& suite = options.suite_name;
  const bool runs_benchmarks =
      suite.empty() || suite == "quick" || suite == "standard" || suite == "full";
  options.is_whole_suite = options.offers_advice && options.words.empty() &&
                           options.filter.empty() && options.advise.empty() &&
                           options.order_out.empty() && options.expect.empty() && runs_benchmarks;
  options.saves_to_new_file = options.is_whole_suite && !options.suite && options.out.empty() &&
                              options.format == "console" && !dry_run;
  if (options.advise.empty()) return;
  if (!options.help) options.advise_words = std::exchange(options.words, {});
  if (options.repetitions == 1) {
    throw UsageError("--advise needs two repetitions or more, to tell a gain from noise");
  }
}

}  // namespace memstrata
