// Translates CUPTI's callbacks and activity records into the recorder's terms.

#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "bench/profile/tool/cupti/api.hpp"
#include "bench/profile/tool/gpu_calls.hpp"

namespace memstrata::profile {

enum class DriverCall : std::uint8_t {
  other,
  kernel,
  extended_kernel,
  other_work,
  begin_capture,
  end_capture,
};

// Returns what the driver's function of that name does.
DriverCall classify_driver_call(std::string_view name);

// Describes a call that starts a kernel or other work.
GpuLaunch describe_launch(DriverCall call, const CUpti_CallbackData& data);

// The result is empty for records of other kinds.
std::optional<GpuOperation> operation_of(const CUpti_Activity& activity);

}  // namespace memstrata::profile
