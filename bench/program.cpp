#include "bench/program.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <iostream>

#include "bench/cli/exit_code.hpp"
#include "bench/cli/help.hpp"
#include "bench/cli/options.hpp"
#include "bench/measure/repetitions.hpp"
#include "bench/plan/plan.hpp"
#include "bench/report/formats.hpp"
#include "bench/report/progress_line.hpp"
#include "bench/report/report.hpp"
#include "bench/results/baseline.hpp"
#include "bench/results/context.hpp"
#include "bench/signals.hpp"
#include "core/base/errors.hpp"
#include "core/base/interrupt.hpp"
#include "core/family/files.hpp"
#include "core/kokkos/backend.hpp"

namespace memstrata {
namespace {

int complain(const std::string& message, int code) {
  std::cerr << "bench: " << message << '\n';
  return code;
}

// Without --device, the ranks of a host take its visible GPUs in turn.
std::optional<int> choose_device(const Options& options, const World& world) {
  if (options.device || world.local_size() == 1 || cuda_gpus() == 0) return options.device;
  return world.local_rank() % cuda_gpus();
}

std::unique_ptr<Backend> start_backend(const Options& options, const World& world,
                                       SignalWatcher& signals) {
  const auto handling = signals.handle([](int signal) {
    if (signal != SIGABRT) return exit_code::signal_base + signal;
    return complain("Kokkos could not start; its reason is above", exit_code::usage);
  });
  return std::make_unique<Backend>(options.kokkos_arguments, choose_device(options, world),
                                   options.energy.powercap_folder);
}

std::string trace_suffix(const World& world) {
  return world.size() > 1 ? "_rank" + std::to_string(world.rank()) : "";
}

int run_follower(const World& world, const Options& options, const std::vector<Family>& families) {
  SignalWatcher signals;
  std::unique_ptr<Backend> backend;
  std::optional<CaseRunner> runner;
  Follower own;
  try {
    backend = start_backend(options, world, signals);
    own.machine = backend->machine();
    own.runner = &runner.emplace(options, *backend, trace_suffix(world));
  } catch (const std::exception& error) {
    own.why_not = error.what();
  }
  const auto handling = signals.handle([&](int signal) {
    if (signal != SIGABRT) return exit_code::signal_base + signal;
    return complain(
        fmt::format("rank {} on {} was aborted by a device or library error", world.rank(),
                    name_rank({identify_rank(own.machine.native().device)}, 0)),
        exit_code::failed);
  });
  return follow(world, options, families, own);
}

std::optional<Baseline> read_baseline(const Options& options) {
  if (options.expect.empty()) return {};
  std::error_code absent;
  if (std::filesystem::equivalent(options.expect, options.out, absent)) {
    throw UsageError("--benchmark_out would replace the baseline of --expect");
  }
  return Baseline(options.expect, options.tolerance);
}

void check_energy_options(const Options& options, const std::vector<Case>& cases) {
  const bool measures =
      options.energy.every_case || std::ranges::any_of(cases, [](const Case& one) {
        return one.plan.measures_energy && !one.obstacle;
      });
  if (measures && options.flush_cache) {
    throw UsageError("an energy window cannot flush the caches; leave out --flush-cache");
  }
  if (!measures && !options.energy.trace_folder.empty() && !options.suite) {
    throw UsageError("--energy-trace needs --energy, or a case that measures energy");
  }
}

int run_leader(const World& world, Leader& leader, const Options& options,
               const std::vector<Family>& families) {
  const std::vector<Selection> selections = parse_selections(options.words, families);
  if (options.version) {
    std::cout << version_text();
    return exit_code::passed;
  }
  if (options.help) {
    if (selections.empty()) {
      std::cout << program_help(std::filesystem::path(options.command_line[0]).filename(),
                                families);
    }
    for (const Selection& selection : selections) std::cout << family_help(*selection.family);
    return exit_code::passed;
  }
  start_google_benchmark(options);
  const std::optional<Baseline> baseline = read_baseline(options);

  SignalWatcher signals;
  const std::unique_ptr<Backend> backend = start_backend(options, world, signals);
  if (options.kokkos_help) return exit_code::passed;
  const Machine machine = leader.collect_ranks(backend->machine());
  Json context = describe_context(options, machine, backend->sensors());
  if (world.size() > 1) context["ranks"] = describe_ranks(*leader.rank_list());
  if (options.info) {
    std::cout << (options.format == "json" ? to_json(context, {}, "") : info_text(context));
    return exit_code::passed;
  }

  Files files(show_progress);
  const Setup setup{machine, options.seed, files};
  const std::vector<Case> cases = plan_cases(selections, families, options, setup);
  if (options.list || options.list_names) {
    std::cout << case_list(cases, options.list_names);
    return exit_code::passed;
  }
  require_runnable(cases);
  if (baseline) std::cerr << baseline->warnings(*leader.rank_list(), machine.backend);
  CaseRunner runner(options, *backend, trace_suffix(world));
  check_energy_options(options, cases);
  Report report(options, {context, machine, cases});
  const auto handling = signals.handle([&report](int signal) {
    // Kokkos aborts on an error that the device cannot recover from.
    if (signal == SIGABRT) {
      report.stop("aborted by an unrecoverable device or library error");
      return exit_code::failed;
    }
    report.stop(Interruptible::request() ? Problem("interrupted") : Problem());
    return exit_code::signal_base + signal;
  });
  run_cases(cases, options, runner, leader,
            {std::bind_front(&Report::begin, &report), [&](const Case& one, const auto& outcomes) {
               report.add(rows_of(one, outcomes, options.tolerance));
             }});

  const Results& results = report.results();
  std::optional<Json> misses;
  if (baseline) misses.emplace(baseline->misses(results, *leader.rank_list()));
  report.finish(misses);
  if (misses) std::cerr << baseline->summary(*misses);
  if (results.count(Status::failed) > 0) return exit_code::failed;
  if (misses && !misses->empty()) return exit_code::missed;
  require_runnable(results.cases_as_run());
  return exit_code::passed;
}

int exit_code_of(const std::function<int()>& step) {
  try {
    const int code = step();
    if (!std::cout.flush()) throw UsageError("cannot write to standard output");
    return code;
  } catch (const UsageError& error) {
    return complain(error.what(), exit_code::usage);
  } catch (const std::exception& error) {
    return complain(error.what(), exit_code::failed);
  }
}

}  // namespace

int run_program(int argc, char** argv, const std::vector<Family>& families) {
  return exit_code_of([&] {
    check_families(families);
    const Options options = parse_options({argv, argv + argc}, families);
    const World world;
    if (world.rank() > 0) return run_follower(world, options, families);
    Leader leader(world, options);
    const int code = exit_code_of([&] { return run_leader(world, leader, options, families); });
    leader.end_job(code);
    return code;
  });
}

}  // namespace memstrata
