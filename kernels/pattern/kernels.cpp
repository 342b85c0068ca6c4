#include "core/base/sizes.hpp"
#include "core/kokkos/gpu_instructions.hpp"
#include "core/kokkos/kokkos.hpp"
#include "kernels/pattern/cpu_kernel.hpp"
#include "kernels/pattern/pass.hpp"

namespace memstrata::pattern {
namespace {

template <class T>
KOKKOS_FORCEINLINE_FUNCTION T* advance(T* word, Index bytes) {
  using Byte = std::conditional_t<std::is_const_v<T>, const char, char>;
  return reinterpret_cast<T*>(reinterpret_cast<Byte*>(word) + bytes);
}

// A thread is one worker. Neighbouring threads take neighbouring slots.
template <Kind kind, bool Atomic = false>
struct TeamKernel : Pass {
  template <int Batch>
  KOKKOS_FORCEINLINE_FUNCTION void move(const Word*& in, Word*& out, Word& own) const {
    Word words[Batch];
    MEMSTRATA_UNROLL
    for (int b = 0; b < Batch; ++b) {
      words[b] = kind == Kind::scatter ? own : *in;
      in = advance(in, loads.step_bytes);
    }
    MEMSTRATA_UNROLL
    for (int b = 0; b < Batch; ++b) {
      if constexpr (kind == Kind::gather) {
        // The last word is added first, so that all loads are in flight by then.
        own = add_in_order(own, words[Batch - 1 - b]);
      } else {
        store<Atomic>(*out, words[b]);
        out = advance(out, stores.step_bytes);
      }
    }
  }

  // Returns a gather's weighted sum. `rank` is the worker's place in its team.
  template <bool Folds = false>
  KOKKOS_FORCEINLINE_FUNCTION Word work(int team, int rank) const {
    // Most patterns give this many slots, and a constant spares a long division.
    const Index worker = Index{team} * layout.team_size + rank;
    const Index group = layout.slots == gather_team ? worker / gather_team : worker / layout.slots;
    if (group >= layout.groups) return 0;
    const Index slot = worker - group * layout.slots;
    const Index repetition = slot < length ? 0 : slot / length;
    const Index j = slot - repetition * length;
    const Index round = group * layout.run;
    const Index rounds = whole_rounds + (slot < last_slots ? 1 : 0) - round;
    auto left = static_cast<int>(rounds < layout.run ? rounds : layout.run);

    const Word* in = source;
    Word* out = target;
    Word own = 0;
    if constexpr (kind == Kind::scatter) {
      own = source[slot < dense_words ? slot : slot % dense_words];
    } else {
      in += loads.word(repetition, j) + round * loads.step;
    }
    if constexpr (kind != Kind::gather) out += stores.word(repetition, j) + round * stores.step;
    MEMSTRATA_NO_UNROLL
    for (; left >= gpu_batch; left -= gpu_batch) move<gpu_batch>(in, out, own);
    static_assert(gpu_batch == 8);
    if ((left & 4) != 0) move<4>(in, out, own);
    if ((left & 2) != 0) move<2>(in, out, own);
    if ((left & 1) != 0) move<1>(in, out, own);
    if constexpr (kind == Kind::gather && !Folds) target[worker] = own;
    return own * static_cast<std::uint32_t>(2 * j + 1);
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const {
    work(team.league_rank(), team.team_rank());
  }
};

// This is TeamKernel's gather, with a vector lane as the worker.
struct FoldingKernel : TeamKernel<Kind::gather> {
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const {
    Word sum = 0;
    Kokkos::parallel_reduce(
        Kokkos::ThreadVectorRange(team, layout.warp),
        [&](int lane, Word& own) {
          own += work<true>(team.league_rank(), team.team_rank() * layout.warp + lane);
        },
        sum);
    Kokkos::single(Kokkos::PerThread(team), [&] {
      target[Index{team.league_rank()} * team.team_size() + team.team_rank()] = sum;
    });
  }
};

// A team does the stores of one group, in the pattern's order, to a stage in its scratch. It marks
// the words of a round that it has stored to, and then writes only those back, side by side.
template <Kind kind>
struct StagingKernel : Pass {
  Index words;  // This is the stores' delta times the count.

