#include "bench/predict/model_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <filesystem>
#include <limits>
#include <map>
#include <stdexcept>

#include "bench/judge/reading.hpp"
#include "bench/predict/rate_cases.hpp"
#include "core/base/errors.hpp"
#include "core/base/sizes.hpp"
#include "core/base/text.hpp"
#include "kernels/common/levels.hpp"

namespace memstrata::predict {
namespace {

using judge::CaseResult;
using judge::Fact;
using model::Access;

// Says why a result is no model. The message calls the file "it".
struct UnfitModel : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class Number>
Number number_fact(const Fact& facts, const char* key, Number least, Number most) {
  if (facts[key].is_null()) throw UnfitModel(fmt::format("it has no {}", key));
  const double value = facts[key].number().value_or(-1);
  if (value >= static_cast<double>(least) && value <= static_cast<double>(most)) {
    return static_cast<Number>(value);
  }
  throw UnfitModel(fmt::format("its {} is no number from {} to {}", key, least, most));
}

std::int64_t bytes_fact(const Fact& facts, const char* key) {
  return number_fact(facts, key, kib, 1024 * tib);
}

int width_fact(const Fact& facts, const char* key, int least, int most = 256) {
  const int width = number_fact(facts, key, least, most);
  if (std::has_single_bit(static_cast<unsigned>(width))) return width;
  throw UnfitModel(fmt::format("its {} is no power of two", key));
}

Device device_of(const Fact& context) {
  Device device{.name = context["device_name"].text(),
                .is_gpu = !context["device_warp_width"].is_null(),
                .units = number_fact(context, "device_units", 1, 1 << 16),
                .memory_bytes = bytes_fact(context, "device_memory_bytes"),
                .free_bytes = bytes_fact(context, "device_free_bytes"),
                .limit_note = " on the model's machine",
                .line_bytes = width_fact(context, "device_line_bytes", 32)};
  for (const Fact& cache : context["device_caches"].list()) {
    device.caches.push_back({number_fact(cache, "level", 1, 9),
                             number_fact(cache, "bytes", 4 * kib, tib),
                             number_fact(cache, "instances", 1, 1 << 16)});
    if (device.caches.back().level != std::ssize(device.caches)) {
      throw UnfitModel("its caches are not numbered from 1");
    }
  }
  if (device.caches.size() < 2) throw UnfitModel("the sizes of its machine's caches are unknown");
  if (!context["peak_bytes_per_second"].is_null()) {
    device.peak_bytes_per_second = number_fact(context, "peak_bytes_per_second", 1.0, 1e18);
  }
  return device;
}

// Restores as much of the machine as planning needs, so that cases get the sizes, the names and
// the kernels that they have there.
Machine machine_of(const Fact& context) {
  if (!context["device_warp_width"].is_null() && context["backend"].text() != "cuda") {
    throw UnfitModel("of the GPU backends, only cuda can measure the rate of L2");
  }
  Machine machine{.backend = context["backend"].text(),
                  .threads = number_fact(context, "threads", 1, 1 << 26),
                  .has_kokkos_kernels = context["kokkos_kernels"].boolean().value_or(false),
                  .device = device_of(context)};
  Device& device = machine.device;
  if (device.is_gpu) {
    device.warp_width = width_fact(context, "device_warp_width", 4);
    device.sector_bytes = width_fact(context, "device_sector_bytes", 8, device.line_bytes);
    machine.max_team_size = number_fact(context, "device_team_size", device.warp_width, 1 << 16);
    machine.team_scratch_bytes = number_fact(context, "device_team_scratch_bytes", kib, gib);
    machine.host.memory_bytes = machine.host.free_bytes = bytes_fact(context, "host_memory_bytes");
  } else {
    device.machine_cache_bytes = number_fact(context, "host_cache_bytes", std::int64_t{0}, tib);
    machine.vector_bytes = width_fact(context, "device_vector_bytes", 8);
    machine.host = device;
  }
  return machine;
}

void require_whole_run(const judge::Run& run) {
  if (run.predicted()) throw UnfitModel("it is a prediction, not a measurement");
  if (run.used_mpi()) throw UnfitModel("it is of several ranks, not of one device");
  if (run.context["flush_cache"].boolean() == true) {
    throw UnfitModel("it was made with --flush-cache");
  }
  if (!run.complete()) throw UnfitModel("its run was cut short");
}

// Finds the result of each case that defines a rate, and keeps track of what is missing.
class RateFinder {
 public:
  RateFinder(const judge::Run& run, const Device& device) : run_(run), on_gpu_(device.is_gpu) {}

