#pragma once

#include <array>
#include <cstdint>

#include "core/kokkos/placed.hpp"

namespace memstrata::stream {

enum class Op { copy, mul, add, triad, dot, read, write };

struct Operation {
  Op op;
  const char* name;
  int inputs;   // a, or a and b
  int outputs;  // c; none for a sum
  int flops;    // per element

  constexpr int arrays() const { return inputs + outputs; }
};

// In the order of Op.
inline constexpr std::array operations{
    Operation{Op::copy, "copy", 1, 1, 0},    // c = a
    Operation{Op::mul, "mul", 1, 1, 1},      // c = q a
    Operation{Op::add, "add", 2, 1, 1},      // c = a + b
    Operation{Op::triad, "triad", 2, 1, 2},  // c = a + q b
    Operation{Op::dot, "dot", 2, 0, 2},      // the sum of a b
    Operation{Op::read, "read", 1, 0, 1},    // the sum of a
    Operation{Op::write, "write", 0, 1, 0},  // c = a value made from the index
};

template <Op op>
inline constexpr int inputs_of = operations[static_cast<int>(op)].inputs;

template <Op op>
inline constexpr bool is_sum = operations[static_cast<int>(op)].outputs == 0;

inline constexpr double q = 0.4;

struct Case {
  Operation operation;
  int S = 2;  // a scalar's size in 4-byte words
  std::int64_t count = 0;
  std::uint64_t seed = 0;
  Placement placement;  // for the tuned kernel only
};

}  // namespace memstrata::stream
