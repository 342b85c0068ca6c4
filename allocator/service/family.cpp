#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>

#include "allocator/families.hpp"
#include "allocator/service/create.hpp"
#include "core/base/errors.hpp"
#include "core/base/sizes.hpp"
#include "core/base/units.hpp"

namespace memstrata::alloc {
namespace {

using service::Mode;
using service::modes;

std::vector<std::string> mode_names() {
  std::vector<std::string> names;
  names.reserve(modes.size());
  for (const Mode& mode : modes) names.emplace_back(mode.name);
  return names;
}

const Mode& mode_of(const Point& point) {
  const auto* number = std::get_if<std::int64_t>(&point.at("mode"));
  return modes.at(number != nullptr ? *number : point.choice<std::int64_t>("mode", mode_names()));
}

bool is_served(const Point& point) { return mode_of(point).route == Mode::Route::service; }

// The multiprocessors that the point leaves, less one for each other role that is still open.
std::int64_t most_for(const std::string& role, const Point& point, const Machine& machine) {
  std::int64_t left = machine.native().device.units;
  for (const char* other : {"app_sms", "manager_sms", "collector_sms"}) {
    if (other != role) left -= point.has(other) ? point.number(other) : 1;
  }
  return left;
}

// Every count with splits=all; else those shares, in eighths, of what is left.
std::vector<Value> splits(const std::string& role, const std::vector<int>& eighths,
                          const Point& point, const Machine& machine) {
  const std::int64_t most = machine.gpu ? most_for(role, point, machine) : 0;
  std::vector<Value> counts;
  if (point.is("splits", "all")) {
    for (std::int64_t count = 1; count <= most; ++count) counts.emplace_back(count);
  } else if (most > 0) {
    for (const int share : eighths) counts.emplace_back(divide_up(most * share, 8));
  }
  return counts;
}

std::vector<Value> app_splits(const Point& point, const Machine& machine) {
  const bool has_rest = point.has("manager_sms") && point.has("collector_sms");
  const bool shares_gpu = is_served(point) || mode_of(point).name == "direct_partition";
  if (has_rest || !shares_gpu) return {};
  return splits("app_sms", {2, 4, 6}, point, machine);
}

std::vector<Value> manager_splits(const Point& point, const Machine& machine) {
  if (!is_served(point) || point.has("collector_sms")) return {};
  return splits("manager_sms", {4, 6}, point, machine);
}

std::vector<Axis> axes() {
  const std::vector<std::string> names = mode_names();
  constexpr std::int64_t most_sms = 4096;
  return {{.name = "size",
           .meaning = "of each thread's block",
           .kind = Axis::Kind::bytes,
           .max = mib,
           .defaults = {32}},
          {.name = "mode",
           .meaning = "who asks, and whom; by name, or by its place in this list from 0",
           .min = 0,
           .max = modes.size() - 1,
           .words = names,
           .defaults = {names.begin(), names.end()}},
          {.name = "iterations",
           .meaning = "launches in each iteration",
           .max = 1'000'000,
           .defaults = {1}},
          {.name = "block",
           .meaning = "application threads on each of its multiprocessors; a multiple of 32",
           .min = 32,
           .max = 1024,
           .defaults = {1024}},
          {.name = "rounds",
           .meaning = "of each thread in a launch",
           .max = 1'000'000'000,
           .default_rule = "100; 10 for callback"},
          {.name = "callbacks",
           .meaning = "registered host functions",
           .max = 65'536,
           .defaults = {100}},
          {.name = "app_sms",
           .meaning = "the application's multiprocessors",
           .max = most_sms,
           .default_rule = "a quarter, a half and three quarters; all for direct and callback",
           .sweep = app_splits},
          {.name = "manager_sms",
           .meaning = "the manager's",
           .min = 0,
           .max = most_sms,
           .default_rule = "a half and three quarters of the rest",
           .sweep = manager_splits},
          {.name = "collector_sms",
           .meaning = "the collector's",
           .min = 0,
           .max = most_sms,
           .default_rule = "the rest"},
          {.name = "heap_size",
           .meaning = "the heap's memory",
           .kind = Axis::Kind::bytes,
           .min = mib,
           .max = tib,
           .default_rule = "16 GiB or what fits"},
          {.name = "splits",
           .meaning = "which splits of the multiprocessors are swept",
           .kind = Axis::Kind::label,
           .words = {"coarse", "all"},
           .default_rule = "coarse"}};
}

void resolve(Point& point, const Machine& machine) {
  const Mode& mode = mode_of(point);
  point.set("mode", std::string(mode.name));
  point.erase("splits");
  if (point.number("block") % 32 != 0) {
    throw UsageError(fmt::format("block={}: it takes a multiple of 32", point.number("block")));
  }
  point.set_default("rounds", mode.route == Mode::Route::host ? 10 : 100);
  const auto fits = std::bit_floor<std::uint64_t>(std::max(default_budget(machine.device), mib));
  point.set_default("heap_size", std::min(16 * gib, static_cast<std::int64_t>(fits)));

  for (const char* role : {"app_sms", "manager_sms", "collector_sms"}) {
    if (machine.gpu && point.has(role) && point.number(role) > machine.device.units) {
      throw UsageError(fmt::format("{}={}: this GPU has {} multiprocessors", role,
                                   point.number(role), machine.device.units));
    }
  }
  // A split that is swept over all modes concerns only the roles that a mode has.
  if (!is_served(point)) {
    point.set("manager_sms", 0);
    point.set("collector_sms", 0);
  }
  if (mode.name == "direct") point.erase("app_sms");
  for (const char* role : {"app_sms", "manager_sms", "collector_sms"}) {
    point.set_default(role, std::max<std::int64_t>(most_for(role, point, machine), 1));
  }
  if (is_served(point) &&
      std::min(point.number("manager_sms"), point.number("collector_sms")) == 0) {
    throw UsageError(
        fmt::format("mode {} needs a manager and a collector: manager_sms and "
                    "collector_sms are at least 1",
                    mode.name));
  }
  const std::int64_t lacking = point.number("app_sms") - most_for("app_sms", point, machine);
  if (machine.gpu && lacking > 0 && machine.device.units >= 3) {
    throw UsageError(
        fmt::format("app_sms={}, manager_sms={} and collector_sms={} are more than this GPU's {} "
                    "multiprocessors",
                    point.number("app_sms"), point.number("manager_sms"),
                    point.number("collector_sms"), machine.device.units));
  }
}

Problem obstacle(const Point& point, const Machine& machine) {
  if (is_served(point) && machine.device.units < 3) return "three roles need three multiprocessors";
  return {};
}

std::unique_ptr<Workload> create([[maybe_unused]] const Point& point, const Machine& /*machine*/,
                                 [[maybe_unused]] std::uint64_t seed) {
  if constexpr (has_native_cuda) {
    const auto number = [&point](const char* axis) { return static_cast<int>(point.number(axis)); };
    return service::create_workload({mode_of(point), number("size"), number("iterations"),
                                     number("block"), number("rounds"), number("callbacks"),
                                     number("app_sms"), number("manager_sms"),
                                     number("collector_sms"), point.number("heap_size"), seed});
  }
  return nullptr;
}

// For each size and block, each mode's best split.
std::string best_splits(const std::vector<Sample>& samples, const Machine& /*machine*/) {
  const auto rate = [](const Sample* sample) { return sample->counters.at("requests_per_second"); };
  std::map<std::pair<std::int64_t, std::int64_t>, std::map<std::string, const Sample*>> groups;
  for (const Sample& sample : samples) {
    const Point& point = sample.point;
    const Sample*& best = groups[{point.number("size"), point.number("block")}][point.word("mode")];
    if (best == nullptr || rate(&sample) > rate(best)) best = &sample;
  }
  std::string text;
  for (const auto& [shape, best] : groups) {
    if (samples.size() == groups.size()) break;
    text += fmt::format("  Best split (application/manager/collector) at {}, blocks of {}:\n",
                        format_bytes(shape.first), shape.second);
    const auto direct = best.find("direct");
    for (const std::string& name : mode_names()) {
      if (!best.contains(name)) continue;
      const Sample* sample = best.at(name);
      const Point& point = sample->point;
      text += fmt::format("    {:<17}{:>4}/{:>3}/{:>3}{:>9} M requests/s", name,
                          point.number("app_sms"), point.number("manager_sms"),
                          point.number("collector_sms"), format_number(rate(sample) / 1e6));
      if (direct != best.end()) {
        text += fmt::format("{:>9.3f} x direct", rate(sample) / rate(direct->second));
      }
      text += '\n';
    }
  }
  return text;
}

std::vector<Point> suite(Suite suite, const Machine& machine) {
  if (suite == Suite::full) return {{}};
  if (suite != Suite::standard) return {};
  const Value half = std::max(1, machine.native().device.units / 2);
  return {{{"mode", "thread"}, {"app_sms", half}},
          {{"mode", "warp"}, {"app_sms", half}},
          {{"mode", "direct"}}};
}

}  // namespace

Family service_family() {
  return {.name = "AllocService",
          .summary = "Whether it pays to give multiprocessors to a memory manager.",
          .axes = axes(),
          .columns = {{"requests_per_second", "M requests/s", 1e-6},
                      {"messages_per_second", "M messages/s", 1e-6}},
          .figure = "requests_per_second",
          .native = [](const Point&) { return true; },
          .suite = suite,
          .resolve = resolve,
          .obstacle = obstacle,
          .footprint =
              [](const Point& point) {
                const std::int64_t threads = point.number("app_sms") * point.number("block");
                if (point.is("mode", "callback")) return Footprint{.pinned = 16 * threads};
                return Footprint{.device = point.number("heap_size") + 64 * threads};
              },
          .create = create,
          .remarks = best_splits};
}

}  // namespace memstrata::alloc
