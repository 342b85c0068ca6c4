// A 7-point stencil on a cube, as a benchmark of its own. docs/libraries.md walks through it.

#include <memstrata/harness.hpp>

using namespace memstrata;

constexpr Axis side{.name = "side", .meaning = "of the cube", .max = 100'000, .defaults = "64,320"};
constexpr Axis inner{.name = "inner",
                     .meaning = "the index that varies fastest; x is contiguous",
                     .words = {"x", "z"}};

template <Kokkos::Iterate order>
using Cube = Kokkos::MDRangePolicy<Exec, Kokkos::Rank<3, order, order>, Kokkos::IndexType<Index>>;

template <Kokkos::Iterate order>
std::unique_ptr<Workload> create_stencil(Index n, Random random) {
  const Index m = n + 2;  // with a border
  const auto in = allocate<double>("Stencil::in", m * m * m);
  const auto out = allocate<double>("Stencil::out", n * n * n);
  fill_random("Stencil::fill", in, random);

  const auto update = KOKKOS_LAMBDA(Index x, Index y, Index z) {
    const Index i = ((z + 1) * m + y + 1) * m + x + 1;
    out((z * n + y) * n + x) =
        in(i - 1) + in(i + 1) + in(i - m) + in(i + m) + in(i - m * m) + in(i + m * m) - 6 * in(i);
  };
  // The reference shares no code with the kernel, and makes the inputs anew.
  const auto is_right = KOKKOS_LAMBDA(Index p) {
    const Index centre = (p % n + 1) + (p / n % n + 1) * m + (p / n / n + 1) * m * m;
    double sum = 0;
    for (Index step = 1; step <= m * m; step *= m) {
      sum += random.real<double>(centre - step) + random.real<double>(centre + step) -
             2 * random.real<double>(centre);
    }
    return within(out(p), sum, 100 * epsilon<double>);
  };

  const auto points = static_cast<double>(out.size());
  return workload_of({
      // Each point is read once and written once, if the caches hold its neighbours.
      .work =
          {.bytes = 16 * points, .flops = 7 * points, .items = points, .dram_bytes = 16 * points},
      .reset = [=] { poison_array("Stencil::poison", out); },
      .run =
          [=] {
            Kokkos::parallel_for("Stencil", Cube<order>({0, 0, 0}, {n, n, n}), update);
          },
      .verify = [=] { return check_each("Stencil::verify", n * n * n, is_right); },
  });
}

Plan plan_stencil(Point& point, const Setup& setup) {
  const Index n = point.number(side);
  const Random random(setup.seed, 0);
  const auto create = point.is(inner["x"]) ? create_stencil<Kokkos::Iterate::Left>
                                           : create_stencil<Kokkos::Iterate::Right>;
  return {.footprint = {.device = 8 * (n * n * n + (n + 2) * (n + 2) * (n + 2))},
          .create = [=] { return create(n, random); }};
}

int main(int argc, char** argv) {
  const Family stencil{.name = "Stencil",
                       .summary = "A 7-point stencil on a cube of doubles.",
                       .axes = {side, inner},
                       .figure = {"items_per_second", "M points/s", 1e-6, Figure::Better::higher},
                       .plan = plan_stencil};
  // The built-in families measure the limits that the stencil is compared with.
  return run_program(argc, argv,
                     {stencil, builtin::stream(), builtin::bandwidth(), builtin::flops()});
}
