// Stands in for NVML, with a card and a module that are idle and at their power cap.
// They have a narrow link, memory errors and a second process.

#include <cstdio>
#include <string_view>

namespace {
int card = 0;
int module_with_cpu = 0;

struct FieldValue {
  unsigned field, scope;
  long long timestamp, latency;
  int type, status;
  unsigned long long value;
};

struct Process {
  unsigned pid;
  unsigned long long bytes;
  unsigned gpu_instance, compute_instance;
};

int answer(unsigned* result, unsigned value) {
  *result = value;
  return 0;
}
}  // namespace

extern "C" {

int nvmlInit_v2() { return 0; }
int nvmlShutdown() { return 0; }

int nvmlSystemGetDriverVersion(char* text, unsigned size) {
  std::snprintf(text, size, "580.1");
  return 0;
}

int nvmlDeviceGetHandleByUUID(const char* uuid, void** device) {
  const std::string_view name = uuid;
  *device = name == "GPU-1" ? &card : &module_with_cpu;
  return name == "GPU-1" || name == "GPU-module" ? 0 : 6;
}

int nvmlDeviceGetFieldValues(void* device, int /*count*/, void* values) {
  auto* field = static_cast<FieldValue*>(values);
  constexpr int not_supported = 3;
  field->status = device == &card ? not_supported : 0;
  field->value = field->scope == 1 ? 300'000 : 200'000;
  return 0;
}

int nvmlDeviceGetTotalEnergyConsumption(void* /*device*/, unsigned long long* millijoules) {
  *millijoules = 2500;
  return 0;
}

int nvmlDeviceGetTemperature(void* /*device*/, int /*sensor*/, unsigned* celsius) {
  *celsius = 41;
  return 0;
}

int nvmlDeviceGetMaxPcieLinkGeneration(void* /*device*/, unsigned* most) { return answer(most, 5); }
int nvmlDeviceGetMaxPcieLinkWidth(void* /*device*/, unsigned* most) { return answer(most, 16); }
int nvmlDeviceGetCurrPcieLinkGeneration(void* /*device*/, unsigned* now) { return answer(now, 4); }
int nvmlDeviceGetCurrPcieLinkWidth(void* /*device*/, unsigned* now) { return answer(now, 8); }

int nvmlDeviceGetEnforcedPowerLimit(void* /*device*/, unsigned* milliwatts) {
  return answer(milliwatts, 500'000);
}

int nvmlDeviceGetTotalEccErrors(void* /*device*/, int uncorrected, int lifelong,
                                unsigned long long* count) {
  *count = (uncorrected != 0 ? 2 : 70) + (lifelong != 0 ? 1000 : 0);
  return 0;
}

int nvmlDeviceGetRemappedRows(void* /*device*/, unsigned* corrected, unsigned* uncorrected,
                              unsigned* pending, unsigned* failed) {
  *corrected = *uncorrected = *pending = 1;
  return answer(failed, 0);
}

int nvmlDeviceGetComputeRunningProcesses_v3(void* /*device*/, unsigned* count, void* list) {
  for (unsigned p = 0; p < 3; ++p) static_cast<Process*>(list)[p] = {.pid = 100 + p / 2};
  return answer(count, 3);
}

int nvmlDeviceGetCurrentClocksThrottleReasons(void* /*device*/, unsigned long long* reasons) {
  *reasons = 0x1 | 0x4;
  return 0;
}
}
