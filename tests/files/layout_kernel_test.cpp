#include <gtest/gtest.h>

#include "kernels/gather/layout/gather.hpp"
#include "kernels/scatter/case.hpp"
#include "tests/files/meshes.hpp"
#include "tests/kernels/harness.hpp"

namespace memstrata::scatter {
namespace {

using gather::Matrix;
using gather::Slices;

constexpr std::array layouts = {Layout::csr, Layout::sell, Layout::tiles};

std::vector<Method> methods_for(Layout layout) {
  if (layout == Layout::tiles) return {Method::atomic, Method::transposed};
  return {Method::atomic, Method::scatter_view, Method::coloured, Method::transposed};
}

// With more columns than a tile has places, and with columns so long that their transpose is cut.
std::vector<Matrix> matrices() {
  return {testing::uneven(9000), testing::with_rows(gather::Numbers(300, 5), 3),
          testing::with_rows({1}, 1)};
}

void expect_pass_and_poison(const std::unique_ptr<Workload>& workload) {
  EXPECT_TRUE(testing::passes(workload));
  workload->run();
  fence();
  EXPECT_FALSE(workload->verify()) << "after a second pass";
  workload->reset();
  EXPECT_TRUE(workload->verify()) << "with an idle kernel";
}

TEST(Layouts, GatherPassesInEach) {
  const Machine machine = testing::this_machine();
  for (const Matrix& matrix : matrices()) {
    for (const Layout layout : layouts) {
      for (const int components : {1, 2, 3, 5, 8}) {
        SCOPED_TRACE(::testing::Message() << matrix.rows() << " rows, layout "
                                          << static_cast<int>(layout) << ", " << components);
        const int S = components == 3 ? 1 : 2;
        const Slices slices = slice(matrix, slicing_for(layout, machine, 8 * S, true));
        for (const bool paired : {false, true}) {
          expect_pass_and_poison(create_sliced({&matrix, 1 + components % 2, {.S = S}}, slices,
                                               {components, paired == (components > 2)}, paired,
                                               1));
        }
      }
    }
  }
}

TEST(Layouts, ScatterPassesInEachByEveryMethod) {
  const Machine machine = testing::this_machine();
  for (const Matrix& matrix : matrices()) {
    for (const Layout layout : layouts) {
      for (const Fields fields : {Fields{1}, Fields{2, true}, Fields{5}}) {
        const Case one{&matrix,       {.S = fields.interleaved ? 1 : 2},
                       matrix.totals, fields.components == 5 ? 1 : 3,
                       fields,        layout};
        for (const Method method : methods_for(layout)) {
          SCOPED_TRACE(::testing::Message()
                       << matrix.rows() << " rows, layout " << static_cast<int>(layout) << ", "
                       << fields.components << ", method " << static_cast<int>(method));
          expect_pass_and_poison(create_fastest(one, {method}, machine));
        }
      }
    }
  }
}

TEST(Layouts, TunedScatterPassesOnAWindowAndSaysWhatItChose) {
  const gather::Shape shape{.N = 1501, .K = 7, .D = 40};
  const Case one{.shape = shape, .one = window_totals(shape), .layout = Layout::tiles};
  const auto workload = create_fastest(one, methods_for(one.layout), testing::this_machine());
  EXPECT_TRUE(workload->verify());
  expect_pass_and_poison(workload);
  const double mask = workload->counters({}).at("tuned_method_mask");
  EXPECT_TRUE(mask == 1 || mask == 8) << mask;
}

TEST(Layouts, AWrongIndexOrARowThatIsLeftOutFails) {
  const Machine machine = testing::this_machine();
  const Matrix matrix = testing::grid(20);
  const std::vector<void (*)(Slices&)> faults = {
      [](Slices& slices) { slices.places.empty() ? ++slices.indices[0] : ++slices.places[0]; },
      [](Slices& slices) {
        if (slices.targets.empty()) {
          --slices.starts.back();
        } else {
          slices.targets[3] = gather::no_row;
        }
      }};
  for (const Layout layout : layouts) {
    for (const auto spoil : faults) {
      Slices slices = slice(matrix, slicing_for(layout, machine, 16, true));
      spoil(slices);
      EXPECT_FALSE(testing::passes(create_sliced({&matrix}, slices, {}, false, 1)));
      for (const Method method : methods_for(layout)) {
        const Case one{.matrix = &matrix, .one = matrix.totals, .layout = layout};
        slices = prepare(one, matrix, method, machine);
        spoil(slices);
        EXPECT_FALSE(testing::passes(create_method(one, slices, method)));
      }
    }
  }
}

}  // namespace
}  // namespace memstrata::scatter
