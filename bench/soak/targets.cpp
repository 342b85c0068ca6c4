#include "bench/soak/targets.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "bench/judge/text.hpp"
#include "bench/soak/steadiness.hpp"
#include "core/base/sizes.hpp"
#include "kernels/common/place.hpp"

namespace memstrata::soak {
namespace {

constexpr Axis part_axis{.name = "part", .words = names_of(load_kinds)};
constexpr Axis peer_axis{.name = "peer", .min = 0, .max = 1023};

// Returns the family whose cases report the loads of one kind. They are never run themselves.
const Family& reporting_family(const LoadKind& kind) {
  const auto with_metric = [](const Figure& metric) {
    return Family{.name = "Soak",
                  .axes = {part_axis, node::axis::threads, node::axis::memory_node, peer_axis},
                  .figure = metric,
                  .plan = [](Point&, const Setup&) { return Plan(); }};
  };
  static const Family of_bytes = with_metric(bandwidth_figure);
  static const Family of_flops = with_metric({"flops_per_second", "GFLOP/s", 1e-9});
  return kind.part == Part::cores ? of_flops : of_bytes;
}

std::string path_kind(const Device& from, int to) {
  return to < std::ssize(from.path_kinds) ? from.path_kinds[to] : "";
}

class SoakPlanner {
 public:
  SoakPlanner(const Options& options, const Setup& setup)
      : options_(options),
        setup_(setup),
        gpus_(setup.machine.all_gpus()),
        nodes_(setup.machine.topology->nodes(setup.machine.binding)) {
    // Only CUDA lists its GPUs.
    if (gpus_.empty() && setup.machine.device.is_gpu) gpus_.push_back(setup.machine.device);
    std::erase_if(nodes_, [](const NumaNode& node) { return node.cores == 0; });
  }

  SoakPlan plan() {
    for (const NumaNode& node : nodes_) add_node(node);
    for (const Device& gpu : gpus_) add_gpu(gpu);
    for (const LoadKind& kind : load_kinds) {
      for (std::size_t t = 0; t < plan_.targets.size(); ++t) add_part(t, kind);
    }
    return std::move(plan_);
  }

 private:
  // Even a short soak has a few passes in each window.
  Point load_point() const {
    const auto milliseconds = static_cast<std::int64_t>(options_.soak_seconds * 1000 / 30);
    return {axis::load["all"],
            axis::errors["count"],
            {axis::period, std::min<std::int64_t>(milliseconds, 200)}};
  }

  Case plan_load(const Point& point, const Machine& machine) const {
    static const Family loads = family();
    return plan_case(loads, point, options_, {machine, setup_.seed, setup_.files});
  }

  // Each GPU's launching thread keeps a CPU, and so does this process. All nodes give up as many,
  // so that they stay comparable.
  void add_node(const NumaNode& node) {
    const Machine& machine = setup_.machine;
    const std::int64_t cpus = std::ssize(node.cpus);
    const std::int64_t spare =
        gpus_.empty() ? 0
                      : std::min(divide_up(std::ssize(gpus_) + 1, std::ssize(nodes_)), cpus / 2);
    std::int64_t all_cpus = 0;
    for (const NumaNode& any : nodes_) all_cpus += std::ssize(any.cpus);
    const std::int64_t share = machine.host_threads * cpus / std::max<std::int64_t>(all_cpus, 1);
    const auto threads = static_cast<int>(std::max<std::int64_t>(std::min(cpus - spare, share), 1));
    const auto unused = node.cpus.begin() + std::min<std::int64_t>(threads, cpus);
    spare_cpus_.insert(spare_cpus_.end(), unused, node.cpus.end());

    Point point = load_point();
    point.set({node::axis::cpu_node, node.number});
    point.set({node::axis::threads, threads});
    const std::string own_cpus = fmt::format("{}", fmt::join(node.cpus.begin(), unused, ","));
    const WorkerPlace place{own_gpu(), own_cpus, threads};
    plan_.targets.push_back(
        {fmt::format("node {}", node.number), plan_load(point, machine), place, {}, node});
  }

  void add_gpu(const Device& gpu) {
    Machine machine = setup_.machine;
    int own_processes = static_cast<int>(std::ranges::count(gpus_, gpu.ordinal, &Device::peer));
    if (own_gpu().value_or(gpu.ordinal) == gpu.ordinal) {
      // Every process of a build with CUDA opens a GPU, even if it loads only CPUs.
      own_processes += 1 + static_cast<int>(nodes_.size());
    } else {
      machine = machine_of_worker(setup_.machine, gpu);
    }
    Point point = load_point();
    if (!machine.device.is_gpu) point.set(axis::load["links"]);
    const std::string cpus = std::ssize(spare_cpus_) < std::ssize(gpus_)
                                 ? machine.binding
                                 : fmt::format("{}", fmt::join(spare_cpus_, ","));
    const WorkerPlace place{machine.gpu ? gpu.ordinal : options_.device, cpus};
    plan_.targets.push_back({fmt::format("GPU {}", gpu.ordinal),
                             plan_load(point, machine),
                             place,
                             gpu,
                             {},
                             own_processes});
  }

