#pragma once

#include <algorithm>

#include "core/kokkos/cpu_vector.hpp"
#include "kernels/bandwidth/workload.hpp"

namespace memstrata::bandwidth {
inline namespace MEMSTRATA_FORM {

// Each thread walks its own slice, round and round. The loops' bodies are short: a core's
// prefetcher follows each load instruction, and serves L2 best at a small stride.
template <Op op, bool Bypassing>
struct CpuKernel {
  using Vector = CpuVector<Word>;
  static constexpr int lanes = cpu_vector_bytes / sizeof(Word);
  static constexpr Index step_words = step_bytes(false) / sizeof(Word);
  static constexpr int columns = line_words / lanes;
  static constexpr int written_at_once = 4 * line_words;

  Plan plan;
  Buffers buffers;

  // A core that loads two vectors a cycle cannot also add both and count its steps. So a step's
  // lines are joined by exclusive or, of which AVX-512 does two in one instruction.
  //
  // With half of the loads, every other turn of the loop is empty. It does not advance, since the
  // prefetchers would load a gap anyway.
  void read(const Word* from, const Word* end, Vector (&sums)[columns]) const {
    const Index empty = plan.loads < depth ? 1 : 0;
    MEMSTRATA_NO_UNROLL
    for (Index turn = 1; from != end; ++turn) {
      asm volatile("" : "+r"(turn));  // or the empty turns would be left out
      if ((turn & empty) != 0) [[unlikely]] {
        continue;
      }
      for_each_index<columns>([&](int column) {
        Vector joined = {};
        for_each_index<step_words / line_words>(
            [&](int line) { joined ^= load_vector(from + line * line_words + column * lanes); });
        sums[column] += joined;
      });
      from += step_words;
    }
  }

  // One instruction, where integers take two and would then limit the rate from L1.
  static Vector triad(const Word* a, const Word* b) {
    const auto floats = [](const Word* first) {
      return load_vector(reinterpret_cast<const float*>(first));
    };
    const CpuVector<float> result = floats(a) + triad_factor * floats(b);
    return load_vector(reinterpret_cast<const Word*>(&result));
  }

  // `written` is what Op::write begins with.
  void write(Index first, Index words, Vector written) const {
    const Index second = plan.words();  // from a triad's first input to its other
    const Word* const input = buffers.input;
    Word* const output = buffers.output;
    MEMSTRATA_NO_UNROLL
    for (Index at = first; at != first + words; at += written_at_once) {
      for_each_index<written_at_once / lanes>([&](int v) {
        const Index i = at + Index{v} * lanes;
        const Vector value = op == Op::write  ? written
                             : op == Op::copy ? load_vector(input + i)
                                              : triad(input + i, input + second + i);
        written += lanes * write_factor;
        Bypassing ? stream_vector(output + i, value) : store_vector(output + i, value);
      });
    }
  }

  __attribute__((flatten)) void operator()(const Team& team) const {
    const Index thread = team.league_rank();
    if (thread >= plan.teams) return;
    const Index first = thread * plan.positions / plan.teams * step_words;
    const Index slice =
        std::max((thread + 1) * plan.positions / plan.teams * step_words - first, step_words);
    Vector written = {};
    for (int l = 0; l < lanes; ++l) {
      written[l] = static_cast<Word>(first + l + plan.seed) * write_factor;
    }

    Vector sums[columns] = {};
    for (Index left = plan.issued_steps() / plan.teams * step_words; left > 0; left -= slice) {
      const Index words = std::min(left, slice);
      if constexpr (op == Op::read) {
        read(buffers.input + first, buffers.input + first + words, sums);
      } else {
        write(first, words, written);
      }
    }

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
