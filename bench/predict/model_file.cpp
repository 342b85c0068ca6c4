#include "bench/predict/model_file.hpp"

#include <fmt/format.h>

#include <bit>
#include <filesystem>

#include "bench/predict/read_rates.hpp"
#include "core/base/errors.hpp"
#include "core/base/sizes.hpp"
#include "core/base/text.hpp"

namespace memstrata::predict {
namespace {

using judge::Fact;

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
    device.warp_width = width_fact(context, "device_warp_width", 32, 64);
    device.sector_bytes = width_fact(context, "device_sector_bytes", 16, device.line_bytes);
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

}  // namespace

ModelFile read_model(const std::string& path) {
  const judge::Run run = judge::read_run(path);
  try {
    require_whole_run(run);
    const Machine machine = machine_of(run.context);
    std::vector<std::string> warnings;
    model::Rates rates = read_rates(run, machine, warnings);
    if (rates.is_gpu() && !run.context["gpu_power_limit_watts"].is_null()) {
      rates.most_watts = number_fact(run.context, "gpu_power_limit_watts", 1.0, 1e6);
    }
    return {path, printable(std::filesystem::path(path).filename().string()), run.context,
            std::move(rates), warnings};
  } catch (const UnfitModel& error) {
    throw UsageError(
        fmt::format("cannot use {} as a model: {}. To make one, run bench --suite=model "
                    "--benchmark_out=FILE on that machine",
                    printable(path), error.what()));
  }
}

}  // namespace memstrata::predict
