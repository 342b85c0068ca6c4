#include "bench/run/no_cuda.hpp"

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

Results results_without_cuda(const NoCuda& error, Leader& leader, const Options& options) {
  Machine machine = machine_without_backend();
  machine.device.no_energy_meter = error.what();
  leader.collect_ranks(machine, facts_without_backend(machine, &error));
  Json context = describe_context(options, machine, Sensors(machine, ""));
  context["cuda_error"] = error.what();
  if (leader.rank_list()->size() > 1) context["ranks"] = describe_ranks(*leader.rank_list());
  return {std::move(context), machine, {}};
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
