#include "core/machine/nvml.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <set>
#include <stdexcept>
#include <type_traits>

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
struct nvmlPciInfo_t {
  char busIdLegacy[16];
  unsigned domain, bus, device, pciDeviceId, pciSubSystemId;
  char busId[32];
};
#endif

namespace memstrata {

constexpr unsigned nvlink_count_field = 91;  // NVML_FI_DEV_NVLINK_LINK_COUNT

// Says where a GPU's active NVLinks lead.
struct Nvml::NvlinkEnds {
  using Address = std::array<unsigned, 3>;  // It is a PCI domain, bus and device.

  std::optional<Address> own;
  std::multiset<Address> gpus;  // Each direct link adds the GPU at its other end.
  int to_switches = 0;
  unsigned megabytes_per_second = 0;  // One link carries this in one direction. It is 0 if unknown.
};

template <class... Arguments>
bool Nvml::call(const char* function, Arguments... arguments) const {
  void* symbol = library_ ? dlsym(library_.get(), function) : nullptr;
  return symbol != nullptr && reinterpret_cast<int (*)(Arguments...)>(symbol)(arguments...) == 0;
}

template <class Result, class... Arguments>
std::optional<Result> Nvml::read(const char* function, Arguments... arguments) const {
  Result result{};
  // A structure is passed untyped, since its type may be this file's copy of NVML's.
  using Pointer = std::conditional_t<std::is_class_v<Result>, void*, Result*>;
  if (device_ != nullptr && call(function, device_, arguments..., Pointer{&result})) return result;
  return {};
}

Nvml::Nvml(const std::string& uuid, const char* library) : library_(nullptr, dlclose) {
  if (!uuid.empty()) load(library);
  if (!call("nvmlDeviceGetHandleByUUID", uuid.c_str(), &device_)) device_ = nullptr;
  in_module_ = device_ != nullptr && watts(true).has_value();
}

Nvml::~Nvml() { call("nvmlShutdown"); }

void Nvml::load(const char* library) {
  library_.reset(dlopen(library, RTLD_NOW));
  if (!call("nvmlInit_v2")) library_.reset();
}

std::optional<int> Nvml::count_gpus(const char* library) {
  Nvml system("");
  system.load(library);
  unsigned count = 0;
  if (!system.call("nvmlDeviceGetCount_v2", &count)) return {};
  return static_cast<int>(count);
}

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

std::optional<Link> Nvml::best_link() const {
  return read_link("nvmlDeviceGetMaxPcieLinkGeneration", "nvmlDeviceGetMaxPcieLinkWidth");
}

GpuHealth Nvml::health() const {
  enum : int { corrected, uncorrected };
  enum : int { since_loading, aggregate };
  const auto errors = [this](int kind, int period) -> std::optional<std::uint64_t> {
    return read<unsigned long long>("nvmlDeviceGetTotalEccErrors", kind, period);
  };
  const auto limit = [this](const char* function) {
    const auto milliwatts = read<unsigned>(function);
    return milliwatts ? std::optional(*milliwatts * 1e-3) : std::nullopt;
  };
  GpuHealth health{.best_link = best_link(),
                   .corrected_errors = errors(corrected, since_loading),
                   .uncorrected_errors = errors(uncorrected, since_loading),
                   .power_limit_watts = limit("nvmlDeviceGetEnforcedPowerLimit"),
                   .default_power_limit_watts = limit("nvmlDeviceGetPowerManagementDefaultLimit"),
                   .corrected_errors_aggregate = errors(corrected, aggregate),
                   .uncorrected_errors_aggregate = errors(uncorrected, aggregate),
                   .pcie_replays = read<unsigned>("nvmlDeviceGetPcieReplayCounter"),
                   .celsius = celsius()};
  constexpr int sram = 7;  // NVML_MEMORY_LOCATION_SRAM
  health.uncorrected_errors_in_sram = read<unsigned long long>(
      "nvmlDeviceGetMemoryErrorCounter", int{uncorrected}, int{aggregate}, sram);
  unsigned rows[2] = {};
  unsigned pending = 0;
  if (const auto failed =
          read<unsigned>("nvmlDeviceGetRemappedRows", &rows[0], &rows[1], &pending)) {
    health.remapped_rows_corrected = rows[0];
    health.remapped_rows_uncorrected = rows[1];
    health.remap_pending = pending != 0;
    health.remap_failed = *failed != 0;
  }
  constexpr unsigned memory_temperature = 82;  // NVML_FI_DEV_MEMORY_TEMP
  // A card whose memory has no sensor can answer with 0.
  if (const unsigned degrees = read_field(memory_temperature).value_or(0); degrees > 0) {
    health.memory_celsius = degrees;
  }
  // A count of 0 is a fact too, which shows a GPU that has lost all of its links.
  if (const auto states = nvlink_states(); !states.empty() || read_field(nvlink_count_field)) {
    health.nvlinks = static_cast<int>(states.size());
    health.active_nvlinks = static_cast<int>(std::ranges::count(states, true));
  }
  return health;
}

// Returns whether each link is active. A link that is down can refuse to tell its state, and can be
// missing from the driver's count, so the card has as many as either way shows.
std::vector<bool> Nvml::nvlink_states() const {
  constexpr unsigned most_links = 64;
  const unsigned counted = read_field(nvlink_count_field).value_or(0);
  std::vector<bool> states;
  for (unsigned link = 0; link < most_links; ++link) {
    const auto state = read<int>("nvmlDeviceGetNvLinkState", link);
    if (!state && link >= counted) break;
    states.push_back(state == 1);
  }
  return states;
}

const Nvml::NvlinkEnds& Nvml::nvlink_ends() const {
  if (nvlink_ends_) return *nvlink_ends_;
  enum : int { gpu, ibm_cpu };                // nvmlIntNvLinkDeviceType_t
  constexpr unsigned common_link_speed = 90;  // NVML_FI_DEV_NVLINK_SPEED_MBPS_COMMON
  constexpr unsigned link_speed = 164;        // NVML_FI_DEV_NVLINK_GET_SPEED replaces it.
  const auto address = [](const std::optional<nvmlPciInfo_t>& pci) {
    return pci ? std::optional(NvlinkEnds::Address{pci->domain, pci->bus, pci->device})
               : std::nullopt;
  };
  NvlinkEnds ends{.own = address(read<nvmlPciInfo_t>("nvmlDeviceGetPciInfo_v3")),
                  .megabytes_per_second = read_field(common_link_speed).value_or(0)};
  const std::vector<bool> states = nvlink_states();
  for (unsigned link = 0; link < states.size(); ++link) {
    if (!states[link]) continue;
    if (ends.megabytes_per_second == 0) {
      ends.megabytes_per_second = read_field(link_speed, link).value_or(0);
    }
    const int type = read<int>("nvmlDeviceGetNvLinkRemoteDeviceType", link).value_or(gpu);
    if (type == gpu) {
      const auto end = address(read<nvmlPciInfo_t>("nvmlDeviceGetNvLinkRemotePciInfo_v2", link));
      if (end) ends.gpus.insert(*end);
    } else if (type != ibm_cpu) {
      // A virtual machine may not see the switches, whose type is then unknown.
      ++ends.to_switches;
    }
  }
  return *(nvlink_ends_ = std::make_unique<NvlinkEnds>(std::move(ends)));
}

int Nvml::direct_nvlinks(const Nvml& other) const {
  const auto& address = other.nvlink_ends().own;
  return address ? static_cast<int>(nvlink_ends().gpus.count(*address)) : 0;
}

int Nvml::switched_nvlinks(const Nvml& other) const {
  return std::min(nvlink_ends().to_switches, other.nvlink_ends().to_switches);
}

std::string Nvml::path_kind(const Nvml& other) const {
  if (device_ == nullptr || other.device_ == nullptr) return "";
  if (const int links = direct_nvlinks(other)) return "NVLink x" + std::to_string(links);
  if (switched_nvlinks(other) > 0) return "NVLink";
  const auto level = pcie_level(other);
  constexpr std::array names = {"PCIe on one board", "PCIe switch",       "PCIe switches",
                                "PCIe host bridge",  "PCIe host bridges", "PCIe across sockets"};
  return level && *level < names.size() ? names.at(*level) : "";
}

bool Nvml::shares_pcie_switch(const Nvml& other) const {
  constexpr unsigned host_bridge = 3;
  return pcie_level(other).value_or(host_bridge) < host_bridge;
}

// Returns how high in the PCIe tree the two GPUs meet. nvmlGpuTopologyLevel_t counts in tens.
std::optional<unsigned> Nvml::pcie_level(const Nvml& other) const {
  if (other.device_ == nullptr) return {};
  const auto level = read<int>("nvmlDeviceGetTopologyCommonAncestor", other.device_);
  return level ? std::optional<unsigned>(*level / 10) : std::nullopt;
}

std::optional<double> Nvml::nvlink_bytes_per_second(const Nvml& other) const {
  const int links = direct_nvlinks(other) + switched_nvlinks(other);
  const double rate = 1e6 * links * nvlink_ends().megabytes_per_second;
  return rate > 0 ? std::optional(rate) : std::nullopt;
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
  reading.celsius = celsius();
  reading.clock_hz = clock_hz();
  reading.watts = watts(in_module_);
  return reading;
}

// nvmlDeviceGetPowerUsage would be the mean of the last second.
std::optional<double> Nvml::watts(bool of_module) const {
  constexpr unsigned instant_power = 186;  // NVML_FI_DEV_POWER_INSTANT, which older headers lack
  const auto milliwatts = read_field(instant_power, of_module ? 1 : 0);
  return milliwatts ? std::optional(*milliwatts * 1e-3) : std::nullopt;
}

std::optional<double> Nvml::celsius() const {
  constexpr int die_sensor = 0;
  return read<unsigned>("nvmlDeviceGetTemperature", die_sensor);
}

std::optional<unsigned> Nvml::read_field(unsigned field, unsigned scope) const {
  nvmlFieldValue_t answer{.fieldId = field, .scopeId = scope};
  const bool called = device_ != nullptr &&
                      call("nvmlDeviceGetFieldValues", device_, 1, static_cast<void*>(&answer));
  if (!called || answer.nvmlReturn != 0) return {};
  return answer.value.uiVal;
}

}  // namespace memstrata
