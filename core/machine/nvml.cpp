#include "core/machine/nvml.hpp"

#include <dlfcn.h>

#include <array>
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

Reading Nvml::reading() const {
  const auto millijoules = read<unsigned long long>("nvmlDeviceGetTotalEnergyConsumption");
  if (!millijoules) {
    throw std::runtime_error(library_ ? "NVML has no energy counter for this GPU"
                                      : "NVML cannot be loaded for this GPU");
  }
  Reading reading{.joules = static_cast<double>(*millijoules) * 1e-3,
                  .throttle_reasons = throttle_reasons()};
  constexpr int die_sensor = 0;
  constexpr int multiprocessor_clock = 1;
  reading.celsius = read<unsigned>("nvmlDeviceGetTemperature", die_sensor);
  if (const auto megahertz = read<unsigned>("nvmlDeviceGetClockInfo", multiprocessor_clock)) {
    reading.clock_hz = *megahertz * 1e6;
  }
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