  // Returns the median of a counter, or nothing if the case did not pass or has no such counter.
  std::optional<double> find(const RateCase& rate, const char* counter) {
    const CaseResult* result = result_of(rate);
    if (result == nullptr || result->status != judge::Status::passed) return {};
    // No real rate is near these bounds, and within them no prediction overflows.
    const double value = result->median(counter);
    if (!(value > 1e-30 && value < 1e30)) return {};
    if (std::ranges::count(used_, result) == 0) used_.push_back(result);
    return value;
  }

  // Returns the median of a counter. If there is none, require_all will say so.
  double get(const RateCase& rate, const char* counter) {
    if (const auto value = find(rate, counter)) return *value;
    const CaseResult* result = result_of(rate);
    std::string text = rate.name();
    if (result != nullptr && result->status == judge::Status::passed) {
      text += fmt::format(" (it has no usable {})", counter);
    } else if (result != nullptr) {
      text += fmt::format(" ({}{}{})", judge::name_of(result->status),
                          result->message.empty() ? "" : ": ", result->message);
    }
    missing_.push_back(text);
    return 1;
  }

  void require_all() const {
    if (missing_.empty()) return;
    constexpr std::size_t most_named = 4;
    std::string text = missing_.size() == 1 ? "it lacks a case that a rate comes from:"
                                            : fmt::format("it lacks {} cases that rates come from:",
                                                          missing_.size());
    for (std::size_t index = 0; index < std::min(missing_.size(), most_named); ++index) {
      text += (index == 0 ? " " : ", ") + missing_[index];
    }
    if (missing_.size() > most_named) {
      text += fmt::format(" and {} more", missing_.size() - most_named);
    }
    throw UnfitModel(text);
  }

  std::vector<std::string> warnings() const {
    std::vector<std::string> lines;
    if (run_.context["build_type"].text() == "Debug") {
      lines.push_back(run_.path + " is from a Debug build, so its rates are too low");
    }
    for (const judge::Flag& flag : judge::known_flags) {
      // A level that is no faster than the next is a fact of the machine.
      if (flag.counter == "like_next_level") continue;
      const auto count = std::ranges::count_if(
          used_, [&flag](const CaseResult* result) { return result->median(flag.counter) > 0; });
      if (count == 0) continue;
      lines.push_back(fmt::format("{} of the rates in {}: {} ({})", count, run_.path, flag.counter,
                                  flag.meaning));
    }
    return lines;
  }

 private:
  // A CPU's caches of one level can differ in size. The size of a level's case then follows the
  // largest, while the context records only the smallest. So such a case may be larger than the
  // context implies, up to this factor.
  static constexpr std::int64_t most_cache_ratio = 4;

  bool has_value(const RateCase& rate, const judge::AxisValue& axis,
                 const std::string& value) const {
    if (axis.text() == value) return true;
    // pages=any asks for huge pages, and pages=huge only insists on them.
    if (axis.name == "pages") return axis.text() == "huge";
    const std::int64_t size = axis.number().value_or(0);
    return !on_gpu_ && axis.freedom == judge::Freedom::cache && size > rate.size() &&
           size <= most_cache_ratio * rate.size();
  }

  // A placed or loaded case has further axes, and so is never taken for a rate's.
  bool measures(const CaseResult& result, const RateCase& rate) const {
    return result.family == rate.family &&
           std::ranges::equal(result.axes, rate.axes, [&](const auto& axis, const auto& wanted) {
             return axis.name == wanted.first && has_value(rate, axis, wanted.second);
           });
  }

  const CaseResult* result_of(const RateCase& rate) const {
    if (const CaseResult* exact = run_.find(rate.name())) return exact;
    const auto found = std::ranges::find_if(
        run_.cases, [&](const CaseResult& result) { return measures(result, rate); });
    return found == run_.cases.end() ? nullptr : &*found;
  }

