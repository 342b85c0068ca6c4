#include "core/machine/nvml.hpp"

#include <dlfcn.h>

#include <array>
#include <set>
#include <stdexcept>

// Some CUDA toolkits lack this header, and a CPU's build has none. It is no reason to need one.
#if __has_include(<nvml.h>)
#include <nvml.h>
#else
struct nvmlFieldValue_t {
  unsigned fieldId, scopeId;
  long long timestamp, latencyUsec;
  int valueType, nvmlReturn;
  union {
    unsigned uiVal;
    double dVal;
  } value;
};
struct nvmlProcessInfo_t {
  unsigned pid;
  unsigned long long usedGpuMemory;
  unsigned gpuInstanceId, computeInstanceId;
};
#endif

namespace memstrata {

template <class... Arguments>
bool Nvml::call(const char* function, Arguments... arguments) const {
  void* symbol = library_ ? dlsym(library_.get(), function) : nullptr;
  return symbol != nullptr && reinterpret_cast<int (*)(Arguments...)>(symbol)(arguments...) == 0;
}

template <class Result, class... Arguments>
std::optional<Result> Nvml::read(const char* function, Arguments... arguments) const {
  Result result{};
  if (device_ != nullptr && call(function, device_, arguments..., &result)) return result;
  return {};
}

Nvml::Nvml(const std::string& uuid, const char* library)
    : library_(uuid.empty() ? nullptr : dlopen(library, RTLD_NOW), dlclose) {
  if (!call("nvmlInit_v2")) library_.reset();
  if (!call("nvmlDeviceGetHandleByUUID", uuid.c_str(), &device_)) device_ = nullptr;
  in_module_ = device_ != nullptr && watts(true).has_value();
}

Nvml::~Nvml() { call("nvmlShutdown"); }

std::optional<std::string> Nvml::driver_version() const {
  std::array<char, 80> text{};
  if (!call("nvmlSystemGetDriverVersion", text.data(), unsigned{text.size()})) return {};
  return text.data();
}

std::optional<std::uint64_t> Nvml::throttle_reasons() const {
  // Power cap, hardware slowdown, software and hardware thermal slowdown, power brake. The other
  // bits (idle, application clocks, sync boost, display) are no throttling.
  constexpr std::uint64_t slowdowns = 0x4 | 0x8 | 0x20 | 0x40 | 0x80;
  const auto reasons = read<unsigned long long>("nvmlDeviceGetCurrentClocksThrottleReasons");
  if (!reasons) return {};
  return *reasons & slowdowns;
}

std::optional<double> Nvml::clock_hz() const {
  constexpr int multiprocessors = 1;
  const auto megahertz = read<unsigned>("nvmlDeviceGetClockInfo", multiprocessors);
  return megahertz ? std::optional(*megahertz * 1e6) : std::nullopt;
}

std::optional<Link> Nvml::read_link(const char* generation, const char* width) const {
  const Link link{read<unsigned>(generation).value_or(0), read<unsigned>(width).value_or(0)};
  if (in_module_ || link.generation == 0 || link.width == 0) return {};
  return link;
}

std::optional<Link> Nvml::link() const {
  return read_link("nvmlDeviceGetCurrPcieLinkGeneration", "nvmlDeviceGetCurrPcieLinkWidth");
}

GpuHealth Nvml::health() const {
  const auto errors = [this](int kind) -> std::optional<std::uint64_t> {
    constexpr int since_loading = 0;
    return read<unsigned long long>("nvmlDeviceGetTotalEccErrors", kind, since_loading);
  };
  const auto limit = [this](const char* function) {
    const auto milliwatts = read<unsigned>(function);
    return milliwatts ? std::optional(*milliwatts * 1e-3) : std::nullopt;
  };
  GpuHealth health{
      .best_link = read_link("nvmlDeviceGetMaxPcieLinkGeneration", "nvmlDeviceGetMaxPcieLinkWidth"),
      .corrected_errors = errors(0),
      .uncorrected_errors = errors(1),
      .power_limit_watts = limit("nvmlDeviceGetEnforcedPowerLimit"),
      .default_power_limit_watts = limit("nvmlDeviceGetPowerManagementDefaultLimit")};
  unsigned rows[2] = {};
  unsigned pending = 0;
  if (const auto failed =
          read<unsigned>("nvmlDeviceGetRemappedRows", &rows[0], &rows[1], &pending)) {
    health.remap_pending = pending != 0;
    health.remap_failed = *failed != 0;
  }
  return health;
}

std::optional<int> Nvml::processes() const {
  std::array<nvmlProcessInfo_t, 256> list{};
  unsigned count = list.size() / 2;  // The entries of some drivers of CUDA 12.2 are longer.
  if (device_ == nullptr || !call("nvmlDeviceGetComputeRunningProcesses_v3", device_, &count,
                                  static_cast<void*>(list.data()))) {
    return {};
  }
  std::set<unsigned> numbers;
  for (unsigned p = 0; p < count; ++p) numbers.insert(list.at(p).pid);
  return numbers.empty() ? std::nullopt : std::optional(static_cast<int>(numbers.size()));
}

Reading Nvml::reading() const {
  const auto millijoules = read<unsigned long long>("nvmlDeviceGetTotalEnergyConsumption");
  if (!millijoules) {
    throw std::runtime_error(library_ ? "NVML has no energy counter for this GPU"
                                      : "NVML cannot be loaded for this GPU");
  }
  Reading reading{.joules = static_cast<double>(*millijoules) * 1e-3,
                  .throttle_reasons = throttle_reasons()};
  constexpr int die_sensor = 0;
  reading.celsius = read<unsigned>("nvmlDeviceGetTemperature", die_sensor);
  reading.clock_hz = clock_hz();
  reading.watts = watts(in_module_);
  return reading;
}

// nvmlDeviceGetPowerUsage would be the mean of the last second.
std::optional<double> Nvml::watts(bool of_module) const {
  constexpr unsigned instant_power = 186;  // NVML_FI_DEV_POWER_INSTANT, which older headers lack
  nvmlFieldValue_t field{.fieldId = instant_power, .scopeId = of_module ? 1U : 0U};
  const bool called = call("nvmlDeviceGetFieldValues", device_, 1, static_cast<void*>(&field));
  if (!called || field.nvmlReturn != 0) return {};
  return field.value.uiVal * 1e-3;
}

}  // namespace memstrata
