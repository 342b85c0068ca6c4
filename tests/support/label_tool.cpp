// A Kokkos tool that prints the label of every kernel and allocation.

#include <cstdint>
#include <cstdio>

struct SpaceHandle {
  char name[64];
};

extern "C" {

void kokkosp_begin_parallel_for(const char* label, std::uint32_t, std::uint64_t*) {
  std::fprintf(stderr, "kernel %s\n", label);
}

void kokkosp_begin_parallel_reduce(const char* label, std::uint32_t, std::uint64_t*) {
  std::fprintf(stderr, "kernel %s\n", label);
}

void kokkosp_allocate_data(SpaceHandle, const char* label, const void*, std::uint64_t) {
  std::fprintf(stderr, "view %s\n", label);
}
}
