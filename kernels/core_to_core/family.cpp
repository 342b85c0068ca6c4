#include "core/family/family.hpp"

#include <fmt/format.h>

#include <array>

#include "kernels/core_to_core/atomics.hpp"
#include "kernels/core_to_core/ping_pong.hpp"

namespace memstrata::core_to_core {
namespace {

// The words are in the order of Distance, followed by that of Lines.
constexpr Axis distance{
    .name = "distance",
    .meaning =
        "the smallest part that the two CPUs share; gpu is an atomic in a GPU's L2, and gpu_near "
        "and gpu_far are its halves",
    .words = {"core", "l2", "l3", "numa", "socket", "host", "gpu", "gpu_near", "gpu_far"},
    .default_rule = "all that the machine has"};
constexpr Axis cpu_count{.name = "cpus",
                         .meaning = "the size of the sample of CPUs whose pairs are measured",
                         .min = 2,
                         .max = 1024,
                         .defaults = "32",
                         .unnamed = "32"};

// These complete the sentence "Two CPUs that ...", in the order of Distance.
constexpr std::array relations = {
    "are hardware threads of one core",          "are separate cores with a common L2",
    "share an L3 and no smaller cache",          "share a NUMA node and no cache",
    "are in different NUMA nodes of one socket", "are in different sockets"};

Value word_at(std::size_t place) { return std::string(distance.words.begin()[place]); }

std::vector<Value> present_distances(const Point& /*point*/, const Setup& setup) {
  const Machine& machine = setup.machine;
  const std::vector<Cpu> sample = sample_cpus(locate_cpus(*machine.topology, machine.binding), 2);
  std::vector<Value> words;
  for (std::size_t place = 0; place < relations.size(); ++place) {
    if (!pairs_at(static_cast<Distance>(place), sample).empty()) words.push_back(word_at(place));
  }
  // A single CPU gets one case, which says why it is skipped.
  if (words.empty()) words.push_back(word_at(static_cast<std::size_t>(Distance::l3)));
  if (machine.device.is_gpu) words.insert(words.end(), {"gpu", "gpu_near", "gpu_far"});
  return words;
}

Plan plan_atomics(Lines lines, const Setup& setup) {
  Plan plan{.footprint = {.device = probed_lines * probe_spacing_bytes},
            .create = [lines, seed = setup.seed] { return create_atomics(lines, seed); },
            .part = Part::cores};
  if (setup.machine.backend != "cuda") {
    plan.obstacle = "atomics in a GPU's L2 are timed by CUDA's clock, which takes the CUDA backend";
  }
  return plan;
}

Plan plan(Point& point, const Setup& setup) {
  const std::size_t place = point.choice(distance);
  if (place >= relations.size()) {
    point.erase(cpu_count);
    return plan_atomics(static_cast<Lines>(place - relations.size()), setup);
  }
  const Machine& machine = setup.machine;
  const std::vector<Cpu> sample = sample_cpus(locate_cpus(*machine.topology, machine.binding),
                                              point.number<std::size_t>(cpu_count));
  const std::vector<CpuPair> pairs = pairs_at(static_cast<Distance>(place), sample);
  Plan plan{.create = [=, seed = setup.seed] { return create_ping_pong(pairs, sample, seed); },
            .part = Part::cores};
  if (machine.device.is_gpu) plan.device = machine.host;
  if (sample.size() < 2) {
    plan.obstacle =
        fmt::format("it takes two CPUs, and the threads may run only on CPU {}", machine.binding);
  } else if (pairs.empty()) {
    plan.obstacle = fmt::format("no two of the CPUs {} {}", machine.binding, relations.at(place));
  }
  return plan;
}

std::string explain_distances(const std::vector<Sample>& samples, const Machine& /*machine*/) {
  std::array<bool, relations.size()> measured{};
  for (const Sample& sample : samples) {
    const std::size_t place = sample.point.choice(distance);
    if (place < relations.size()) measured.at(place) = true;
  }
  std::string text;
  for (std::size_t place = 0; place < relations.size(); ++place) {
    if (!measured.at(place)) continue;
    text += fmt::format("  {}: two CPUs that {}.\n", to_text(word_at(place)), relations.at(place));
  }
  return text.empty() ? text : text + "  bench-report draws every pair in a heat map.\n";
}

}  // namespace

Family family() {
  const Figure latency{"latency_ns", "ns", 1, Figure::Better::lower};
  return {.name = "CoreToCore",
          .summary = "Latency of a cache line between two cores, and of atomics in a GPU's L2.",
          .axes = {distance.swept_by(present_distances), cpu_count},
          .figure = latency,
          .columns = {Column::of(latency),
                      {"min_latency_ns", "min ns"},
                      {"max_latency_ns", "max ns"},
                      {"pairs", "pairs", 1, Column::Format::integer},
                      {"latency_cycles", "cycles"},
                      {"line_share", "% of lines", 100, Column::Format::integer}},
          .suite =
              [](Suite suite, const Machine&) {
                return std::vector<Point>(suite == Suite::standard || suite == Suite::full ? 1 : 0);
              },
          .plan = plan,
          .remarks = explain_distances};
}

}  // namespace memstrata::core_to_core
