#include "bench/program.hpp"

#include <filesystem>
#include <iostream>

#include "bench/cli/help.hpp"
#include "bench/expect/baseline.hpp"
#include "bench/measure/energy/trace_files.hpp"
#include "bench/measure/limits.hpp"
#include "bench/measure/repetitions.hpp"
#include "bench/report/formats.hpp"
#include "bench/report/summary.hpp"
#include "bench/run/mode.hpp"
#include "bench/run/no_cuda.hpp"
#include "bench/run/session.hpp"
#include "core/base/errors.hpp"
#include "core/base/log.hpp"
#include "core/family/files.hpp"
#include "core/machine/host.hpp"

namespace memstrata {
namespace {

void print_help(const Options& options, const std::vector<Family>& families,
                const std::vector<Selection>& selections) {
  if (selections.empty()) std::cout << program_help(options, families);
  for (const Selection& selection : selections) std::cout << family_help(*selection.family);
}

// No output may replace an input, another output, or a file of another kind.
void check_outputs(const Options& options, const Files& files, const std::vector<Case>& cases,
                   Mode& mode) {
  std::vector<std::filesystem::path> inputs = files.paths();
  inputs.emplace_back(options.expect);
  require_no_input(options.out, "--benchmark_out", inputs);
  inputs.emplace_back(options.out);
  mode.open_outputs(inputs);
  check_energy_options(options, cases, inputs);
  require_same_kind(options.out, output_kind(options.model ? Output::model : Output::result));
}

// A failed case outranks a regression, and a regression outranks an open question.
int exit_code_of_run(const Results& results, const Conclusion& conclusion) {
  if (conclusion.unwritten) throw UsageError(*conclusion.unwritten);
  if (results.count(Status::failed) > 0) return exit_code::failed;
  if (conclusion.regression) return exit_code::regression;
  if (conclusion.undecided) throw UsageError(*conclusion.undecided);
  require_runnable(results.cases_as_run());
  return exit_code::passed;
}

// Names every fault that the run shows by itself. These decide the exit code only of a run that
// checks the node.
void report_health(const std::vector<judge::HealthFinding>& health, bool checks_node,
                   Conclusion& conclusion) {
  std::vector<std::string> lines;
  for (const judge::HealthFinding& finding : health) {
    if (finding.answer == judge::Answer::regression) {
      lines.push_back("suspect: " + finding.describe());
      conclusion.regression |= checks_node;
    } else if (checks_node) {
      lines.push_back("cannot tell: " + finding.describe());
      if (!conclusion.undecided) conclusion.undecided = "cannot tell whether the node is sound";
    }
  }
  conclusion.notes.insert(conclusion.notes.begin(), lines.begin(), lines.end());
}

int conclude_run(Session& session, const Results& results, const Setup& setup,
                 const Options& options, Mode& mode, const std::optional<Baseline>& baseline) {
  const std::vector<GpuState> gpus = session.gpu_states();
  Conclusion conclusion{.context = session.describe_end(gpus)};
  std::optional<Findings> findings;
  if (baseline) findings = baseline->conclude(session, results, conclusion);

  const bool checks_node = baseline || (options.suite == Suite::health && !options.model);
  std::optional<judge::Run> run;
  std::vector<judge::HealthFinding> health;
  if (checks_node || !gpus.empty() || options.is_whole_suite) {
    Json context = results.context;
    context.update(conclusion.context);
    run = as_saved(context, results);
    if (checks_node || !gpus.empty()) {
      health = judge::check_health(*run, {.baseline = baseline ? &baseline->run() : nullptr});
    }
    if (options.is_whole_suite) {
      conclusion.text += summary_text(*run, health, count_host_gpus() > 0);
    }
  }
  report_health(health, checks_node, conclusion);
  mode.conclude({results, setup, run ? &*run : nullptr, health, findings ? &*findings : nullptr},
                conclusion);
  if (conclusion.edit_results) conclusion.text += session.edit_results(conclusion.edit_results);
  if (const Problem unwritten = session.finish(conclusion.context, conclusion.text)) {
    conclusion.unwritten = unwritten;
  }
  for (const std::string& note : conclusion.notes) bench_log.note(note);
  return exit_code_of_run(results, conclusion);
}

// Ends a check of a node on which nothing can be measured, since CUDA cannot start.
int conclude_without_cuda(Results found, const Options& options, Mode& mode) {
  Files files;
  check_outputs(options, files, {}, mode);
  Report report(options, std::move(found), false, [](Json&) {});
  const Results& results = report.results();
  const judge::Run run = as_saved(results.context, results);
  const std::vector<judge::HealthFinding> health = judge::check_health(run);
  Conclusion conclusion;
  report_health(health, true, conclusion);
  if (options.accept) {
    const Setup setup{results.machine, options.seed, files};
    mode.conclude({results, setup, &run, health, nullptr}, conclusion);
  }
  conclusion.unwritten = report.finish(conclusion.context, conclusion.text);
  for (const std::string& note : conclusion.notes) bench_log.note(note);
  return exit_code_of_run(results, conclusion);
}

int run_leader(const World& world, Leader& leader, const Options& options,
               const std::vector<Family>& families, ChooseMode choose_mode) {
  const std::vector<Selection> selections = parse_selections(options.words, families);
  if (options.version) {
    std::cout << version_text();
    return exit_code::passed;
  }
  if (options.help) {
    print_help(options, families, selections);
    return exit_code::passed;
  }
  const std::unique_ptr<Mode> mode = choose_mode(options);
  if (const Problem cause = mode->why_not_under_mpi(); cause && world.size() > 1) {
    throw UsageError(*cause);
  }
  start_google_benchmark(options);
  std::optional<Baseline> baseline;
  if (!options.expect.empty()) baseline.emplace(options);

  // The files and cases outlive the session, whose workloads and signal handler refer to them.
  Files files(show_progress);
  std::vector<Case> cases;
  std::optional<Session> started;
  try {
    started.emplace(world, leader, options);
  } catch (const NoCuda& error) {
    return conclude_without_cuda(results_without_cuda(error, leader, options), options, *mode);
  }
  Session& session = *started;
  if (options.kokkos_help) return exit_code::passed;
  Json context = session.describe();
  if (options.info) {
    std::cout << (options.format == "json" ? to_json(context, {}, "") : info_text(context));
    return exit_code::passed;
  }

  const Setup setup{session.machine(), options.seed, files};
  if (auto own = mode->own_cases(setup)) {
    cases = std::move(*own);
  } else {
    cases = plan_cases(selections, families, options, setup, mode->requests(setup));
  }
  if (options.list || options.list_names) {
    std::cout << case_list(cases, options.list_names);
    return exit_code::passed;
  }
  require_runnable(cases);
  mode->check_cases(cases, setup);
  check_outputs(options, files, cases, *mode);
  if (baseline) baseline->check_comparable(context, cases);
  const Results& results = session.measure(cases, std::move(context), *mode);
  for (auto more = mode->follow_up(results); !more.empty(); more = mode->follow_up(results))
    session.measure_more(cases, plan_cases(selections, families, options, setup, more));
  return conclude_run(session, results, setup, options, *mode, baseline);
}

}  // namespace

int run_program(int argc, char** argv, const std::vector<Family>& families, ChooseMode choose_mode,
                bool is_bench) {
  return bench_log.exit_code_of([&] {
    adapt_to_limits();
    check_families(families);
    Options options = parse_options({argv, argv + argc}, families, is_bench);
    if (const auto place = take_worker_place()) return run_worker(*place, options, families);
    const World world;
    options.covers_every_gpu = !options.device && world.size() == 1;
    if (world.rank() > 0) return run_follower(world, options, families);
    Leader leader(world, options);
    const int code = bench_log.exit_code_of(
        [&] { return run_leader(world, leader, options, families, choose_mode); });
    leader.end_job(code);
    return code;
  });
}

}  // namespace memstrata
