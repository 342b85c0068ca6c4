// Expands selections and suites into the list of cases that a command runs.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <span>

#include "bench/judge/selection.hpp"
#include "bench/plan/plan.hpp"
#include "core/base/errors.hpp"
#include "core/base/sizes.hpp"
#include "core/base/text.hpp"

namespace memstrata {
namespace {

using Combination = std::vector<std::pair<const Axis*, Choice>>;

[[noreturn]] void refuse_size() {
  throw UsageError(
      fmt::format("the sweep has more than {} cases, the most of one command", max_cases));
}

// The last axis varies fastest.
std::vector<Combination> combinations(const Selection& selection) {
  std::vector<Combination> result(1);
  for (const Axis& axis : selection.family->axes) {
    const auto given = selection.choices.find(axis.name);
    if (given == selection.choices.end()) continue;
    const std::vector<Choice>& choices = given->second;
    if (result.size() * choices.size() > max_cases) refuse_size();
    std::vector<Combination> longer;
    for (const Combination& start : result) {
      for (const Choice& choice : choices) {
        longer.push_back(start);
        longer.back().emplace_back(&axis, choice);
      }
    }
    result = std::move(longer);
  }
  return result;
}

// Returns the largest round size at which the whole case takes no more than the share of memory.
std::int64_t size_for_share(const Family& family, const Axis& axis, const Point& point, Share share,
                            const Options& options, const Setup& setup) {
  double budget = 0;
  std::int64_t fits = 0;
  for (std::int64_t step = std::int64_t{1} << 52; step >= 4 * kib; step /= 2) {
    if (fits + step > axis.max) continue;
    Point trial = point;
    trial.set({axis, fits + step});
    const Plan plan = plan_case(family, trial, options, setup).plan;
    const Machine machine = plan.target(setup.machine);
    budget = share.fraction * static_cast<double>(machine.device.memory_bytes);
    if (static_cast<double>(plan.footprint.total()) <= budget) fits += step;
    if (budget >= static_cast<double>(gib) && step <= mib) break;
  }
  if (!axis.allows(fits)) {
    throw UsageError(fmt::format("{}={}% is too small a share of memory. {} takes {}", axis.name,
                                 share.fraction * 100, axis.name, axis.range_text()));
  }
  return fits;
}

// A case's name leaves out an axis' unnamed value, and keeps that meaning where the axis has
// another default. Returns the axis by which such a default alone makes the planned name differ
// from `name`.
const Axis* axis_added_to(const std::string& name, const Case& planned) {
  if (name.find('/') == std::string::npos) return nullptr;
  for (const Axis& axis : planned.family->axes) {
    if (axis.unnamed.empty() || !is_named(planned.point, axis)) continue;
    const std::string part = fmt::format("/{}:{}", axis.name, planned.point.spelled(axis));
    if (std::string(planned.name).erase(planned.name.find(part), part.size()) == name) return &axis;
  }
  return nullptr;
}

// A share stands as that part of the memory, until the case's footprint refines it.
Point rough_point(const Combination& combination, const Machine& machine) {
  Point point;
  const auto memory = static_cast<double>(machine.device.memory_bytes);
  for (const auto& [axis, choice] : combination) {
    const auto* share = std::get_if<Share>(&choice);
    point.set({*axis, share != nullptr ? Value(std::llround(share->fraction * memory))
                                       : std::get<Value>(choice)});
  }
  return point;
}

std::vector<Point> suite_of(const Family& family, Suite suite, const Machine& machine) {
  return family.suite ? family.suite(suite, machine) : std::vector<Point>(1);
}

class Planner {
 public:
  Planner(const std::vector<Family>& families, const Setup& setup, const Options& options)
      : families_(families), setup_(setup), options_(options) {}

  void add_suite(const Family& family, Suite suite) {
    for (const Point& point : suite_of(family, suite, setup_.machine)) add_point(family, point);
  }

  void add_sweep(const Selection& selection) {
    typed_ = selection.word;
    for (const Combination& given : combinations(selection)) {
      add(*selection.family, given, sweep_points_++);
    }
    typed_.clear();
  }

