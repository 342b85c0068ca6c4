// Replaces the aligned `new` from which Kokkos 4 and later take a CPU's arrays. In glibc 2.36 that
// leaves a scrap on each side of an array, where results then settle, so that a freed array never
// joins its neighbours: a sweep of growing sizes keeps the memory of all its cases.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <new>

// The address of the whole block stands just before the aligned one.
void* operator new(std::size_t bytes, std::align_val_t alignment, const std::nothrow_t&) noexcept {
  const std::size_t step = std::max(static_cast<std::size_t>(alignment), sizeof(void*));
  if (bytes > SIZE_MAX - step) return nullptr;
  auto* const block = static_cast<char*>(std::malloc(bytes + step));
  if (block == nullptr) return nullptr;
  char* const aligned = block + (step - reinterpret_cast<std::uintptr_t>(block) % step);
  reinterpret_cast<void**>(aligned)[-1] = block;
  return aligned;
}

void operator delete(void* aligned, std::align_val_t) noexcept {
  if (aligned != nullptr) std::free(static_cast<void**>(aligned)[-1]);
}

// A sanitizer or a preloaded malloc has its own of these, which would not call those above.
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  if (void* const aligned = operator new(bytes, alignment, std::nothrow)) return aligned;
  throw std::bad_alloc();
}

void operator delete(void* aligned, std::align_val_t alignment, const std::nothrow_t&) noexcept {
  operator delete(aligned, alignment);
}

void operator delete(void* aligned, std::size_t, std::align_val_t alignment) noexcept {
  operator delete(aligned, alignment);
}
