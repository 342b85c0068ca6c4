#pragma once

#include <array>
#include <string_view>

#include "core/base/random.hpp"
#include "kernels/integrity/tester.hpp"

// The test patterns. They follow the descriptions of Memtest86 and of cuda_memtest's manual, and
// are in the order of the latter's tests 0 to 10.
namespace memstrata::integrity {

struct PatternOptions {
  Random random;
  std::int64_t passes = 0;  // `stress` inverts the memory this many times.
  double wait_seconds = 0;  // `retention` waits this long, once for zeros and once for ones.
};

using RunPattern = void(Tester&, const PatternOptions&);

RunPattern address_walk, own_address, ones_and_zeros, walking_8bit, random_word, block_move,
    walking_32bit, random_data, modulo_20, retention, stress;

struct TestPattern {
  std::string_view name;
  RunPattern* run;
};

inline constexpr std::array test_patterns{
    TestPattern{"address_walk", address_walk},
    TestPattern{"own_address", own_address},
    TestPattern{"ones_and_zeros", ones_and_zeros},
    TestPattern{"walking_8bit", walking_8bit},
    TestPattern{"random_word", random_word},
    TestPattern{"block_move", block_move},
    TestPattern{"walking_32bit", walking_32bit},
    TestPattern{"random_data", random_data},
    TestPattern{"modulo_20", modulo_20},
    TestPattern{"retention", retention},
    TestPattern{"stress", stress},
};

}  // namespace memstrata::integrity