  // Adds this family's cases of the requests.
  void add_requests(const Family& family, const std::vector<Request>& requests) {
    for (std::size_t r = 0; r < requests.size(); ++r) {
      const Request& request = requests[r];
      const std::size_t first = cases_.size();
      on_every_gpu_ = request.on_every_gpu;
      if (request.words.empty()) {
        add_suite(family, options_.suite.value_or(Suite::standard));
      } else if (request.words.front() == family.name) {
        const Selection selection = parse_selections(request.words, families_).front();
        for (const Combination& given : combinations(selection)) add(family, given, {});
      }
      for (Case& added : std::span(cases_).subspan(first)) {
        added.request = r;
        added.effort = request.effort;
        if (request.measures_energy && !setup_.machine.device.no_energy_meter) {
          added.plan.measures_energy = true;
        }
      }
    }
  }

  std::vector<Case> take() { return std::move(cases_); }

 private:
  void add_point(const Family& family, const Point& point) {
    Combination given;
    for (const Axis& axis : family.axes) {
      if (point.has(axis)) given.emplace_back(&axis, point.at(axis));
    }
    if (given.size() != point.size()) {
      throw std::logic_error(
          fmt::format("the family {}: its suite sets an axis that it does not list", family.name));
    }
    add(family, given, {});
  }

  // Sweeps the defaults of the axes from `first` on. The last axis varies fastest.
  void add(const Family& family, const Combination& chosen, std::optional<std::size_t> sweep_point,
           std::size_t first = 0) {
    Point point = rough_point(chosen, setup_.machine);
    for (std::size_t a = first; a < family.axes.size(); ++a) {
      const Axis& axis = family.axes[a];
      if (point.has(axis)) continue;
      const std::vector<Choice> choices = defaults(axis, point);
      for (const Choice& choice : choices) {
        Combination longer = chosen;
        longer.emplace_back(&axis, choice);
        add(family, longer, sweep_point, a + 1);
      }
      if (!choices.empty()) return;
    }
    if (++planned_ > max_cases) refuse_size();
    for (const auto& [axis, choice] : chosen) {
      if (const auto* share = std::get_if<Share>(&choice)) {
        point.set({*axis, size_for_share(family, *axis, point, *share, options_, setup_)});
      }
    }
    Case next = plan_case(family, point, options_, setup_);
    if (const Axis* axis = axis_added_to(typed_, next); axis != nullptr && !point.has(*axis)) {
      point.set({*axis, std::get<Value>(parse_choices(*axis, axis->unnamed).front())});
      next = plan_case(family, point, options_, setup_);
    }
    next.sweep_point = sweep_point;
    const bool uses_link = next.plan.part == Part::link || next.plan.part == Part::peer_link;
    const bool tests_node = next.plan.is_fault_test && options_.covers_every_gpu;
    next.at_once = (on_every_gpu_ || tests_node) && next.on_gpu && !uses_link;
    if (!names_.insert(next.name).second) return;
    cases_.push_back(std::move(next));
    if (cases_.back().at_once) add_for_other_gpus(family, point, sweep_point.has_value());
  }

  void add_for_other_gpus(const Family& family, Point point, bool must_run) {
    for (const Device& gpu : setup_.machine.other_gpus) {
      const Machine machine = machine_of_worker(setup_.machine, gpu);
      point.set({gpu_axis, gpu.ordinal});
      Case next = plan_case(family, point, options_, {machine, setup_.seed, setup_.files});
      next.gpu = gpu.ordinal;
      next.at_once = true;
      if (must_run) next.sweep_point = sweep_points_++;
      next.plan.create = nullptr;
      cases_.push_back(std::move(next));
    }
  }

  std::vector<Choice> defaults(const Axis& axis, const Point& point) const {
    if (axis.sweep != nullptr) {
      const std::vector<Value> values = axis.sweep(point, setup_);
      return {values.begin(), values.end()};
    }
    const std::string text = default_text(axis);
    return text.empty() ? std::vector<Choice>() : parse_choices(axis, text);
  }

