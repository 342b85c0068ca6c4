#pragma once

#include <algorithm>

#include "core/kokkos/cpu_vector.hpp"
#include "kernels/common/level_walk/workload.hpp"

namespace memstrata::bandwidth {
inline namespace MEMSTRATA_FORM {

// Each thread loops over its own slice of the working set. The loop bodies are short, since a
// core's prefetcher follows each load instruction and serves L2 best at a small stride.
template <Op op, bool InMemory>
struct CpuKernel {
  using Vector = CpuVector<Word>;
  static constexpr int lanes = cpu_vector_bytes / sizeof(Word);
  static constexpr Index step_words = step_bytes(false) / sizeof(Word);
  static constexpr int columns = line_words / lanes;
  static constexpr int written_at_once = 4 * line_words;

  Plan plan;
  Buffers buffers;

  // Prefetches in software. With a single input, a Xeon's hardware prefetchers keep too few lines
  // in flight from DRAM.
  template <int Words>
  static void prefetch_ahead(const Word* from) {
    if constexpr (InMemory && inputs_of(op) == 1) {
      constexpr Index distance = 4 * kib / sizeof(Word);
      for_each_index<Words / line_words>([&](int line) {
        prefetch(from + distance + Index{line} * line_words);
        // Otherwise GCC sees no effect in this function, and drops its calls.
        asm volatile("");
      });
    }
  }

  // A core that loads two vectors a cycle cannot also add both and count its steps. So a step's
  // lines are joined by exclusive or, of which AVX-512 does two in one instruction.
  static void read_step(const Word* from, Vector (&sums)[columns]) {
    prefetch_ahead<step_words>(from);
    Vector joined[columns] = {};
    for_each_index<step_words / line_words / 2>([&](int pair) {
      for_each_index<columns>([&](int column) {
        const Word* const first = from + 2 * pair * line_words + column * lanes;
        joined[column] ^= load_vector(first) ^ load_vector(first + line_words);
      });
      // This keeps the loads in the order that the prefetchers expect.
      asm volatile("" ::: "memory");
    });
    for_each_index<columns>([&](int column) { sums[column] += joined[column]; });
  }

  static void read(const Word* from, const Word* end, Vector (&sums)[columns]) {
    MEMSTRATA_NO_UNROLL
    for (; from != end; from += step_words) read_step(from, sums);
  }

  // This loop serves both the kernel that issues all loads and the one that issues half of them, in
  // which every other turn is empty. An empty turn does not advance, since the prefetchers would
  // load a gap anyway.
  static void read_in_turns(const Word* from, const Word* end, Index empty,
                            Vector (&sums)[columns]) {
    MEMSTRATA_NO_UNROLL
    for (Index turn = 1; from != end; ++turn) {
      asm volatile("" : "+r"(turn));  // Otherwise the compiler would remove the empty turns.
      if ((turn & empty) != 0) [[unlikely]] {
        continue;
      }
      read_step(from, sums);
      from += step_words;
    }
  }

  // Computes in floats, which takes one instruction. Integers take two, and would limit the rate
  // from L1.
  static Vector triad(const Word* a, const Word* b) {
    const auto floats = [](const Word* first) {
      return load_vector(reinterpret_cast<const float*>(first));
    };
    const CpuVector<float> result = floats(a) + triad_factor * floats(b);
    return load_vector(reinterpret_cast<const Word*>(&result));
  }

  // `other` is a triad's second input, and `written` is the first value that Op::write stores.
  static void write(const Word* input, const Word* other, Word* output, Index words,
                    Vector written) {
    MEMSTRATA_NO_UNROLL
    for (Index at = 0; at != words; at += written_at_once) {
      if constexpr (op == Op::copy) prefetch_ahead<written_at_once>(input + at);
      Vector values[written_at_once / lanes];
      for_each_index<written_at_once / lanes>([&](int v) {
        const Index i = at + Index{v} * lanes;
        values[v] = op == Op::write  ? written
                    : op == Op::copy ? load_vector(input + i)
                                     : triad(input + i, other + i);
        written += lanes * write_factor;
      });
      for_each_index<written_at_once / lanes>([&](int v) {
        Word* const to = output + at + Index{v} * lanes;
        InMemory ? stream_vector(to, values[v]) : store_vector(to, values[v]);
      });
    }
  }

  void operator()(const Team& team) const {
    if (team.league_rank() >= plan.teams) return;
    for (Index n = 0; n < plan.passes; ++n) pass(team.league_rank());
  }

  // This is not inlined, since a compiler might otherwise see that a pass only overwrites the one
  // before it.
  __attribute__((flatten, noinline)) void pass(Index thread) const {
    asm volatile("" ::: "memory");
    const Index first = thread * plan.positions / plan.teams * step_words;
    const Index slice =
        std::max((thread + 1) * plan.positions / plan.teams * step_words - first, step_words);
    Vector written = {};
    for (int l = 0; l < lanes; ++l) {
      written[l] = static_cast<Word>(first + l + plan.seed) * write_factor;
    }

    // A lap through L1 takes only about 130 cycles, so all addresses are computed before the first
    // lap.
    const Word* const input = op == Op::write ? nullptr : buffers.input + first;
    const Word* const other = op == Op::triad ? input + plan.words() : nullptr;
    Word* const output = buffers.output + (op == Op::read ? thread : first);
    const Index steps = plan.issued_steps() / plan.teams;
    const auto in_laps = [&](const auto& walk) {
      for (Index left = steps * step_words; left > 0; left -= slice) walk(std::min(left, slice));
    };

    if constexpr (op == Op::read) {
      Vector sums[columns] = {};
      if (plan.loads_vary) {
        const Index empty = plan.loads < depth ? 1 : 0;
        in_laps([&](Index words) { read_in_turns(input, input + words, empty, sums); });
      } else {
        in_laps([&](Index words) { read(input, input + words, sums); });
      }
      Vector total = {};
      for_each_index<columns>([&](int column) { total += sums[column]; });
      *output = 0;
      for (int l = 0; l < lanes; ++l) *output += total[l];
    } else {
      in_laps([&](Index words) { write(input, other, output, words, written); });
    }
  }
};

template <Op op, bool InMemory>
void cpu_pass(const Plan& plan, const Buffers& buffers) {
  Kokkos::parallel_for("Bandwidth", team_per_thread(plan.teams),
                       CpuKernel<op, InMemory>{plan, buffers});
}

}  // namespace MEMSTRATA_FORM
}  // namespace memstrata::bandwidth
