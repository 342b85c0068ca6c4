// Preloaded, this hides from bench how long its threads waited for a core. So a test of what bench
// concludes does not depend on what else the machine runs.

#include <dlfcn.h>

#include <cstdio>
#include <string_view>

namespace {

FILE* open_unless_schedstat(const char* function, const char* path, const char* mode) {
  const auto open = reinterpret_cast<decltype(&fopen)>(dlsym(RTLD_NEXT, function));
  return open(std::string_view(path).ends_with("/schedstat") ? "/dev/null" : path, mode);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.
extern "C" FILE* fopen(const char* path, const char* mode) {
  return open_unless_schedstat("fopen", path, mode);
}

extern "C" FILE* fopen64(const char* path, const char* mode) {
  return open_unless_schedstat("fopen64", path, mode);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
