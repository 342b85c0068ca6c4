#include "bench/profile/tool/cupti/api.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <stdexcept>
#include <string>

#include "bench/profile/tool/record.hpp"

namespace memstrata::profile {
namespace {

void* loaded_driver() {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (driver == nullptr) throw std::runtime_error("the program uses no NVIDIA GPU");
  return driver;
}

void* load_cupti() {
  void* cupti = nullptr;
  if (const char* chosen = std::getenv(cupti_variable); chosen != nullptr && *chosen != '\0') {
    if (chosen == std::string("none"))
      throw std::runtime_error(cupti_variable + std::string(" is none"));
    cupti = dlopen(chosen, RTLD_LAZY);
  } else {
    // A process must not hold two copies, so the program's own comes first.
    cupti = dlopen(MEMSTRATA_CUPTI_NAME, RTLD_LAZY | RTLD_NOLOAD);
    if (cupti == nullptr)
      cupti = dlopen(MEMSTRATA_CUPTI_FOLDER "/" MEMSTRATA_CUPTI_NAME, RTLD_LAZY);
    if (cupti == nullptr) cupti = dlopen(MEMSTRATA_CUPTI_NAME, RTLD_LAZY);
  }
  if (cupti == nullptr) throw std::runtime_error(std::string("CUPTI did not load: ") + dlerror());
  return cupti;
}

}  // namespace

void* SharedLibrary::function(const char* name) const {
  void* found = dlsym(handle_, name);
  if (found == nullptr) throw std::runtime_error(std::string("this CUDA has no ") + name);
  return found;
}

DriverApi::DriverApi() : library(loaded_driver()) {}

CuptiApi::CuptiApi() : library(load_cupti()) {}

void CuptiApi::load_profiler_library() const {
  Dl_info own{};
  if (dladdr(reinterpret_cast<void*>(cuptiSubscribe), &own) == 0) return;
  const std::string path = own.dli_fname;
  dlopen((path.substr(0, path.rfind('/') + 1) + "libnvperf_host.so").c_str(), RTLD_LAZY);
}

void CuptiApi::check(CUptiResult result, const char* action) const {
  if (result == CUPTI_SUCCESS) return;
  const char* name = "an unknown error";
  cuptiGetResultString(result, &name);
  std::string reason = std::string("CUPTI could not ") + action;
  if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES) {
    reason =
        "the driver allows counters only to administrators, as NVreg_RestrictProfilingToAdminUsers "
        "says";
  } else if (result == CUPTI_ERROR_HARDWARE_BUSY) {
    reason = "another process, such as another rank or DCGM, holds the GPU's counters";
  } else if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
    reason = "another profiler or a debugger holds CUPTI";
  }
  throw std::runtime_error(reason + " (" + name + ")");
}

}  // namespace memstrata::profile
