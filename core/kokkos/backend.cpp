#include "core/kokkos/backend.hpp"

#include <unistd.h>

#ifdef _OPENMP
#include <omp.h>
#endif

#include <algorithm>
#include <cstdio>

#include "core/base/errors.hpp"
#include "core/base/text.hpp"
#include "core/cuda/device.hpp"
#include "core/kokkos/cpu_vector.hpp"
#include "core/kokkos/kokkos.hpp"
#include "core/machine/dimms.hpp"
#include "core/machine/gpu_facts.hpp"
#include "core/machine/host.hpp"
#include "core/machine/host_memory.hpp"
#include "core/machine/topology.hpp"

namespace memstrata {
namespace {

constexpr bool kokkos_has_gpu =
    !std::is_same_v<Kokkos::DefaultExecutionSpace, Kokkos::DefaultHostExecutionSpace>;

// The backend's GPU with its free memory, or nothing on a CPU backend.
std::optional<Device> describe_gpu([[maybe_unused]] const Device& host) {
#if defined(MEMSTRATA_BACKEND_CUDA)
  return cuda::describe_device();
#elif defined(MEMSTRATA_BACKEND_HIP)
  hipDeviceProp_t properties{};
  std::size_t free = 0;
  std::size_t total = 0;
  if (hipGetDeviceProperties(&properties, Exec().hip_device()) != hipSuccess ||
      hipMemGetInfo(&free, &total) != hipSuccess) {
    throw std::runtime_error("HIP failed to describe the device");
  }
  Device device;
  device.name = properties.name;
  device.is_gpu = true;
  device.units = properties.multiProcessorCount;
  device.memory_bytes = static_cast<std::int64_t>(total);
  device.free_bytes = static_cast<std::int64_t>(free);
  device.caches = amd_caches(properties.gcnArchName, device.units, properties.l2CacheSize);
  device.line_bytes = 128;
  device.warp_width = properties.warpSize;
  device.shares_host_memory = properties.integrated != 0;
  return device;
#elif defined(MEMSTRATA_BACKEND_SYCL)
  namespace info = sycl::info::device;
  const sycl::device card = Exec().sycl_queue().get_device();
  Device device;
  device.name = card.get_info<info::name>();
  device.is_gpu = true;
  device.units = static_cast<int>(card.get_info<info::max_compute_units>());
  device.memory_bytes = static_cast<std::int64_t>(card.get_info<info::global_mem_size>());
  device.free_bytes = device.memory_bytes;  // Standard SYCL cannot tell.
  device.caches = {{2, static_cast<std::int64_t>(card.get_info<info::global_mem_cache_size>()), 1}};
  device.line_bytes = std::max<int>(card.get_info<info::global_mem_cache_line_size>(), 64);
  device.warp_width = Teams::vector_length_max();
  device.shares_host_memory = card.is_cpu();
  if (card.is_cpu()) device.caches = host.caches;  // The runtime names only a core's own.
  return device;
#else
  return {};
#endif
}

int max_team_size() {
#ifdef MEMSTRATA_BACKEND_SYCL
  const auto most =
      Exec().sycl_queue().get_device().get_info<sycl::info::device::max_work_group_size>();
  return static_cast<int>(std::min<std::size_t>(most, max_gpu_team));
#else
  // Kokkos' host teams hold at most 64 threads.
  return on_gpu ? max_gpu_team : std::min(Exec().concurrency(), 64);
#endif
}

// CUDA reserves many GiB of addresses, and finds no GPU if it cannot.
std::string address_limit_hint() {
  const HostMemory memory = read_host_memory();
  return memory.addressable ? ", or CUDA lacks address space" + memory.limit_note : "";
}

void check_device(std::optional<int> device) {
  const int count = cuda_gpus();
#ifdef KOKKOS_ENABLE_CUDA
  constexpr bool kokkos_uses_cuda = true;
#else
  constexpr bool kokkos_uses_cuda = false;
#endif
  if (count == 0 && (kokkos_uses_cuda || device.value_or(0) != 0)) {
    if (const auto error = cuda_error()) throw UsageError(cuda_cannot_start + *error);
  }
  // Kokkos starts all of its backends, and aborts if one has no device.
  if (count == 0 && kokkos_uses_cuda) {
    throw UsageError("this program's Kokkos uses CUDA, and no GPU is visible" +
                     address_limit_hint());
  }
  if (count > 0 && device && *device >= count) {
    throw UsageError("--device=" + std::to_string(*device) + ": the visible GPUs are 0 to " +
                     std::to_string(count - 1));
  }
  if (count == 0 && !on_gpu && device && *device != 0) {
    throw UsageError("--device=" + std::to_string(*device) + ": the " + backend_name() +
                     " backend has only device 0");
  }
}

// Kokkos sizes its buffers and barriers once, for the threads that it starts with. So the runtime
// must not choose a smaller team later, as OMP_DYNAMIC and OMP_MAX_ACTIVE_LEVELS=0 would let it.
void fix_openmp_team() {
#ifdef _OPENMP
  omp_set_dynamic(0);
  if (omp_get_max_active_levels() < 1) omp_set_max_active_levels(1);
  omp_set_num_threads(std::min(omp_get_max_threads(), omp_get_thread_limit()));
#endif
}

// Returns how many of `wanted` threads OpenMP's runtime really starts.
int openmp_team_size(int wanted) {
#ifdef KOKKOS_ENABLE_OPENMP
  int started = 0;
#pragma omp parallel num_threads(wanted) reduction(+ : started)
  ++started;
  return started;
#else
  return wanted;
#endif
}

// While it lives, standard output goes to standard error.
class DivertedOutput {
 public:
  DivertedOutput() { point_at(STDERR_FILENO); }
  DivertedOutput(const DivertedOutput&) = delete;
  DivertedOutput& operator=(const DivertedOutput&) = delete;
  ~DivertedOutput() {
    point_at(output_);
    close(output_);
  }

