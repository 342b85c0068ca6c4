#include <algorithm>

#include "core/base/sizes.hpp"
#include "core/kokkos/pack.hpp"
#include "kernels/stream/cpu_kernel.hpp"
#include "kernels/stream/workload.hpp"

namespace memstrata::stream {
inline namespace MEMSTRATA_FORM {
namespace {

// Applies an operation to a whole pack of elements.
template <class T, Op op>
struct Packed {
  static constexpr int inputs = inputs_of<op>;
  static constexpr int width = Pack<T>::size;

  KOKKOS_FORCEINLINE_FUNCTION Pack<T> pack_at(Index first) const {
    Pack<T> x{};
    Pack<T> y{};
    if constexpr (inputs > 0) x = load_pack(element.a, first);
    if constexpr (inputs > 1) y = load_pack(element.b, first);
    MEMSTRATA_UNROLL
    for (int l = 0; l < width; ++l) x.lane[l] = element.apply(x.lane[l], y.lane[l], first + l);
    return x;
  }

  Element<T, op> element;
};

// A GPU's thread takes one pack.
template <class T, Op op>
struct Map : Packed<T, op> {
  static constexpr Index block = Pack<T>::size;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index number) const {
    const Element<T, op> element = this->element;
    const Index first = number * block;
    if (first + block > element.count) {
      for (Index i = first; i < element.count; ++i) element.c[i] = element.at(i);
      return;
    }
    store_pack(element.c, first, this->pack_at(first));
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const {
    (*this)(Index{team.league_rank()} * team.team_size() + team.team_rank());
  }
};

template <class T, Op op>
void map_pass(const Arrays<T>& arrays, int team_size) {
  using Functor = Map<T, op>;
  const Functor functor{{Element<T, op>(arrays)}};
  const Index blocks = divide_up(arrays.stream.count, Functor::block);
  if (team_size > 0) {
    const auto teams = static_cast<int>(divide_up(blocks, team_size));
    return Kokkos::parallel_for("Stream::tuned", Teams(teams, team_size), functor);
  }
  Kokkos::parallel_for("Stream::tuned", Range(0, blocks), functor);
}

// A thread adds up `depth` packs, all in flight together, in T; only their total goes into double.
template <class T, Op op>
struct Sum : Packed<T, op> {
  using value_type = double;
  static constexpr int width = Pack<T>::size;
  static constexpr int depth = 4;
  static constexpr int roundings = depth + width;

  KOKKOS_FORCEINLINE_FUNCTION double add_packs(Index first, Index stride) const {
    if (first + (depth - 1) * stride + width > this->element.count) return add_rest(first, stride);
    Pack<T> sums = this->pack_at(first);
    MEMSTRATA_UNROLL
    for (int d = 1; d < depth; ++d) {
      const Pack<T> terms = this->pack_at(first + d * stride);
      MEMSTRATA_UNROLL
      for (int l = 0; l < width; ++l) sums.lane[l] += terms.lane[l];
    }
    T total = sums.lane[0];
    MEMSTRATA_UNROLL
    for (int l = 1; l < width; ++l) total += sums.lane[l];
    return total;
  }

  KOKKOS_INLINE_FUNCTION double add_rest(Index first, Index stride) const {
    double sum = 0;
    MEMSTRATA_NO_UNROLL
    for (int n = 0; n < depth * width; ++n) {
      const Index i = first + n / width * stride + n % width;
      if (i >= this->element.count) break;
      sum += this->element.at(i);
    }
    return sum;
  }

  // A row of threads shares `depth` rows of adjacent packs.
  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index block, double& sum) const {
    constexpr Index row = sum_team;
    sum += add_packs((block / row * depth * row + block % row) * width, row * width);
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team, double& sum) const {
    constexpr Index stride = Index{sum_team} * width;
    const Index step = team.league_size() * depth * stride;
    Index first = team.league_rank() * depth * stride + team.team_rank() * width;
    for (; first < this->element.count; first += step) sum += add_packs(first, stride);
  }
};

template <class T, Op op>
void sum_pass(const Arrays<T>& arrays, int most_teams) {
  using Functor = Sum<T, op>;
  const Functor functor{{Element<T, op>(arrays)}};
  const Index blocks =
      round_up(divide_up(arrays.stream.count, Functor::depth * Functor::width), sum_team);
  if (most_teams > 0) {
    const auto teams = static_cast<int>(std::min<Index>(blocks / sum_team, most_teams));
    return Kokkos::parallel_reduce("Stream::tuned", Teams(teams, sum_team), functor, arrays.sum);
  }
  Kokkos::parallel_reduce("Stream::tuned", Range(0, blocks), functor, arrays.sum);
}

}  // namespace

std::unique_ptr<Workload> create_tuned(const Parameters& stream, const Machine& machine) {
  const LaunchPlan plan = make_plan(stream, machine);
  return make_for_operation(stream, [=]<class T, Op op>(T /*scalar*/,
                                                        std::integral_constant<Op, op>) {
    if constexpr (!on_gpu) {
      return cpu_kernel<T, op>(plan);
    } else if constexpr (is_sum<op>) {
      return Kernel<T>{[plan](const Arrays<T>& arrays) { sum_pass<T, op>(arrays, plan.sum_teams); },
                       Sum<T, op>::roundings, Sum<T, op>::depth * Sum<T, op>::width};
    } else {
      return Kernel<T>{
          [plan](const Arrays<T>& arrays) { map_pass<T, op>(arrays, plan.team_size); }};
    }
  });
}

}  // namespace MEMSTRATA_FORM
}  // namespace memstrata::stream
