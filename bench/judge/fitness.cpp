#include <fmt/format.h>

#include <algorithm>

#include "bench/judge/baseline.hpp"
#include "bench/judge/matching.hpp"
#include "bench/judge/reading.hpp"
#include "bench/judge/text.hpp"
#include "core/base/errors.hpp"

// Decides whether a run is fit to be a baseline, and whether another is comparable with it.
namespace memstrata::judge {
namespace {

// With more noise than this, two runs can differ by a factor of 1.5 by chance.
constexpr double great_noise = 0.096;

int count_in(const Fact& facts, std::string_view key, int fallback = 0) {
  return static_cast<int>(std::clamp(facts[key].number().value_or(fallback), 0.0, 1e9));
}

}  // namespace

std::vector<Setup> setups_of(const Run& run) {
  const bool used_host = run.on_gpu() && std::ranges::any_of(run.cases, &CaseResult::placed);
  Setup setup{.device_name = "",
              .backend = run.context["backend"].text(),
              .on_gpu = run.on_gpu(),
              .host_threads = used_host ? count_in(run.context, "host_threads") : 0,
              .flush_cache = run.context["flush_cache"].boolean().value_or(false),
              .optimized = run.optimized(),
              .kokkos_tool = run.context["kokkos_tool_loaded"].boolean().value_or(false)};
  std::vector<Setup> setups;
  for (const Rank& rank : run.ranks) {
    setup.device_name = rank.device_name.empty() ? run.device_model() : rank.device_name;
    setup.ranks_per_host = rank.ranks_on_host;
    if (!setup.on_gpu)
      setup.threads = count_in(rank.facts, "threads", count_in(run.context, "threads"));
    setups.push_back(setup);
  }
  return setups;
}

std::optional<std::string> why_not_comparable(const Setup& baseline, const Setup& run) {
  if (baseline.backend != run.backend) {
    return fmt::format("the baseline is from the {} backend, and this run from {}",
                       baseline.backend, run.backend);
  }
  if (baseline.device_name != run.device_name) {
    return fmt::format("the baseline is from another kind of device, {}, than this run's {}",
                       baseline.device_name, run.device_name);
  }
  if (baseline.flush_cache != run.flush_cache) {
    return fmt::format("the baseline ran {} --flush-cache, and this run {} it",
                       baseline.flush_cache ? "with" : "without",
                       run.flush_cache ? "with" : "without");
  }
  // A baseline that was slowed in these ways expects too little.
  if (!baseline.optimized && run.optimized)
    return "the baseline is from a build that was not optimized";
  if (baseline.kokkos_tool && !run.kokkos_tool)
    return "the baseline ran under a Kokkos tool, and this run without one";
  if (baseline.threads != run.threads) {
    return fmt::format("the baseline ran with {}, and this run with {}",
                       counted(baseline.threads, "thread"), run.threads);
  }
  // Ranks share their host's memory and links, so such a baseline expects too little.
  if (baseline.ranks_per_host > run.ranks_per_host) {
    return fmt::format("the baseline ran with {} ranks on a host, and this run with {}",
                       baseline.ranks_per_host, run.ranks_per_host);
  }
  return std::nullopt;
}

std::optional<std::string> why_not_comparable(const Run& baseline, const Run& run) {
  // The hosts of a job may hold different numbers of ranks, and the baseline's median mixes them.
  const std::vector<Setup> earlier = setups_of(baseline);
  Setup expected = std::ranges::min(earlier, {}, &Setup::ranks_per_host);
  expected.device_name = earlier.front().device_name;
  std::vector<int> threads_by_place;
  for (const Rank& rank : baseline.ranks) {
    if (rank.place == std::ssize(threads_by_place))
      threads_by_place.push_back(earlier[rank.number].threads);
  }
  const std::vector<Setup> setups = setups_of(run);
  for (std::size_t rank = 0; rank < setups.size(); ++rank) {
    expected.threads = threads_by_place[run.ranks[rank].place % threads_by_place.size()];
    if (const auto why = why_not_comparable(expected, setups[rank])) {
      return rank == 0 ? *why : fmt::format("{} ({})", *why, run.ranks[rank].describe());
    }
  }
  return why_of_another_suite(baseline, run);
}

std::optional<std::string> why_of_another_suite(const Run& baseline, const Run& run) {
  const std::string& expected = baseline.context["memstrata_suite"].text();
  const std::string& found = run.context["memstrata_suite"].text();
  if (expected.empty() || found.empty() || expected == found) return std::nullopt;
  const CaseList matches = match_cases(cases_of(baseline), cases_of(run));
  for (std::size_t index = 0; index < matches.size(); ++index) {
    if (!baseline.cases[index].sample || matches[index] != nullptr) continue;
    return fmt::format(
        "the baseline is of the {} suite, and this run of the {} suite, which lacks "
        "some of its cases; make a baseline with --suite={}",
        expected, found, found);
  }
  return std::nullopt;
}

void require_baseline(const Run& baseline) {
  require_measured(baseline);
  const auto refuse = [&baseline](const std::string& cause) {
    throw UsageError(fmt::format("cannot use {} as a baseline: {}", baseline.path, cause));
  };
  if (!baseline.cuda_error().empty()) refuse("CUDA could not start: " + baseline.cuda_error());
  if (!baseline.complete()) refuse("its run was cut short, so it would expect too few cases");
  for (const CaseResult& result : baseline.cases) {
    if (result.status == Status::failed) {
      refuse("a case failed in it, and would go unchecked: " + result.name);
    }
    const auto metric = result.counters.find(result.metric.counter);
    if (metric != result.counters.end() && !result.sample) {
      refuse(fmt::format("{}: '{}' is not above 0", result.name, metric->first));
    }
  }
  const auto has_metric = [](const CaseResult& result) { return result.sample.has_value(); };
  if (std::ranges::none_of(baseline.cases, has_metric)) refuse("no case passed in it");
}

std::vector<std::string> baseline_warnings(const Run& baseline) {
  std::vector<std::string> lines;
  const auto warn_of = [&](bool (*is_weak)(const CaseResult&, const Sample&), const char* fault) {
    const auto weak = [is_weak](const CaseResult& result) {
      return result.sample && is_weak(result, *result.sample);
    };
    const auto example = std::ranges::find_if(baseline.cases, weak);
    if (example == baseline.cases.end()) return;
    lines.push_back(fmt::format("{} of the cases of {}, such as {}, {}",
                                std::ranges::count_if(baseline.cases, weak), baseline.path,
                                example->name, fault));
  };
  warn_of([](const CaseResult&, const Sample& sample) { return sample.waited > disturbing_share; },
          "were disturbed, so it expects too little; make it on an idle node");
  warn_of([](const CaseResult&, const Sample& sample) { return sample.noise > great_noise; },
          "vary so much that little can be decided; make it on an idle node");
  warn_of([](const CaseResult& result, const Sample&) { return result.median("throttled") > 0; },
          "were throttled, so it may expect too little");
  warn_of([](const CaseResult&, const Sample& sample) { return sample.repetitions == 1; },
          "ran once, so their noise is not known; make it with --benchmark_repetitions=5");
  return lines;
}

}  // namespace memstrata::judge
