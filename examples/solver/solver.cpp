// Solves one system with conjugate gradients three times: as the mesh is numbered, after
// renumbering, and after renumbering with memstrata's layout. It prints what each step gains.

#include <Kokkos_Timer.hpp>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memstrata/sparse.hpp>
#include <memstrata/sparse_files.hpp>
#include <string>

#include "plain_solver.hpp"
#include "problem.hpp"

namespace sparse = memstrata::sparse;

namespace {

constexpr const char* usage =
    "usage: solver [matrix=FILE | side=2..400] [order=FILE|rcm|hilbert] [layout=tiles|blocks]";

using Options = std::map<std::string, std::string>;

Options parse_options(int count, char** arguments) {
  Options options{{"matrix", ""}, {"side", "100"}, {"order", ""}, {"layout", "automatic"}};
  for (int a = 1; a < count; ++a) {
    const std::string argument = arguments[a];
    const std::size_t equals = argument.find('=');
    const auto option = options.find(argument.substr(0, equals));
    if (option == options.end() || equals == std::string::npos) throw std::invalid_argument(usage);
    option->second = argument.substr(equals + 1);
  }
  return options;
}

MatrixFile chosen_mesh(const Options& options) {
  if (!options.at("matrix").empty()) return sparse::read_matrix_file(options.at("matrix"));
  char* end = nullptr;
  const long side = std::strtol(options.at("side").c_str(), &end, 10);
  if (*end != '\0' || side < 2 || side > 400) throw std::invalid_argument(usage);
  return cube_mesh(static_cast<int>(side));
}

sparse::Format chosen_format(const std::string& layout) {
  if (layout == "tiles") return sparse::Format::tiles;
  if (layout == "blocks") return sparse::Format::blocks;
  if (layout != "automatic") throw std::invalid_argument(usage);
  return sparse::Format::automatic;
}

// `order` is rcm, hilbert, or a file that bench --advise-out wrote.
sparse::Permutation chosen_order(const std::string& order, const MatrixFile& mesh,
                                 const sparse::CsrPattern& pattern) {
  if (order == "rcm") return sparse::rcm_permutation(pattern);
  if (order != "hilbert")
    return sparse::Permutation(to_device(sparse::read_order_file(order, mesh.rows)));
  if (mesh.dimensions == 0) throw std::invalid_argument("order=hilbert needs a file with points");
  const Kokkos::View<const double**, Kokkos::LayoutLeft, Kokkos::HostSpace> points(
      mesh.coordinates.data(), mesh.rows, mesh.dimensions);
  return sparse::hilbert_permutation(pattern, points);
}

double seconds_since(const Kokkos::Timer& start) {
  Kokkos::fence();
  return start.seconds();
}

struct Result {
  Vector x;  // It is in the mesh's own numbering.
  int iterations = 0;
  double multiply_seconds = 0;
  double solve_seconds = 0;
};

// Times the multiplication and the solve. The matrix is numbered by `order`, unless that is empty.
template <class Matrix>
Result solve(const Matrix& a, const Vector& b, const sparse::Permutation& order) {
  Result result{Vector("solver::x", b.size())};
  const Vector new_b("solver::new_b", b.size());
  const Vector new_x("solver::new_x", b.size());

  constexpr int multiplications = 20;
  a.multiply(b, new_x);  // The first call also loads the kernel.
  Kokkos::fence();
  Kokkos::Timer start;
  for (int m = 0; m < multiplications; ++m) a.multiply(b, new_x);
  result.multiply_seconds = seconds_since(start) / multiplications;

  start.reset();
  if (order.size() == 0) {
    result.iterations = conjugate_gradients(a, b, result.x);
  } else {
    // The vectors change their numbering once before the solve, and once after it.
    order.to_new(b, new_b);
    result.iterations = conjugate_gradients(a, new_b, new_x);
    order.to_old(new_x, result.x);
  }
  result.solve_seconds = seconds_since(start);
  return result;
}

void print_row(const std::string& name, const Result& result, const Result& before, double set_up) {
  std::printf("%-34s %10.1f %6.2f %10.1f %6.2f %11d %10.1f\n", name.c_str(),
              1e6 * result.multiply_seconds, before.multiply_seconds / result.multiply_seconds,
              1e3 * result.solve_seconds, before.solve_seconds / result.solve_seconds,
              result.iterations, 1e3 * set_up);
}

double relative_difference(const Vector& x, const Vector& reference) {
  const Vector difference("solver::difference", x.size());
  Kokkos::deep_copy(difference, x);
  axpby(-1, reference, 1, difference);
  return std::sqrt(dot(difference, difference) / dot(reference, reference));
}

// Returns whether the three solutions agree.
bool compare(const Options& options) {
  const sparse::Format format = chosen_format(options.at("layout"));
  const MatrixFile mesh = chosen_mesh(options);
  const HostCsr host_matrix = heat_matrix(mesh);
  const PlainCsr plain(host_matrix);
  const Vector b = to_device(heat_sources(mesh.rows));
  std::string order_name = options.at("order");
  if (order_name.empty()) order_name = mesh.dimensions > 0 ? "hilbert" : "rcm";

  // These two steps are all that the library needs: find an order, and build the matrix in it.
  Kokkos::Timer start;
  const sparse::CsrPattern pattern(plain.rows, plain.offsets, plain.columns);
  const sparse::Permutation order = chosen_order(order_name, mesh, pattern);
  const double order_seconds = seconds_since(start);
  start.reset();
  const sparse::DeviceMatrix<double> tuned(pattern, plain.values, {order, format});
  const double layout_seconds = seconds_since(start);

  // This matrix shows what the order alone brings, with the multiplication that you have today.
  start.reset();
  const auto old_of_new =
      Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), order.old_of_new());
  const auto new_of_old =
      Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), order.new_of_old());
  const PlainCsr ordered(renumbered(host_matrix, old_of_new.data(), new_of_old.data()));
  const double renumber_seconds = seconds_since(start);

  std::printf("%d rows and %zu entries on %s; order=%s layout=%s\n\n", mesh.rows,
              host_matrix.values.size(), Space::name(), order_name.c_str(),
              tuned.info().format == sparse::Format::blocks ? "blocks" : "tiles");
  std::printf("%-34s %10s %6s %10s %6s %11s %10s\n", "", "SpMV, us", "gain", "solve, ms", "gain",
              "iterations", "set-up, ms");
  const std::string baseline = PlainCsr::name;
  const Result before = solve(plain, b, {});
  print_row("given order, " + baseline, before, before, 0);
  const Result between = solve(ordered, b, order);
  print_row("new order, " + baseline, between, before, order_seconds + renumber_seconds);
  const Result after = solve(tuned, b, order);
  print_row("new order, memstrata::sparse", after, before, order_seconds + layout_seconds);

  std::printf("\nThe order takes %.1f ms, and the layout %.1f ms.", 1e3 * order_seconds,
              1e3 * layout_seconds);
  if (const double saved = before.solve_seconds - after.solve_seconds; saved > 0) {
    std::printf(" They break even after %.1f solves.", (order_seconds + layout_seconds) / saved);
  }
  const double difference =
      relative_difference(between.x, before.x) + relative_difference(after.x, before.x);
  const bool agree = difference < 1e-6;
  std::printf("\nThe solutions %s: their relative difference is %.1e.\n",
              agree ? "agree" : "DO NOT agree", difference);
  return agree;
}

}  // namespace

int main(int count, char** arguments) {
  const Kokkos::ScopeGuard kokkos(count, arguments);
  try {
    return compare(parse_options(count, arguments)) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "solver: %s\n", error.what());
    return 2;
  }
}
