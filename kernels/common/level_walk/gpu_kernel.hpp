#pragma once

#include "core/kokkos/gpu_instructions.hpp"
#include "core/kokkos/pack.hpp"
#include "kernels/common/level_walk/workload.hpp"

namespace memstrata::bandwidth {
inline namespace MEMSTRATA_FORM {

// Walker w takes positions w, w + walkers, ... modulo the set. The wrap is known only at run time,
// so the compiler cannot tell that a lap repeats the one before.
template <Op op, Plan::Access access>
struct GpuKernel {
  using Step = Pack<Word>;
  static constexpr bool in_scratch = access == Plan::Access::scratch;
  static constexpr bool bypassing = access == Plan::Access::bypassing;
  static constexpr bool past_l1 = bypassing || access == Plan::Access::sliced;

  const Step* input;
  Word* output;
  Word positions;
  Word stride;  // This is the number of walkers modulo `positions`.
  Word steps;   // Each walker takes this many, and the first `longer` take one more.
  Word longer;
  Word seed;
  int loads;

  KOKKOS_FORCEINLINE_FUNCTION Step written(Word position) const {
    Step step;
    MEMSTRATA_UNROLL
    for (int l = 0; l < Step::size; ++l) {
      step.lane[l] = (position * Step::size + l + seed) * write_factor;
    }
    return step;
  }

  // Takes one turn of `depth` steps, of which the first `issued` touch memory. All loads are in
  // flight before the first is used.
  KOKKOS_FORCEINLINE_FUNCTION void turn(const Step* from, Step* to, Word& position, Word& sum,
                                        int issued) const {
    Step values[depth] = {};
    Word at[depth];
    MEMSTRATA_UNROLL
    for (int s = 0; s < depth; ++s) {
      at[s] = position;
      if (op != Op::write && s < issued) {
        values[s] = in_scratch ? from[position] : load_global<past_l1>(from + position);
      }
      // The subtraction is unsigned, so the smaller value is the one within the working set.
      const Word next = position + stride;
      position = next - positions < next ? next - positions : next;
    }
    MEMSTRATA_UNROLL
    for (int s = 0; s < depth; ++s) {
      if constexpr (op == Op::read) {
        MEMSTRATA_UNROLL
        for (int l = 0; l < Step::size; ++l) sum += values[s].lane[l];
      } else if (s < issued) {
        to[at[s]] = op == Op::copy ? values[s] : written(at[s]);
      }
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const {
    const auto rank = static_cast<Word>(team.team_rank());
    const auto size = static_cast<Word>(team.team_size());
    const Word thread = static_cast<Word>(team.league_rank()) * size + rank;
    const Step* from = input;
    Step* to = reinterpret_cast<Step*>(output);
    if constexpr (in_scratch) {
      Step* scratch = team_scratch<Step>(team, (op == Op::copy ? 2 : 1) * positions);
      from = scratch;
      to = scratch + (op == Op::copy ? positions : 0);
      for (Word p = rank; p < positions; p += size) {
        if (op != Op::write) scratch[p] = input[p];
        if (op != Op::read) to[p] = {{poison_word}};
      }
      team.team_barrier();
    }

    const Word walker = bypassing ? thread : rank;
    const Word count = steps + (walker < longer ? 1 : 0);
    const int issued = op == Op::read ? loads : depth;
    Word position = walker % positions;
    Word sum = 0;
    // With a constant number of loads the loop needs no predicates, which would cost L1 a fifth of
    // its rate.
    const auto turns = [&](int constant) {
      MEMSTRATA_NO_UNROLL
      for (Word left = count / depth; left > 0; --left) turn(from, to, position, sum, constant);
    };
    issued == depth ? turns(depth) : turns(depth / 2);
    const auto rest = static_cast<int>(count % depth);
    turn(from, to, position, sum, rest < issued ? rest : issued);

    if constexpr (op == Op::read) {
      output[thread] = sum;
    } else if constexpr (in_scratch) {
      team.team_barrier();
      Step* copy = reinterpret_cast<Step*>(output) + Index{team.league_rank()} * positions;
      for (Word p = rank; p < positions; p += size) copy[p] = to[p];
    }
  }
};

// Returns a kernel that walks `length` positions from `first` on.
template <class Kernel>
Kernel make_walk(const Plan& plan, const Buffers& buffers, Index first, Index length) {
  const auto narrow = [](Index value) { return static_cast<Word>(value); };
  const Index total = plan.laps * length;
  return {reinterpret_cast<const typename Kernel::Step*>(buffers.input) + first,
          buffers.output,
          narrow(length),
          narrow(plan.walkers() % length),
          narrow(total / plan.walkers()),
          narrow(total % plan.walkers()),
          static_cast<Word>(plan.seed),
          plan.loads};
}

// Gives each team a slice of the working set. The first `larger` slices have one row more than the
// others. This is a template so that nvcc does not compile it in the form for CPUs too.
template <Op op>
struct SlicedKernel {
  using Walk = GpuKernel<op, Plan::Access::sliced>;
  Walk large, small;
  Word slices;
  Word larger;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const {
    const Word slice = static_cast<Word>(team.league_rank()) % slices;
    Walk walk = slice < larger ? large : small;
    walk.input += (slice < larger ? slice : slice - larger) * walk.positions;
    walk(team);
  }
};

template <Op op>
void sliced_pass(const Plan& plan, const Buffers& buffers) {
  using Walk = typename SlicedKernel<op>::Walk;
  const Index rows = plan.positions / plan.row_positions;
  const Index larger = rows % plan.slices;
  const Index small = rows / plan.slices * plan.row_positions;
  const Index large = small + plan.row_positions;
  Kokkos::parallel_for("Bandwidth", Teams(plan.teams, plan.team_size),
                       SlicedKernel<op>{make_walk<Walk>(plan, buffers, 0, large),
                                        make_walk<Walk>(plan, buffers, larger * large, small),
                                        static_cast<Word>(plan.slices), static_cast<Word>(larger)});
}

template <Op op, Plan::Access access>
void gpu_pass(const Plan& plan, const Buffers& buffers) {
  using Kernel = GpuKernel<op, access>;
  Teams policy(plan.teams, plan.team_size);
  if (Kernel::in_scratch) {
    const Index steps = (op == Op::copy ? 2 : 1) * plan.positions;
    policy.set_scratch_size(0, Kokkos::PerTeam(team_scratch_bytes<typename Kernel::Step>(steps)));
  }
  Kokkos::parallel_for("Bandwidth", policy, make_walk<Kernel>(plan, buffers, 0, plan.positions));
}

}  // namespace MEMSTRATA_FORM
}  // namespace memstrata::bandwidth
