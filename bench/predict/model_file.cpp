#include "bench/predict/model_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "bench/results/result_file.hpp"
#include "core/base/sizes.hpp"
#include "core/base/statistics.hpp"
#include "core/base/text.hpp"

namespace memstrata::predict {
namespace {

template <class Number>
Number fact(const Json& facts, const char* key, Number least, Number most) {
  if (!facts.contains(key)) {
    throw std::runtime_error(
        fmt::format("it has no {}; a model is made by bench --suite=model", key));
  }
  const double value = facts.at(key);
  if (value >= static_cast<double>(least) && value <= static_cast<double>(most)) {
    return static_cast<Number>(value);
  }
  throw std::runtime_error(fmt::format("its {} is not from {} to {}", key, least, most));
}

std::int64_t bytes_fact(const Json& facts, const char* key) {
  return fact(facts, key, kib, 1024 * tib);
}

int width_fact(const Json& facts, const char* key, int least) {
  const int width = fact(facts, key, least, 256);
  if (std::has_single_bit(static_cast<unsigned>(width))) return width;
  throw std::runtime_error(fmt::format("its {} is no power of two", key));
}

Device device_of(const Json& context) {
  Device device{.name = context.at("device_name"),
                .is_gpu = context.contains("device_warp_width"),
                .units = fact(context, "device_units", 1, 1 << 16),
                .memory_bytes = bytes_fact(context, "device_memory_bytes"),
                .free_bytes = bytes_fact(context, "device_free_bytes"),
                .limit_note = " on the model's machine",
                .line_bytes = width_fact(context, "device_line_bytes", 32)};
  for (const Json& cache : context.value("device_caches", Json::array())) {
    device.caches.push_back({fact(cache, "level", 1, 9), fact(cache, "bytes", kib, tib),
                             fact(cache, "instances", 1, 1 << 16)});
    if (device.caches.back().level != std::ssize(device.caches)) {
      throw std::runtime_error("its caches are not numbered from 1");
    }
  }
  if (device.is_gpu) {
    device.warp_width = width_fact(context, "device_warp_width", 4);
  } else {
    device.machine_cache_bytes = fact(context, "host_cache_bytes", std::int64_t{0}, tib);
  }
  if (context.contains("peak_bytes_per_second")) {
    device.peak_bytes_per_second = fact(context, "peak_bytes_per_second", 1.0, 1e18);
  }
  return device;
}

// As much of it as planning needs, so that cases get the sizes and names that they have there.
Machine machine_of(const Json& context) {
  Machine machine{.backend = context.at("backend"),
                  .threads = fact(context, "threads", 1, 1 << 26),
                  .has_kokkos_kernels = context.value("kokkos_kernels", false),
                  .device = device_of(context)};
  machine.host = machine.device;
  if (machine.device.is_gpu) {
    machine.max_team_size = fact(context, "device_team_size", machine.device.warp_width, 1 << 16);
    machine.host = {.memory_bytes = bytes_fact(context, "host_memory_bytes")};
    machine.host.free_bytes = machine.host.memory_bytes;
  } else {
    machine.vector_bytes = width_fact(context, "device_vector_bytes", 8);
  }
  return machine;
}

// With repetitions, each counter's median.
model::Measured measured_of(const Json& rows) {
  std::map<std::string, std::map<std::string, std::vector<double>>> samples;
  for (const Json& row : rows) {
    if (row.value("verified", 0.0) != 1 || row.value("aggregate_name", "median") != "median")
      continue;
    for (const auto& [counter, value] : row.items()) {
      if (value.is_number()) samples[row.at("run_name")][counter].push_back(value);
    }
  }
  model::Measured measured;
  for (const auto& [name, counters] : samples) {
    for (const auto& [counter, values] : counters) measured[name][counter] = median(values);
  }
  return measured;
}

std::vector<std::string> doubts_of(const model::Measured& measured, const std::string& path) {
  std::vector<std::string> doubts;
  for (const auto& flag : flags) {
    // A level that is no faster than the next is a fact of the machine.
    if (std::string_view(flag.first) == "like_next_level") continue;
    const auto count = std::ranges::count_if(measured, [&flag](const auto& one) {
      return one.second.contains(flag.first) && one.second.at(flag.first) > 0;
    });
    if (count > 0)
      doubts.push_back(fmt::format("{} of the rates in {}: {}", count, path, flag.second));
  }
  return doubts;
}

}  // namespace

std::string ModelFile::machine_text() const {
  const Machine& machine = rates.machine;
  std::string text = fmt::format("{}, {} backend", machine.device.name, machine.backend);
  if (!rates.is_gpu())
    text += fmt::format(", {} thread{}", machine.threads, machine.threads == 1 ? "" : "s");
  return printable(text);
}

ModelFile read_model(const std::string& path) {
  std::optional<ModelFile> file;
  read_result(path, [&](const Json& document) {
    const Json& context = document.at("context");
    if (context.contains("ranks"))
      throw std::runtime_error("it is of several ranks, not of one device");
    if (context.value("flush_cache", false))
      throw std::runtime_error("it was made with --flush-cache");
    if (!context.value("complete", true)) throw std::runtime_error("its run was cut short");
    std::optional<double> power_limit;
    const Machine machine = machine_of(context);
    if (machine.device.is_gpu && context.contains("gpu_power_limit_watts")) {
      power_limit = fact(context, "gpu_power_limit_watts", 1.0, 1e6);
    }
    const model::Measured measured = measured_of(document.at("benchmarks"));
    file.emplace(
        ModelFile{path, context, {machine, measured, power_limit}, doubts_of(measured, path)});
  });
  return std::move(file).value();
}

}  // namespace memstrata::predict
