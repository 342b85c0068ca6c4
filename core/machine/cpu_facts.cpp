#include "core/machine/cpu_facts.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/base/stopwatch.hpp"

namespace memstrata {
namespace {

struct CoreKind {
  std::string_view maker;
  int family;
  int first_model;
  int last_model;
  int l1_bytes_per_clock;  // of loads
  int double_lanes;        // of all multiply-add units
};

// From the makers' optimisation guides, for the best part of each kind: some cheaper Xeons have
// half the lanes. Kinds that mix two sizes of core are left out.
constexpr std::array core_kinds{
    CoreKind{"GenuineIntel", 6, 63, 63, 64, 8},      // Haswell
    CoreKind{"GenuineIntel", 6, 79, 79, 64, 8},      // Broadwell
    CoreKind{"GenuineIntel", 6, 85, 85, 128, 16},    // Skylake, Cascade Lake
    CoreKind{"GenuineIntel", 6, 106, 106, 128, 16},  // Ice Lake
    CoreKind{"GenuineIntel", 6, 143, 143, 128, 16},  // Sapphire Rapids
    CoreKind{"GenuineIntel", 6, 173, 173, 128, 16},  // Granite Rapids
    CoreKind{"GenuineIntel", 6, 207, 207, 128, 16},  // Emerald Rapids
    CoreKind{"AuthenticAMD", 23, 48, 255, 64, 8},    // Zen 2
    CoreKind{"AuthenticAMD", 25, 0, 255, 64, 8},     // Zen 3 and 4
    CoreKind{"AuthenticAMD", 26, 0, 31, 128, 16},    // EPYC with Zen 5
    CoreKind{"0x41", 0, 0xd0c, 0xd0c, 32, 4},        // Neoverse N1
    CoreKind{"0x41", 0, 0xd40, 0xd40, 64, 8},        // Neoverse V1
    CoreKind{"0x41", 0, 0xd4f, 0xd4f, 48, 8},        // Neoverse V2, as in Grace
    CoreKind{"0x46", 0, 0x001, 0x001, 128, 16},      // A64FX
};

}  // namespace

void add_cpu_throughput(Device& device, std::string_view maker, int family, int model) {
  for (const CoreKind& kind : core_kinds) {
    if (kind.maker != maker || kind.family != family) continue;
    if (model < kind.first_model || model > kind.last_model) continue;
    device.l1_bytes_per_clock = kind.l1_bytes_per_clock;
    device.double_lanes = kind.double_lanes;
    device.float_lanes = 2 * kind.double_lanes;
  }
}

int widest_vector_bytes() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx512f") ? 64 : __builtin_cpu_supports("avx2") ? 32 : 16;
#else
  return 0;
#endif
}

std::optional<double> measure_core_hz() {
#if defined(__x86_64__) || defined(__aarch64__)
  constexpr int turns = 256;
  constexpr int additions = 256;
  // An interruption only lengthens a trial.
  double shortest = 1;
  std::uint64_t sum = 1;
  for (int trial = 0; trial < 3; ++trial) {
    const Stopwatch stopwatch;
    for (int turn = 0; turn < turns; ++turn) {
      // Of a register, since recent cores add a constant in no time.
#ifdef __x86_64__
      asm volatile(".rept %c1\n add %0, %0\n .endr" : "+r"(sum) : "i"(additions) : "cc");
#else
      asm volatile(".rept %c1\n add %0, %0, %0\n .endr" : "+r"(sum) : "i"(additions));
#endif
    }
    shortest = std::min(shortest, stopwatch.seconds());
  }
  return turns * additions / shortest;
#else
  return {};
#endif
}

}  // namespace memstrata