  const std::vector<Family>& families_;
  const Setup& setup_;
  const Options& options_;
  std::vector<Case> cases_;
  std::set<std::string> names_;
  std::size_t sweep_points_ = 0;
  std::size_t planned_ = 0;
  bool on_every_gpu_ = false;
  std::string typed_;  // The word that began the sweep in progress.
};

void apply_filter(std::vector<Case>& cases, const std::string& text) {
  const judge::Filter filter(text, "--benchmark_filter");
  std::erase_if(
      cases, [&filter](const Case& planned) { return !filter.keeps(planned.name, planned.label); });
  if (!cases.empty()) return;
  throw UsageError(fmt::format("--benchmark_filter={} matches no case; --list shows the cases",
                               quoted_input(text)));
}

// Returns the machine with memory to spare beside its caches, or nothing if it has that already.
std::optional<Machine> with_more_memory(Machine machine) {
  bool grew = false;
  const auto grow = [&grew](Device& device) {
    const std::int64_t ample = 8 * beyond_cache * device.sizing_cache_bytes();
    if (default_budget(device) >= ample) return;
    device.memory_bytes = device.free_bytes = std::max(device.memory_bytes, 2 * ample);
    grew = true;
  };
  grow(machine.device);
  grow(machine.host);
  if (machine.gpu) grow(*machine.gpu);
  return grew ? std::optional(machine) : std::nullopt;
}

// A case has shrunk if more memory would give it other sizes, and so another name.
void mark_shrunk(std::vector<Case>& cases, const std::vector<Case>& with_more,
                 const Machine& machine) {
  std::set<std::string> names;
  for (const Case& planned : with_more) names.insert(planned.name);
  for (Case& planned : cases) {
    const Device device = planned.plan.device.value_or(planned.plan.target(machine).device);
    planned.shrunk_into_cache =
        !names.contains(planned.name) &&
        planned.plan.footprint.total() < beyond_cache * device.last_cache_bytes();
    if (planned.shrunk_into_cache && planned.plan.obstacle &&
        planned.obstacle == planned.plan.obstacle) {
      planned.obstacle = fmt::format("it shrank to fit the free memory{}, and {}",
                                     device.limit_note, *planned.obstacle);
      planned.skip_cause =
          device.is_gpu || device.limit_note.empty() ? SkipCause::memory : SkipCause::process_limit;
    }
  }
}

}  // namespace

std::vector<Case> plan_cases(std::vector<Selection> selections, const std::vector<Family>& families,
                             const Options& options, const Setup& setup,
                             const std::optional<std::vector<Request>>& requests) {
  const bool by_name = !selections.empty() && !options.suite;
  if (selections.empty()) {
    for (const Family& family : families) selections.push_back({&family, {}});
  }
  std::stable_sort(selections.begin(), selections.end(),
                   [](const Selection& a, const Selection& b) { return a.family < b.family; });
  const auto plan_for = [&](const Setup& target) {
    Planner planner(families, target, options);
    for (const Selection& selection : selections) {
      const Family& family = *selection.family;
      if (options.suite && !selection.choices.empty()) {
        throw UsageError("--suite chooses its own cases; give either it or values for axes");
      }
      const bool outside_suite =
          by_name && suite_of(family, Suite::standard, target.machine).empty();
      if (requests) {
        planner.add_requests(family, *requests);
      } else if (!selection.choices.empty() || outside_suite) {
        planner.add_sweep(selection);
      } else if (!options.accept && !options.model && !options.soak) {
        planner.add_suite(family, options.suite.value_or(Suite::standard));
      }
    }
    return planner.take();
  };
  std::vector<Case> cases = plan_for(setup);
  if (cases.empty()) throw UsageError("the suite has no case of the families named");
  apply_filter(cases, options.filter);
  if (const auto roomy = with_more_memory(setup.machine)) {
    mark_shrunk(cases, plan_for({*roomy, setup.seed, setup.files}), setup.machine);
  }
  for (std::size_t c = 0; c < cases.size(); ++c) cases[c].index = c;
  return cases;
}

}  // namespace memstrata
