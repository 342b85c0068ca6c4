#include "bench/profile/tool/cupti/events.hpp"

namespace memstrata::profile {
namespace {

template <class Grid>
std::uint64_t threads_of(const Grid& grid) {
  return std::uint64_t{grid.gridDimX} * grid.gridDimY * grid.gridDimZ * grid.blockDimX *
         grid.blockDimY * grid.blockDimZ;
}

// Returns Kokkos' name for one of CUPTI's kinds of memory.
std::string_view space_of_memory(unsigned kind) {
  if (kind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE) return "Host";
  if (kind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED) return "CudaHostPinned";
  return kind == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED ? "CudaUVM" : "Cuda";
}

template <class Copy>
GpuOperation copy_operation(const CUpti_Activity& activity) {
  const auto& copy = reinterpret_cast<const Copy&>(activity);
  const std::string_view to = space_of_memory(copy.dstKind);
  const std::string_view from = space_of_memory(copy.srcKind);
  return {.kind = GpuOperation::Kind::copy,
          .correlation = copy.correlationId,
          .interval = {copy.start, copy.end},
          .bytes = copy.bytes,
          .space = to,
          .source_space = from,
          .pageable = to == "Host" || from == "Host"};
}

}  // namespace

DriverCall classify_driver_call(std::string_view name) {
  if (name.starts_with("cuLaunchKernelEx")) return DriverCall::extended_kernel;
  if (name.ends_with("_ptsz")) name.remove_suffix(5);
  if (name == "cuLaunchKernel" || name == "cuLaunchCooperativeKernel") return DriverCall::kernel;
  if (name.starts_with("cuMemcpy") || name.starts_with("cuMemset") || name == "cuGraphLaunch") {
    return DriverCall::other_work;
  }
  if (name.starts_with("cuStreamBeginCapture")) return DriverCall::begin_capture;
  return name == "cuStreamEndCapture" ? DriverCall::end_capture : DriverCall::other;
}

GpuLaunch describe_launch(DriverCall call, const CUpti_CallbackData& data) {
  GpuLaunch launch{data.correlationId};
  if (call == DriverCall::other_work) return launch;
  launch.kernel = data.symbolName != nullptr ? data.symbolName : "(unnamed)";
  if (call == DriverCall::kernel) {
    // The parameters of a cooperative launch begin with the same members.
    const auto* parameters = static_cast<const cuLaunchKernel_params*>(data.functionParams);
    launch.function = reinterpret_cast<std::uintptr_t>(parameters->f);
    launch.threads = threads_of(*parameters);
  } else if (const auto* extended =
                 static_cast<const cuLaunchKernelEx_params*>(data.functionParams);
             extended->config != nullptr) {
    launch.function = reinterpret_cast<std::uintptr_t>(extended->f);
    launch.threads = threads_of(*extended->config);
  }
  return launch;
}

// Later versions of these records only add members at their ends.
std::optional<GpuOperation> operation_of(const CUpti_Activity& activity) {
  if (activity.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
    const auto& kernel = reinterpret_cast<const CUpti_ActivityKernel9&>(activity);
    return GpuOperation{.kind = GpuOperation::Kind::kernel,
                        .correlation = kernel.correlationId,
                        .interval = {kernel.start, kernel.end},
                        .kernel = kernel.name != nullptr ? kernel.name : "(unnamed)",
                        .threads = static_cast<std::uint64_t>(kernel.gridX) * kernel.gridY *
                                   kernel.gridZ * kernel.blockX * kernel.blockY * kernel.blockZ};
  }
  if (activity.kind == CUPTI_ACTIVITY_KIND_MEMSET) {
    const auto& memset = reinterpret_cast<const CUpti_ActivityMemset4&>(activity);
    return GpuOperation{.kind = GpuOperation::Kind::memset,
                        .correlation = memset.correlationId,
                        .interval = {memset.start, memset.end},
                        .bytes = memset.bytes,
                        .space = space_of_memory(memset.memoryKind)};
  }
  if (activity.kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
    return copy_operation<CUpti_ActivityMemcpy5>(activity);
  }
  if (activity.kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
    return copy_operation<CUpti_ActivityMemcpyPtoP4>(activity);
  }
  return std::nullopt;
}

}  // namespace memstrata::profile