  const judge::Run& run_;
  bool on_gpu_;
  std::vector<const CaseResult*> used_;
  std::vector<std::string> missing_;
};

model::Level read_level(const LevelCases& cases, const Machine& machine, RateFinder& finder) {
  const Device& device = machine.device;
  model::Level level{
      .name = cases.level,
      .read = {1 / finder.get(cases.read, "bytes_per_second"), finder.find(cases.energy, "watts")}};
  const std::int64_t most = hierarchy::extent_of(level.name, device, machine.threads).value().most;
  const auto share = static_cast<std::uint64_t>(most / (device.is_gpu ? 1 : machine.threads));
  // An access that hits L1 costs nothing more, so L1 must end at a size that Random measures.
  level.capacity = static_cast<double>(level.name == "l1" ? std::bit_floor(share) : share);
  if (level.name == "dram") level.capacity = std::numeric_limits<double>::infinity();
  // A narrow level can lie between two sizes of Random, and then keeps the power of its stream.
  level.random_watts.fill(level.read.watts);
  level.write = level.read;
  if (cases.write) level.write.seconds = 1 / finder.get(*cases.write, "bytes_per_second");
  level.latency = 1e-9 * finder.get(cases.latency, "latency_ns");
  return level;
}

// Where a CPU's last-level caches differ in size, the tables went on beyond the size that the
// context implies, but not beyond the size that all of the host's caches imply.
void add_larger_tables(std::vector<RateCase>& cases, const Machine& machine, RateFinder& finder) {
  const std::int64_t most = random_reach * machine.device.machine_cache_bytes / machine.threads;
  while (2 * cases.back().size() <= most) {
    const RateCase larger = cases.back().resized(2 * cases.back().size());
    if (!finder.find(larger, "items_per_second")) return;
    cases.push_back(larger);
  }
}

void read_random(model::Rates& rates, Access access, std::vector<RateCase> cases,
                 RateFinder& finder) {
  if (cases.empty()) return;
  add_larger_tables(cases, rates.machine, finder);
  const auto index = static_cast<std::size_t>(access);
  std::map<double, double> seconds;
  for (const RateCase& rate : cases) {
    const auto size = static_cast<double>(rate.size());
    seconds[size] = 1 / finder.get(rate, "items_per_second");
    if (const auto watts = finder.find(rate, "watts"); watts && rate.metered) {
      rates.levels[rates.level_of(size)].random_watts.at(index) = watts;
    }
  }
  rates.random.at(index) = model::Curve(seconds);
}

// Default sizes shrink to fit the memory, and a cache would then answer in the place of DRAM.
void require_reach(const model::Rates& rates, const RateCases& cases) {
  const auto largest_table = static_cast<double>(cases.random_loads.back().size());
  if (cases.tuned_write.size() < beyond_cache * rates.machine.device.last_cache_bytes() ||
      rates.level_of(largest_table / beyond_cache) + 1 < rates.levels.size()) {
    throw UnfitModel("too little memory was free for its cases to get past the caches");
  }
  if (rates.level_of(static_cast<double>(cases.random_loads.front().size())) > 0) {
    throw UnfitModel("so many threads shared its L1 that no table of Random stayed there");
  }
}

model::Rates read_rates(const Machine& machine, RateFinder& finder) {
  const RateCases cases = rate_cases(machine);
  model::Rates rates{.machine = machine, .launch = finder.get(cases.launch, "seconds_per_pass")};
  if (rates.is_gpu()) {
    rates.thread_start = 1 / finder.get(cases.plain_write, "items_per_second");
  } else {
    rates.cached_write = 1 / finder.get(cases.plain_write, "bytes_per_second");
  }
  for (const LevelCases& level : cases.levels) {
    if (level.level != "shared") rates.levels.push_back(read_level(level, machine, finder));
  }
  rates.levels.back().write.seconds = 1 / finder.get(cases.tuned_write, "bytes_per_second");
  rates.idle_watts = finder.find(cases.levels.back().energy, "idle_watts");
  for (std::size_t type = 0; type < cases.multiply_add.size(); ++type) {
    const RateCase& flops = cases.multiply_add.at(type);
    rates.multiply_add.at(type) = {2 / finder.get(flops, "flops_per_second"),
                                   finder.find(flops, "watts")};
  }
  read_random(rates, Access::load, cases.random_loads, finder);
  read_random(rates, Access::update, cases.random_updates, finder);
  read_random(rates, Access::atomic, cases.random_atomics, finder);
  require_reach(rates, cases);
  finder.require_all();
  return rates;
}

}  // namespace

ModelFile read_model(const std::string& path) {
  const judge::Run run = judge::read_run(path);
  try {
    require_whole_run(run);
    const Machine machine = machine_of(run.context);
    RateFinder finder(run, machine.device);
    model::Rates rates = read_rates(machine, finder);
    if (rates.is_gpu() && !run.context["gpu_power_limit_watts"].is_null()) {
      rates.most_watts = number_fact(run.context, "gpu_power_limit_watts", 1.0, 1e6);
    }
    return {path, printable(std::filesystem::path(path).filename().string()), run.context,
            std::move(rates), finder.warnings()};
  } catch (const UnfitModel& error) {
    throw UsageError(
        fmt::format("cannot use {} as a model: {}. To make one, run bench --suite=model "
                    "--benchmark_out=FILE on that machine",
                    printable(path), error.what()));
  }
}

}  // namespace memstrata::predict
