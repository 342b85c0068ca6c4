#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <new>
#include <string>
#include <tuple>
#include <vector>

namespace memstrata {
namespace {

TEST(AlignedNew, GivesWholeBlocksAtEveryAlignment) {
  for (std::size_t alignment = 1; alignment <= 1 << 16; alignment *= 2) {
    for (const std::size_t bytes : {0, 1, 24, 4096, 1'000'001}) {
      void* const block = operator new(bytes, std::align_val_t(alignment));
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(block) % alignment, 0);
      std::memset(block, 0xff, bytes);
      operator delete(block, std::align_val_t(alignment));
    }
  }
}

TEST(AlignedNew, RefusesASizeThatWouldWrapAround) {
  const volatile std::size_t bytes = SIZE_MAX - 8;
  EXPECT_EQ(operator new(bytes, std::align_val_t(64), std::nothrow), nullptr);
  EXPECT_THROW(std::ignore = operator new(bytes, std::align_val_t(64)), std::bad_alloc);
}

TEST(AlignedNew, GrowingArraysBetweenSmallResultsReuseTheirMemory) {
  constexpr int cases = 2000;
  constexpr int largest = 80'000;
  std::vector<std::string> results;
  results.reserve(std::size_t{4} * cases);
  const auto heap_end = [] { return reinterpret_cast<std::intptr_t>(sbrk(0)); };
  const std::intptr_t before = heap_end();
  for (int n = 1; n <= cases; ++n) {
    void* arrays[2];
    for (void*& array : arrays) array = operator new(largest / cases * n, std::align_val_t(64));
    for (void* const array : arrays) operator delete(array, std::align_val_t(64));
    for (const int letters : {20, 36, 52, 68}) results.emplace_back(letters, 'x');
  }
  EXPECT_LT(heap_end() - before, 50 * largest);
}

}  // namespace
}  // namespace memstrata