  // The marks follow the stage.
  KOKKOS_INLINE_FUNCTION Index scratch_words() const {
    return layout.run * stores.step + stores.step / word_bytes + 1;
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const {
    const unsigned rank = team.team_rank();
    const unsigned threads = team.team_size();
    const auto step = static_cast<unsigned>(stores.step);
    const auto staged = static_cast<unsigned>(layout.run) * step;
    Word* const stage = team_scratch<Word>(team, scratch_words());
    auto* const marks = reinterpret_cast<unsigned char*>(stage + staged);
    const Index round = team.league_rank() * layout.run;
    const Index left = words - round * stores.step;
    const unsigned end = left < staged ? static_cast<unsigned>(left) : staged;

    for (unsigned word = rank; word < step; word += threads) marks[word] = 0;
    team.team_barrier();
    for (unsigned slot = rank; slot < layout.slots; slot += threads) {
      const unsigned repetition = slot / static_cast<unsigned>(length);
      const Index j = slot - repetition * length;
      const auto first = static_cast<unsigned>(stores.word(repetition, j));
      marks[first] = 1;
      const Word* const in =
          source + (kind == Kind::scatter ? slot % static_cast<unsigned>(dense_words)
                                          : loads.word(repetition, j) + round * loads.step);
      const Word own = kind == Kind::scatter ? *in : 0;
      for (unsigned word = first, r = 0; word < end; word += step, ++r)
        stage[word] = kind == Kind::scatter ? own : in[r * loads.step];
    }
    team.team_barrier();
    Word* const out = target + round * stores.step;
    for (unsigned word = rank; word < end; word += threads) {
      if (marks[word % step] != 0) out[word] = stage[word];
    }
  }
};

// The fewest registers cost each thread a store to its stack, which only a long run makes up for.
void launch_folding(const std::string& label, int teams, const Pass& pass) {
  using RoomyTeams = BoundedTeams<gather_team>;
  const int warp = pass.layout.warp;
  const int warps = pass.layout.team_size / warp;
  const FoldingKernel kernel{{pass}};
  if (pass.layout.run < 64)
    return Kokkos::parallel_for(label, RoomyTeams(teams, warps, warp), kernel);
  Kokkos::parallel_for(label, FullOccupancyTeams<gather_team>(teams, warps, warp), kernel);
}

Pass pass_of(const Arrays& arrays) {
  const Config& config = arrays.config;
  const Index repetitions = arrays.layout.repetitions;
  const auto side = [repetitions](const std::optional<Access>& access, const Patterns& patterns) {
    const Index delta = access ? access->delta : 0;
    return Side{patterns.outer.data(), patterns.inner.data(), delta, delta * repetitions,
                word_bytes * delta * repetitions};
  };
  return {arrays.source.data(),
          arrays.target.data(),
          side(config.loads, arrays.load_patterns),
          side(config.stores, arrays.store_patterns),
          config.length,
          config.dense_words(),
          config.count / repetitions,
          config.count % repetitions * config.length,
          arrays.layout};
}

template <Kind kind, bool Atomic = false>
void launch(const std::string& label, const Arrays& arrays) {
  const Layout& layout = arrays.layout;
  if (layout.team_size > 0) {
    const Pass pass = pass_of(arrays);
    if constexpr (on_gpu && kind != Kind::gather && !Atomic) {
      if (layout.stages_stores) {
        const StagingKernel<kind> kernel{pass, pass.stores.delta * arrays.config.count};
        FullOccupancyTeams<max_gpu_team> policy(static_cast<int>(layout.groups), layout.team_size);
        policy.set_scratch_size(
            0, Kokkos::PerTeam(static_cast<int>(team_scratch_bytes<Word>(kernel.scratch_words()))));
        return Kokkos::parallel_for(label, policy, kernel);
      }
    }
    const auto teams = static_cast<int>(divide_up(layout.workers(), layout.team_size));
    if (layout.folds) return launch_folding(label, teams, pass);
    using Policy = std::conditional_t<kind == Kind::gather, FullOccupancyTeams<gather_team>, Teams>;
    Policy policy(teams, layout.team_size);
    policy.set_scratch_size(0, Kokkos::PerTeam(static_cast<int>(layout.unused_scratch)));
    Kokkos::parallel_for(label, policy, TeamKernel<kind, Atomic>{pass});
  } else if constexpr (!on_gpu) {
    // Each line of a functor passes from core to core in every launch, so this one is a pointer.
    const auto task = [&arrays](Index number) {
      CoreKernel<kind, Atomic>{pass_of(arrays), *arrays.tiling}(number);
    };
    const Index tasks = layout.groups * layout.tiles(arrays.config.length);
    if (!layout.single_core) return share_out(label, tasks, layout.steals ? 1 : 0, task);
    for (Index number = 0; number < tasks; ++number) task(number);
  }
}

}  // namespace

void run_pass(const Arrays& arrays) {
  const Config& config = arrays.config;
  if (!config.stores) return launch<Kind::gather>("Pattern::gather", arrays);
  if (config.atomic_writes) {
    if (!config.loads) return launch<Kind::scatter, true>("Pattern::atomic_scatter", arrays);
    return launch<Kind::both, true>("Pattern::atomic_gs", arrays);
  }
  if (!config.loads) return launch<Kind::scatter>("Pattern::scatter", arrays);
  launch<Kind::both>("Pattern::gs", arrays);
}

}  // namespace memstrata::pattern