 private:
  static void point_at(int descriptor) {
    std::fflush(stdout);
    dup2(descriptor, STDOUT_FILENO);
  }

  int output_ = dup(STDOUT_FILENO);
};

}  // namespace

Backend::Backend(const std::vector<std::string>& arguments, std::optional<int> device,
                 const std::string& powercap_folder, std::optional<double> host_peak) {
  check_device(device);
  std::vector<std::string> words = {"bench"};
  for (const std::string& argument : arguments) words.push_back(kokkos_option(argument));
  if (kokkos_has_gpu && device) words.push_back("--kokkos-device-id=" + std::to_string(*device));
  std::vector<char*> pointers(words.size() + 1);
  std::transform(words.begin(), words.end(), pointers.begin(),
                 [](std::string& word) { return word.data(); });
  int count = static_cast<int>(words.size());
  Topology::own();  // hwloc reads it before OpenMP binds this thread.
  fix_openmp_team();
  try {
    // Kokkos 3 warns on standard output, where that would precede the JSON or CSV.
    std::optional<DivertedOutput> diverted;
    if (KOKKOS_VERSION < 40000 && std::ranges::count(words, "--kokkos-help") == 0)
      diverted.emplace();
    Kokkos::initialize(count, pointers.data());
  } catch (const std::exception& error) {
    const std::string cause = error.what();
    throw UsageError("Kokkos could not start" + read_host_memory().limit_note +
                     "; check the --kokkos-* options, KOKKOS_* and OMP_THREAD_LIMIT. It says: " +
                     cause.substr(0, cause.find('\n')));
  }
  if (count > 1) {
    Kokkos::finalize();
    throw UsageError("Kokkos " + kokkos_version() + " has no option " + pointers[1] +
                     "; --kokkos-help lists its options");
  }
  if (const int wanted = HostExec().concurrency(); openmp_team_size(wanted) < wanted) {
    Kokkos::finalize();
    throw UsageError("OpenMP's runtime does not start the " + std::to_string(wanted) +
                     " threads that Kokkos was given; see OMP_THREAD_LIMIT");
  }
  const auto names_tool = [](const std::string& word) {
    return word.starts_with("--kokkos-tools-libs=");
  };
  if (std::ranges::any_of(arguments, names_tool) && !kokkos_tool_loaded()) {
    Kokkos::finalize();
    throw UsageError("--kokkos-tools-libs: Kokkos could load no tool from it");
  }
  if constexpr (has_native_cuda) {
    if (!kokkos_has_gpu && cuda_gpus() > 0) cuda::select_device(device.value_or(0));
  }
  // Only now: until OpenMP has started its threads, the process is bound as its first one is.
  machine_ = machine_without_backend();
  machine_.host.peak_bytes_per_second = host_peak ? host_peak : read_dimm_peak();
  machine_.host_threads = HostExec().concurrency();
  if constexpr (has_native_cuda) machine_.other_gpus = cuda::describe_other_devices();
  machine_.threads = Exec().concurrency();
  machine_.max_team_size = max_team_size();
  machine_.team_scratch_bytes = on_gpu ? most_team_scratch() : 0;
  machine_.vector_bytes = on_gpu ? 0 : cpu_vector_bytes;
  machine_.has_kokkos_kernels = MEMSTRATA_HAS_KOKKOS_KERNELS != 0;
  const Machine found = without_meters();
  sensors_.emplace(found, powercap_folder);
  machine_.driver_version = sensors_->nvml().driver_version();
  if (!found.gpu || found.other_gpus.empty()) return;
  const std::vector<Device> gpus = found.all_gpus();
  own_path_kinds_ = sensors_->path_kinds(*found.gpu, gpus);
  for (Device& other : machine_.other_gpus) other.path_kinds = sensors_->path_kinds(other, gpus);
}

Backend::~Backend() { Kokkos::finalize(); }

Machine Backend::machine() const {
  Machine machine = without_meters();
  machine.device.no_energy_meter = sensors_->meter(machine.device).missing;
  machine.host.no_energy_meter = sensors_->meter(machine.host).missing;
  if (machine.gpu) machine.gpu->no_energy_meter = sensors_->meter(*machine.gpu).missing;
  return machine;
}

Machine Backend::without_meters() const {
  Machine machine = machine_;
  const HostMemory memory = read_host_memory();
  machine.host.free_bytes = memory.available;
  machine.host.limit_note = memory.limit_note;
  const auto completed = [&](Device device) {
    if (!device.uuid.empty()) device.path_kinds = own_path_kinds_;
    if (memory.addressable && *memory.addressable < device.free_bytes) {
      device.free_bytes = *memory.addressable;
      device.limit_note = memory.limit_note;
    }
    return device;
  };
  machine.device = completed(describe_gpu(machine.host).value_or(machine.host));
  if constexpr (has_native_cuda) {
    if (cuda_gpus() > 0) {
      machine.gpu = machine.backend == "cuda" ? machine.device : completed(cuda::describe_device());
    }
  }
  return machine;
}

int cuda_gpus() {
#if MEMSTRATA_HAS_CUDA
  return cuda::device_count();
#else
  return 0;
#endif
}

std::optional<std::string> cuda_error([[maybe_unused]] std::optional<int> device) {
#if MEMSTRATA_HAS_CUDA
  if (cuda_gpus() > 0) return device ? cuda::context_error(*device) : std::nullopt;
  auto error = cuda::start_error(read_host_memory().addressable.has_value());
  if (error && Nvml::count_gpus() > 0) return error;
#endif
  return {};
}

Machine machine_without_backend() {
  Machine machine;
  machine.backend = backend_name();
  machine.host_backend = lower_case(HostExec::name());
  machine.topology = std::make_shared<const Topology>(Topology::own());
  machine.binding = describe_binding();
  machine.sockets = machine.topology->sockets(machine.binding);
  machine.device = machine.host = describe_host(machine.binding);
  if (!has_native_cuda) {
    machine.no_gpu = "this program was built without CUDA (MEMSTRATA_CUDA)";
  } else if (const auto error = cuda_error()) {
    machine.no_gpu = cuda_cannot_start + *error;
  } else {
    machine.no_gpu += address_limit_hint();
  }
  return machine;
}

void launch_nothing() {
  Kokkos::parallel_for("launch_nothing", Range(0, 1), KOKKOS_LAMBDA(Index){});
}

void fence_host() { HostExec().fence(); }

void fence_native() {
  if constexpr (has_native_cuda) cuda::synchronize();
}

std::string backend_name() { return MEMSTRATA_BACKEND_NAME; }

std::string kokkos_version() {
  return std::to_string(KOKKOS_VERSION / 10000) + "." + std::to_string(KOKKOS_VERSION / 100 % 100) +
         "." + std::to_string(KOKKOS_VERSION % 100);
}

bool kokkos_tool_loaded() { return Kokkos::Tools::profileLibraryLoaded(); }

void fence() {
  Exec().fence();
#ifdef MEMSTRATA_BACKEND_CUDA
  cuda::check_launches();  // A release build of Kokkos does not.
#endif
}

}  // namespace memstrata