  std::optional<int> own_gpu() const {
    return setup_.machine.gpu ? setup_.machine.gpu->ordinal : options_.device;
  }

  // Parts are compared only if their tests have one name. Copies take their share of the memory at
  // both of their ends, so the name tells which copies those are.
  std::string test_name(const Target& target, Part kind) const {
    if (kind == Part::peer_link) return "copies";
    const std::optional<int> node = target.gpu ? target.gpu->numa_node : target.node.value().number;
    const std::string gpus_of_node =
        judge::counted(std::ranges::count(gpus_, node, &Device::numa_node), "GPU");
    if (kind == Part::link) {
      const std::string path = path_kind(*target.gpu, target.gpu->ordinal);
      return path.empty() ? "copies" : fmt::format("copies ({})", path);
    }
    std::string name = kind == Part::memory ? "traffic" : "arithmetic";
    if (!target.gpu) {
      name += " of " + judge::counted(target.place.threads, "thread");
      if (gpus_.empty()) return name;
      const bool are_placed =
          std::ranges::count(gpus_, std::optional<int>(), &Device::numa_node) == 0;
      return name + (are_placed ? " beside " + gpus_of_node : " on " + target.name);
    }
    const Device& gpu = *target.gpu;
    std::set<std::string> paths;
    if (gpu.peer) paths.insert(path_kind(gpu, *gpu.peer));
    for (const Device& other : gpus_) {
      if (other.peer == gpu.ordinal) paths.insert(path_kind(other, gpu.ordinal));
    }
    paths.erase("");
    return paths.empty() ? name
                         : fmt::format("{} beside copies over {}", name, fmt::join(paths, " and "));
  }

  void add_part(std::size_t number, const LoadKind& kind) {
    const Target& target = plan_.targets[number];
    const bool is_link = kind.part == Part::link || kind.part == Part::peer_link;
    if (is_link && !(target.gpu && setup_.machine.gpu)) return;
    if (kind.part == Part::link && target.gpu->shares_host_memory) return;
    if (kind.part == Part::peer_link && !target.gpu->peer) return;

    Case reported = target.load;
    reported.index = plan_.cases.size();
    reported.request = reported.index;
    reported.family = &reporting_family(kind);
    reported.point = {{part_axis, std::string(kind.name)}};
    reported.plan = {.native = is_link, .device = target.load.plan.device, .part = kind.part};
    accept::PartTest test{part_of(target, kind.part), test_name(target, kind.part),
                          tolerance_of(kind.part)};
    if (const auto& gpu = target.gpu) {
      reported.point.set({gpu_axis, gpu->ordinal});
      if (own_gpu().value_or(gpu->ordinal) != gpu->ordinal) reported.gpu = gpu->ordinal;
      if (is_link) reported.plan.device = gpu;
      if (kind.part == Part::peer_link) {
        reported.point.set({peer_axis, *gpu->peer});
        reported.plan.path = path_kind(*gpu, *gpu->peer);
      }
      if (!is_link && !setup_.machine.device.is_gpu) {
        reported.obstacle =
            fmt::format("the {} backend runs no kernel on a GPU; build with a Kokkos for CUDA",
                        setup_.machine.backend);
      }
    } else {
      reported.point.set({node::axis::threads, target.place.threads});
      reported.point.set({node::axis::memory_node, target.node->number});
      if (2 * target.place.threads < target.node->cores) {
        test.doubt = fmt::format("{} of {} cores cannot heat it; use OpenMP on all",
                                 target.place.threads, target.node->cores);
      }
    }
    reported.name = plan_case(*reported.family, reported.point, options_, setup_).name;
    plan_.cases.push_back(std::move(reported));
    plan_.parts.push_back({number, &kind});
    plan_.tests.push_back(std::move(test));
  }

  const Options& options_;
  const Setup& setup_;
  std::vector<Device> gpus_;
  std::vector<NumaNode> nodes_;
  std::vector<int> spare_cpus_;
  SoakPlan plan_;
};

}  // namespace

accept::NodePart part_of(const Target& target, Part kind) {
  using Kind = judge::Part;
  if (target.node) {
    return kind == Part::memory ? accept::part_of_node(*target.node, "memory of")
                                : accept::part_of_node(*target.node, "cores of", Kind::cores);
  }
  // These are in the order of Part.
  constexpr std::array kinds = {Kind::gpu, Kind::gpu_memory, Kind::link, Kind::peer_link};
  return accept::part_of_gpu(kinds.at(static_cast<std::size_t>(kind)), target.gpu.value().ordinal);
}

SoakPlan plan_soak(const Options& options, const Setup& setup) {
  return SoakPlanner(options, setup).plan();
}

}  // namespace memstrata::soak
