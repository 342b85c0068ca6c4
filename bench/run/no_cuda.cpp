#include "bench/run/no_cuda.hpp"

#include "bench/report/formats.hpp"
#include "bench/report/report.hpp"
#include "bench/run/session.hpp"
#include "core/base/errors.hpp"

namespace memstrata {
namespace {

ReadFacts facts_without_backend(const Machine& machine, const NoCuda* error) {
  Json facts = describe_facts(machine, Sensors(machine, ""));
  if (error != nullptr) facts["cuda_error"] = error->what();
  return [text = facts.dump()](std::optional<Link>) { return text; };
}

}  // namespace

void require_cuda(const Options& options, std::optional<int> device) {
  const bool measures =
      !(options.info || options.list || options.list_names || options.kokkos_help);
  if (options.suite != Suite::health || options.model || !measures) return;
  if (const Problem error = cuda_error(device)) throw NoCuda(*error);
}

int report_no_cuda(const NoCuda& error, Leader& leader, const Options& options) {
  const std::string message = cuda_cannot_start + std::string(error.what());
  bench_log.note(message);
  require_no_input(options.out, "--benchmark_out", {options.expect});
  require_same_kind(options.out, output_kind(Output::result));
  Machine machine = machine_without_backend();
  machine.device.no_energy_meter = message;
  leader.collect_ranks(machine, facts_without_backend(machine, &error));
  Json context = describe_context(options, machine, Sensors(machine, ""));
  context["cuda_error"] = error.what();
  if (leader.rank_list()->size() > 1) context["ranks"] = describe_ranks(*leader.rank_list());
  Report report(options, Results{std::move(context), machine, {}}, false, [](Json&) {});
  if (const Problem unwritten = report.finish(Json::object(), "")) throw UsageError(*unwritten);
  return exit_code::regression;
}

Follower follower_without_backend(const std::exception& error) {
  const auto* no_cuda = dynamic_cast<const NoCuda*>(&error);
  Follower own{.why_not = {Status::failed, error.what()}, .machine = machine_without_backend()};
  // Its facts accuse the rank. Failed cases would leave the other ranks without a verdict.
  if (no_cuda != nullptr) own.why_not = {Status::skipped, cuda_cannot_start + own.why_not.message};
  own.read_facts = facts_without_backend(own.machine, no_cuda);
  return own;
}

}  // namespace memstrata
