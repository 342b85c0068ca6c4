#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>

#include "allocator/service/config.hpp"
#include "core/base/errors.hpp"
#include "core/base/sizes.hpp"
#include "core/base/units.hpp"
#include "core/cuda/device.hpp"
#include "core/family/family.hpp"

namespace memstrata::alloc::service {
namespace {

namespace axis {
constexpr std::int64_t most_sms = 4096;
constexpr Axis size{.name = "size",
                    .meaning = "the size of each thread's block",
                    .kind = Axis::Kind::bytes,
                    .max = mib,
                    .defaults = "32"};
constexpr Axis mode{
    .name = "mode",
    .meaning =
        "who sends each request and who serves it; by name, or by its index in this list from 0",
    .min = 0,
    .max = modes.size() - 1,
    .words = names_of(modes)};
constexpr Axis iterations{.name = "iterations",
                          .meaning = "launches in each iteration",
                          .max = 1'000'000,
                          .defaults = "1"};
constexpr Axis block{
    .name = "block",
    .meaning = "application threads on each of its multiprocessors; a multiple of 32",
    .min = 32,
    .max = 1024,
    .defaults = "1024"};
constexpr Axis rounds{.name = "rounds",
                      .meaning = "requests of each thread in a launch",
                      .max = 1'000'000'000,
                      .default_rule = "100; 10 for callback and for CUDA's heap"};
constexpr Axis callbacks{
    .name = "callbacks", .meaning = "registered host functions", .max = 65'536, .defaults = "100"};
constexpr Axis app_sms{
    .name = "app_sms",
    .meaning = "the application's multiprocessors",
    .max = most_sms,
    .default_rule = "a quarter, a half and three quarters; all for direct and callback"};
constexpr Axis manager_sms{.name = "manager_sms",
                           .meaning = "the manager's multiprocessors",
                           .min = 0,
                           .max = most_sms,
                           .default_rule = "a half and three quarters of the rest"};
constexpr Axis collector_sms{.name = "collector_sms",
                             .meaning = "the collector's multiprocessors",
                             .min = 0,
                             .max = most_sms,
                             .default_rule = "the rest"};
constexpr Axis heap_size{.name = "heap_size",
                         .meaning = "the heap's memory",
                         .kind = Axis::Kind::bytes,
                         .min = mib,
                         .max = tib,
                         .default_rule = "16 GiB or what fits"};
constexpr Axis splits{.name = "splits",
                      .meaning = "which splits of the multiprocessors are swept",
                      .kind = Axis::Kind::label,
                      .words = {"coarse", "all"},
                      .default_rule = "coarse"};
constexpr Axis heap{.name = "heap",
                    .meaning = "ours, or CUDA's malloc",
                    .words = {"memstrata", "cuda"},
                    .defaults = "memstrata",
                    .unnamed = "memstrata"};
}  // namespace axis

constexpr std::array roles{axis::app_sms, axis::manager_sms, axis::collector_sms};

const Mode& mode_of(const Point& point) {
  const auto* number = std::get_if<std::int64_t>(&point.at(axis::mode));
  return modes.at(number != nullptr ? *number : point.choice(axis::mode));
}

bool is_served(const Point& point) { return mode_of(point).route == Mode::Route::service; }

// Returns the most multiprocessors that a role can have. Each other role keeps what the point gives
// it, or else one.
std::int64_t most_for(const Axis& role, const Point& point, const Machine& machine) {
  std::int64_t left = machine.gpu ? machine.gpu->units : machine.device.units;
  for (const Axis& other : roles) {
    if (other.name != role.name) left -= point.has(other) ? point.number(other) : 1;
  }
  return left;
}

// Returns the counts of multiprocessors to try for a role: all with splits=all, and otherwise these
// eighths of the most that it can have.
std::vector<Value> splits(const Axis& role, const std::vector<int>& eighths, const Point& point,
                          const Machine& machine) {
  const std::int64_t most = machine.gpu ? most_for(role, point, machine) : 0;
  std::vector<Value> counts;
  if (point.is(axis::splits["all"])) {
    for (std::int64_t count = 1; count <= most; ++count) counts.emplace_back(count);
  } else if (most > 0) {
    for (const int share : eighths) counts.emplace_back(divide_up(most * share, 8));
  }
  return counts;
}

std::vector<Value> app_splits(const Point& point, const Setup& setup) {
  const bool has_rest = point.has(axis::manager_sms) && point.has(axis::collector_sms);
  const bool shares_gpu =
      is_served(point) || mode_of(point).name == axis::mode["direct_partition"].word;
  if (has_rest || !shares_gpu) return {};
  return splits(axis::app_sms, {2, 4, 6}, point, setup.machine);
}

std::vector<Value> manager_splits(const Point& point, const Setup& setup) {
  if (!is_served(point) || point.has(axis::collector_sms)) return {};
  return splits(axis::manager_sms, {4, 6}, point, setup.machine);
}

// Gives each role its multiprocessors.
void resolve_split(Point& point, const Machine& machine) {
  const int units = machine.device.units;
  for (const Axis& role : roles) {
    if (machine.gpu && point.has(role) && point.number(role) > units) {
      throw UsageError(fmt::format("{}={}: this GPU has {} multiprocessors", role.name,
                                   point.number(role), units));
    }
  }
  // A split that is swept over all modes concerns only the roles that a mode has.
  if (!is_served(point)) {
    point.set({axis::manager_sms, 0});
    point.set({axis::collector_sms, 0});
  }
  if (point.is(axis::mode["direct"])) point.erase(axis::app_sms);
  for (const Axis& role : roles) {
    point.set_default({role, std::max<std::int64_t>(most_for(role, point, machine), 1)});
  }
  const std::int64_t app = point.number(axis::app_sms);
  const std::int64_t manager = point.number(axis::manager_sms);
  const std::int64_t collector = point.number(axis::collector_sms);
  if (is_served(point) && std::min(manager, collector) == 0) {
    throw UsageError(
        fmt::format("mode {} needs a manager and a collector: manager_sms and "
                    "collector_sms are at least 1",
                    point.word(axis::mode)));
  }
  if (machine.gpu && app + manager + collector > units && units >= 3) {
    throw UsageError(
        fmt::format("app_sms={}, manager_sms={} and collector_sms={} are more than this GPU's {} "
                    "multiprocessors",
                    app, manager, collector, units));
  }
}

Plan plan(Point& point, const Setup& setup) {
  const Machine machine = setup.machine.native();
  const Mode& mode = mode_of(point);
  const bool on_host = mode.route == Mode::Route::host;
  point.set({axis::mode, std::string(mode.name)});
  point.erase(axis::splits);
  const auto number = [&point](const Axis& of) { return point.number<int>(of); };
  if (number(axis::block) % 32 != 0) {
    throw UsageError(fmt::format("block={}: it takes a multiple of 32", number(axis::block)));
  }
  if (on_host) point.set(axis::heap["memstrata"]);  // This mode calls no heap.
  const bool on_cuda_heap = point.is(axis::heap["cuda"]);
  point.set_default({axis::rounds, on_host || on_cuda_heap ? 10 : 100});
  const auto fits = std::bit_floor<std::uint64_t>(std::max(default_budget(machine.device), mib));
  point.set_default({axis::heap_size, std::min(16 * gib, static_cast<std::int64_t>(fits))});
  resolve_split(point, machine);

  const ServiceConfig service{mode,
                              number(axis::size),
                              number(axis::iterations),
                              number(axis::block),
                              number(axis::rounds),
                              number(axis::callbacks),
                              number(axis::app_sms),
                              number(axis::manager_sms),
                              number(axis::collector_sms),
                              point.number(axis::heap_size),
                              setup.seed,
                              on_cuda_heap};
  const std::int64_t threads = service.threads();
  Plan plan{.footprint = on_host ? Footprint{.pinned = 16 * threads}
                                 : Footprint{.device = service.heap_size + 64 * threads +
                                                       (on_cuda_heap ? gib : 0)},
            .native = true};
  if (is_served(point) && machine.device.units < 3)
    plan.obstacle = "three roles need three multiprocessors";
  if constexpr (has_native_cuda) plan.create = [service] { return create_workload(service); };
  return plan;
}

// Returns a table of each mode's best split, for each heap, size and block.
std::string best_splits(const std::vector<Sample>& samples, const Machine& /*machine*/) {
  constexpr double clear_gain = 1.1;
  const auto rate = [](const Sample* sample) { return sample->counters.at("requests_per_second"); };
  using Shape = std::tuple<std::string, std::int64_t, std::int64_t>;
  std::map<Shape, std::map<std::string_view, const Sample*>> groups;
  for (const Sample& sample : samples) {
    const Point& point = sample.point;
    const Sample*& best = groups[{point.word(axis::heap), point.number(axis::size),
                                  point.number(axis::block)}][point.word(axis::mode)];
    if (best == nullptr || rate(&sample) > rate(best)) best = &sample;
  }
  std::string text;
  for (const auto& [shape, best] : groups) {
    if (samples.size() == groups.size()) break;
    const auto& [heap, size, block] = shape;
    text +=
        fmt::format("  Best split (application/manager/collector) at {}, blocks of {}, heap={}:\n",
                    format_bytes(size), block, heap);
    const auto direct = best.find(axis::mode["direct"].word);
    // These are the best with a mailbox per thread, and per group.
    const Sample* served[2] = {};
    for (const std::string_view name : axis::mode.words) {
      if (!best.contains(name)) continue;
      const Sample* sample = best.at(name);
      const Point& point = sample->point;
      text += fmt::format("    {:<17}{:>4}/{:>3}/{:>3}{:>9} M requests/s", name,
                          point.number(axis::app_sms), point.number(axis::manager_sms),
                          point.number(axis::collector_sms), format_number(rate(sample) / 1e6));
      if (direct != best.end()) {
        text += fmt::format("{:>9.3f} x direct", rate(sample) / rate(direct->second));
      }
      text += '\n';
      const Sample*& kind = served[mode_of(point).group != Mode::Group::thread ? 1 : 0];
      if (is_served(point) && (kind == nullptr || rate(sample) > rate(kind))) kind = sample;
    }
    if (direct == best.end()) continue;
    const auto verdict = [&](const Sample* sample, const char* asker) {
      if (sample == nullptr) return;
      const double gain = rate(sample) / rate(direct->second);
      text += fmt::format("    With {}, a manager {}: {:.3g} times the rate of direct.\n", asker,
                          gain > clear_gain       ? "is faster"
                          : gain < 1 / clear_gain ? "is slower"
                                                  : "is about level",
                          gain);
    };
    verdict(served[0], "one request per thread");
    verdict(served[1], "one request per group");
  }
  return text;
}

std::vector<Point> suite(Suite suite, const Machine& machine) {
  if (suite == Suite::full) return {{}};
  if (suite != Suite::standard) return {};
  const Setting half(axis::app_sms, std::max(1, machine.native().device.units / 2));
  return {{axis::mode["thread"], half}, {axis::mode["warp"], half}, {axis::mode["direct"]}};
}

}  // namespace

Family family() {
  const Figure requests{"requests_per_second", "M requests/s", 1e-6};
  return {
      .name = "AllocService",
      .summary = "Speedup from dedicating multiprocessors to a memory manager.",
      .axes = {axis::size, axis::mode, axis::iterations, axis::block, axis::rounds, axis::callbacks,
               axis::app_sms.swept_by(app_splits), axis::manager_sms.swept_by(manager_splits),
               axis::collector_sms, axis::heap_size, axis::splits, axis::heap},
      .figure = requests,
      .columns = {Column::of(requests), {"messages_per_second", "M messages/s", 1e-6}},
      .suite = suite,
      .plan = plan,
      .remarks = best_splits};
}

}  // namespace memstrata::alloc::service
