#include "bench/judge/limits.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>

#include "bench/judge/json_values.hpp"
#include "bench/judge/matching.hpp"

namespace memstrata::judge {
namespace {

constexpr std::array<std::pair<const char*, Reading Limits::*>, 5> rate_keys = {{
    {"float_flops_per_second", &Limits::float_flops},
    {"double_flops_per_second", &Limits::double_flops},
    {"to_device_bytes_per_second", &Limits::to_device},
    {"to_host_bytes_per_second", &Limits::to_host},
    {"fastest_read_bytes_per_second", &Limits::fastest_read},
}};

std::string word_of(const CaseResult& result, std::string_view axis) {
  const AxisValue* const value = result.axis(axis);
  return value == nullptr ? "" : value->text();
}

bool moves_bytes(const CaseResult& result, std::string_view axis) {
  return result.metric.counter == "bytes_per_second" && result.axis(axis) != nullptr &&
         result.axis("size") != nullptr;
}

// Any kernel may count its arithmetic, so only the name tells which one is the limit.
bool measures_arithmetic(const CaseResult& result) {
  return result.family == "Flops" && result.metric.counter == "flops_per_second";
}

void keep_best(Reading& best, double rate) {
  if (rate > best.value_or(0)) best = rate;
}

Level& level_named(Limits& limits, const std::string& name) {
  const auto found = std::ranges::find(limits.levels, name, &Level::name);
  return found != limits.levels.end() ? *found : limits.levels.emplace_back(Level{name});
}

void add_case(Limits& limits, const CaseResult& result) {
  const double rate = result.median(result.metric.counter);
  if (measures_arithmetic(result)) {
    if (word_of(result, "S") == "1") keep_best(limits.float_flops, rate);
    if (word_of(result, "S") == "2") keep_best(limits.double_flops, rate);
  } else if (moves_bytes(result, "direction")) {
    if (word_of(result, "direction") == "h2d") keep_best(limits.to_device, rate);
    if (word_of(result, "direction") == "d2h") keep_best(limits.to_host, rate);
  } else {
    const std::string level = word_of(result, "level");
    const bool reads = word_of(result, "op") == "read";
    const double dram_rate = result.median("dram_bytes_per_second");
    keep_best(level_named(limits, "dram").bytes_per_second, dram_rate);
    if (reads && (level == "l1" || level == "l2" || level == "l3")) {
      keep_best(level_named(limits, level).bytes_per_second, rate);
    } else if (reads && !level.empty() && dram_rate == 0) {
      keep_best(limits.fastest_read, rate);
    }
  }
}

// In a GPU's run, only Google Benchmark's keys describe the host's caches.
std::vector<Cache> host_caches(const Run& run) {
  if (!run.on_gpu()) return run.caches;
  const auto count = [](const Fact& fact) {
    return static_cast<std::int64_t>(std::clamp(fact.number().value_or(1), 1.0, 1e15));
  };
  std::vector<Cache> caches;
  for (const Fact& cache : run.context["caches"].list()) {
    if (cache["type"].text() == "Instruction") continue;
    caches.push_back({static_cast<int>(count(cache["level"])), count(cache["size"]),
                      count(run.context["num_cpus"]) / count(cache["num_sharing"])});
  }
  return caches;
}

Limits limits_of(const Run& run, const CaseList& cases, bool is_gpu, int threads) {
  const bool is_device = is_gpu || !run.on_gpu();
  Limits limits{.device_name = run.context[is_device ? "device_name" : "host_cpu"].text(),
                .is_gpu = is_gpu,
                .threads = threads};
  for (const auto& [level, bytes, instances] : is_gpu ? run.caches : host_caches(run)) {
    const std::int64_t used = is_gpu ? instances : std::min<std::int64_t>(instances, threads);
    level_named(limits, 'l' + std::to_string(level)).capacity_bytes =
        static_cast<double>(bytes) * static_cast<double>(used);
  }
  for (const CaseResult* result : cases) add_case(limits, *result);
  std::ranges::sort(limits.levels, {},
                    [](const Level& level) { return std::pair(level.name == "dram", level.name); });
  return limits;
}

int thread_count(Reading number) {
  return static_cast<int>(std::clamp(number.value_or(0), 0.0, 1e9));
}

// Beyond this range, products and ratios of a few rates would overflow.
Reading rate_in(const Fact& fact) {
  const Reading rate = fact.number();
  return rate >= 1e-30 && rate <= 1e30 ? rate : std::nullopt;
}

Limits recorded_limits(const Fact& entry) {
  Limits limits{.device_name = entry["device_name"].text(),
                .is_gpu = entry["threads"].is_null(),
                .threads = thread_count(entry["threads"].number()),
                .space = entry["space"].text()};
  for (const auto& [key, member] : rate_keys) limits.*member = rate_in(entry[key]);
  for (const Fact& level : entry["levels"].list()) {
    limits.levels.push_back({level["level"].text(), rate_in(level["bytes"]).value_or(0),
                             rate_in(level["bytes_per_second"])});
  }
  return limits;
}

}  // namespace

Reading Limits::rate_of(std::string_view level) const {
  const auto found = std::ranges::find(levels, level, &Level::name);
  return found == levels.end() ? std::nullopt : found->bytes_per_second;
}

std::string Limits::level_holding(double bytes) const {
  // A GPU empties its L1 between kernels.
  const auto found = std::ranges::find_if(levels, [&](const Level& level) {
    return bytes <= level.capacity_bytes && !(is_gpu && level.name == "l1");
  });
  return found == levels.end() ? "dram" : found->name;
}

double Limits::arithmetic_fraction(double flops_per_second) const {
  const Reading limit =
      flops_per_second <= double_flops || !float_flops ? double_flops : float_flops;
  return limit ? flops_per_second / *limit : 0;
}

bool Limits::empty() const {
  return !float_flops && !double_flops && std::ranges::none_of(levels, [](const Level& level) {
    return level.bytes_per_second.has_value();
  });
}

bool measures_limit(const CaseResult& result) {
  return measures_arithmetic(result) || moves_bytes(result, "op") ||
         moves_bytes(result, "direction");
}

std::vector<Limits> measured_limits(const Run& run) {
  std::vector<Limits> all;
  if (run.is_profile()) {
    for (const Fact& entry : run.context["limits"].list()) all.push_back(recorded_limits(entry));
    return all;
  }
  CaseList whole;
  std::map<int, CaseList> by_threads;
  for (const CaseResult& result : run.cases) {
    if (!measures_limit(result) || !result.credible() || result.gpu) continue;
    if (!result.placed) {
      whole.push_back(&result);
    } else if (result.axis("cpu_node") == nullptr && result.axis("memory_node") == nullptr) {
      const AxisValue* const threads = result.axis("threads");
      const Reading count =
          threads != nullptr ? Reading(threads->number()) : run.context["host_threads"].number();
      by_threads[thread_count(count)].push_back(&result);
    }
  }
  all.push_back(limits_of(run, whole, run.on_gpu(),
                          run.on_gpu() ? 0 : thread_count(run.context["threads"].number())));
  for (const auto& [threads, cases] : by_threads) {
    all.push_back(limits_of(run, cases, false, threads));
  }
  return all;
}

Fact to_fact(const Limits& limits) {
  Fact::Object entry = {{"space", Json(limits.space)}, {"device_name", Json(limits.device_name)}};
  if (!limits.is_gpu) entry.push_back({"threads", Json(limits.threads)});
  for (const auto& [key, member] : rate_keys) {
    if (limits.*member) entry.push_back({key, Json(limits.*member)});
  }
  Fact::List levels;
  for (const auto& [name, capacity, rate] : limits.levels) {
    Fact::Object level = {{"level", Json(name)}};
    if (capacity > 0) level.push_back({"bytes", Json(capacity)});
    if (rate) level.push_back({"bytes_per_second", Json(rate)});
    levels.push_back({level});
  }
  entry.push_back({"levels", Fact{levels}});
  return {entry};
}

std::string level_text(std::string_view level) {
  std::string text(level);
  if (level == "dram" || level.size() == 2) {
    for (char& letter : text) {
      letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
    }
  }
  return text;
}

}  // namespace memstrata::judge
