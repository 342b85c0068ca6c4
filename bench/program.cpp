#include "bench/program.hpp"

#include <csignal>
#include <iostream>

#include "bench/context.hpp"
#include "bench/exit_code.hpp"
#include "bench/formats.hpp"
#include "bench/help.hpp"
#include "bench/options.hpp"
#include "bench/plan.hpp"
#include "bench/report.hpp"
#include "bench/runner.hpp"
#include "bench/signals.hpp"
#include "core/backend.hpp"
#include "core/errors.hpp"
#include "core/interrupt.hpp"

namespace memstrata {
namespace {

int complain(const std::string& message, int code) {
  std::cerr << "bench: " << message << '\n';
  return code;
}

int measure(const std::vector<Case>& cases, Runner& runner, Report& report,
            SignalWatcher& signals) {
  const auto handling = signals.handle([&report](int signal) {
    // Kokkos aborts on an error that the device cannot recover from.
    if (signal == SIGABRT) {
      report.stop("aborted by an unrecoverable device or library error");
      return exit_code::failed;
    }
    report.stop(Interruptible::request() ? Problem("interrupted") : Problem());
    return exit_code::signal_base + signal;
  });
  runner.run(cases, report);
  return report.finish();
}

int run(const std::vector<std::string>& command_line, const std::vector<Family>& families) {
  const Options options = parse_options(command_line);
  if (options.version) {
    std::cout << version_text();
    return exit_code::passed;
  }
  const std::vector<Selection> selections = parse_selections(options.words, families);
  if (options.help) {
    if (selections.empty()) std::cout << program_help(families);
    for (const Selection& selection : selections) std::cout << family_help(*selection.family);
    return exit_code::passed;
  }
  start_google_benchmark(options);

  SignalWatcher signals;
  const Backend backend = [&] {
    const auto handling = signals.handle([](int signal) {
      if (signal != SIGABRT) return exit_code::signal_base + signal;
      return complain("Kokkos could not start; its reason is above", exit_code::usage);
    });
    return Backend(options.kokkos_arguments, options.device);
  }();
  if (options.kokkos_help) return exit_code::passed;
  Machine machine = backend.machine();
  const Sensors sensors(machine, options.energy);
  const Json context = describe_context(options, machine, sensors.nvml());
  if (options.info) {
    std::cout << (options.format == "json" ? to_json(context, {}, "") : info_text(context));
    return exit_code::passed;
  }

  const std::vector<Case> cases = plan_cases(selections, families, options, machine);
  if (options.list || options.list_names) {
    std::cout << case_list(cases, options.list_names);
    return exit_code::passed;
  }
  require_runnable(cases);
  Runner runner(options, backend, sensors);
  Report report(options, cases, machine, context);
  return measure(cases, runner, report, signals);
}

}  // namespace

int run_program(const std::vector<std::string>& command_line, const std::vector<Family>& families) {
  try {
    const int code = run(command_line, families);
    if (!std::cout.flush()) throw UsageError("cannot write to standard output");
    return code;
  } catch (const UsageError& error) {
    return complain(error.what(), exit_code::usage);
  } catch (const std::exception& error) {
    return complain(error.what(), exit_code::failed);
  }
}

}  // namespace memstrata
