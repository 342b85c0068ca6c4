#pragma once

#include <algorithm>

#include "core/kokkos/cpu_vector.hpp"
#include "kernels/bandwidth/workload.hpp"

namespace memstrata::bandwidth {
inline namespace MEMSTRATA_FORM {

// Each thread walks its own slice. A step that is not issued does not advance, since the
// prefetchers would load a gap anyway.
template <Op op, bool Bypassing>
struct CpuKernel {
  using Vector = CpuVector<Word>;
  static constexpr int lanes = cpu_vector_bytes / sizeof(Word);
  static constexpr Index step_words = step_bytes(false) / sizeof(Word);
  static constexpr int columns = line_words / lanes;

  Plan plan;
  Buffers buffers;

  // A core that loads two vectors a cycle cannot also add both and count its steps. So a step's
  // lines are joined by exclusive or, of which AVX-512 does two in one instruction.
  static void read(const Word* from, Vector (&sums)[columns]) {
    for_each_index<columns>([&](int column) {
      Vector joined = {};
      for_each_index<step_words / line_words>(
          [&](int line) { joined ^= load_vector(from + line * line_words + column * lanes); });
      sums[column] += joined;
    });
  }

  static void write(const Word* from, Index second, Word* to, Vector& next_written) {
    for_each_index<step_words / lanes>([&](int v) {
      const int i = v * lanes;
      Vector value = op == Op::write ? next_written : load_vector(from + i);
      if constexpr (op == Op::triad) value += 2 * load_vector(from + second + i);
      next_written += lanes * write_factor;
      Bypassing ? stream_vector(to + i, value) : store_vector(to + i, value);
    });
  }

  __attribute__((flatten)) void operator()(const Team& team) const {
    const Index thread = team.league_rank();
    if (thread >= plan.teams) return;
    const Index first = thread * plan.positions / plan.teams * step_words;
    const Index words =
        std::max((thread + 1) * plan.positions / plan.teams * step_words - first, step_words);
    // The array that an operation does not use is stood in for by the other.
    const Word* const first_from = (op == Op::write ? buffers.output : buffers.input) + first;
    Word* const first_to = buffers.output + (op == Op::read ? 0 : first);
    Vector first_written = {};
    for (int l = 0; l < lanes; ++l) {
      first_written[l] = static_cast<Word>(first + l + plan.seed) * write_factor;
    }

    const Index second = plan.words();  // from a triad's first input to its other
    const Word* from = first_from;
    Word* to = first_to;
    Vector next_written = first_written;
    Vector sums[columns] = {};
    const auto turn = [&](Index issued) {
      for_each_index<depth>([&](int s) {
        if (s >= issued) return;
        op == Op::read ? read(from, sums) : write(from, second, to, next_written);
        from += step_words;
        if constexpr (op != Op::read) to += step_words;
        if (from == first_from + words) [[unlikely]] {
          from = first_from;
          to = first_to;
          next_written = first_written;
        }
      });
    };
    const Index loads = op == Op::read ? plan.loads : depth;
    for (Index left = plan.cpu_steps() / depth; left > 0; --left) turn(loads);
    turn(std::min(loads, plan.cpu_steps() % depth));

    if constexpr (op == Op::read) {
      Vector total = {};
      for_each_index<columns>([&](int column) { total += sums[column]; });
      buffers.output[thread] = 0;
      for (int l = 0; l < lanes; ++l) buffers.output[thread] += total[l];
    }
  }
};

template <Op op, bool Bypassing>
void cpu_pass(const Plan& plan, const Buffers& buffers) {
  Kokkos::parallel_for("Bandwidth", team_a_thread(plan.teams),
                       CpuKernel<op, Bypassing>{plan, buffers});
}

}  // namespace MEMSTRATA_FORM
}  // namespace memstrata::bandwidth
