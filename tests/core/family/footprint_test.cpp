#include "core/family/footprint.hpp"

#include <gmock/gmock.h>

#include "tests/support/machines.hpp"

namespace memstrata {

using ::testing::HasSubstr;
using ::testing::Optional;

TEST(Footprint, MustFitTheFreeMemoryNotTheCapacity) {
  Machine machine = testing::gpu_machine();
  EXPECT_FALSE(memory_shortage({.device = 70 * gib}, machine));
  machine.device.free_bytes = 10 * gib;
  EXPECT_THAT(memory_shortage({.device = 70 * gib}, machine), Optional(HasSubstr("GPU memory")));
}

TEST(Footprint, ManagedMemoryMustFitBothSides) {
  Machine machine = testing::gpu_machine(16 * gib);
  EXPECT_THAT(memory_shortage({.managed = 17 * gib}, machine), Optional(HasSubstr("GPU memory")));
  EXPECT_TRUE(memory_shortage({.device = 9 * gib, .managed = 9 * gib}, machine));
  machine.host.free_bytes = 4 * gib;
  EXPECT_THAT(memory_shortage({.managed = 8 * gib}, machine), Optional(HasSubstr("host memory")));
}

TEST(Footprint, AtMostHalfOfTheHostIsPinned) {
  EXPECT_FALSE(memory_shortage({.pinned = 64 * gib}, testing::gpu_machine()));
  EXPECT_THAT(memory_shortage({.pinned = 65 * gib}, testing::gpu_machine()),
              Optional(HasSubstr("pinned")));
}

TEST(Footprint, OverflowIsNamed) {
  EXPECT_THAT(memory_shortage({.device = overflowed, .pinned = 1}, testing::gpu_machine()),
              Optional(HasSubstr("overflows")));
}

TEST(Footprint, StreamedArraysExceedTheCachesAndFitTheDevice) {
  Device cpu = testing::cpu_machine().device;
  cpu.caches.back().bytes = 300 * mib;
  EXPECT_GE(streaming_array_bytes(cpu, 3), 1200 * mib);
  EXPECT_EQ(streaming_array_bytes(testing::gpu_machine().device, 3), 2 * gib);
  EXPECT_EQ(streaming_array_bytes(testing::gpu_machine(4 * gib).device, 3), 512 * mib);
}

}  // namespace memstrata
