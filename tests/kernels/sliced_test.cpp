#include <gtest/gtest.h>

#include "kernels/gather/workloads.hpp"
#include "kernels/scatter/assembly.hpp"
#include "tests/kernels/harness.hpp"
#include "tests/support/meshes.hpp"

namespace memstrata::scatter {
namespace {

using gather::create_sliced;
using indexed::Fields;
using sparse::HostSlicedEll;
using sparse::Matrix;

constexpr std::array layouts = {Layout::csr, Layout::sell, Layout::tiles};

std::vector<Method> methods_for(Layout layout) {
  if (layout == Layout::tiles) return {Method::atomic, Method::transposed};
  return {Method::atomic, Method::scatter_view, Method::coloured, Method::transposed};
}

// One has more columns than a tile can stage, and one has columns so long that its transpose's rows
// are cut.
std::vector<Matrix> matrices() {
  return {testing::uneven(9000), testing::with_rows(sparse::IndexVector(300, 5), 3),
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
        const HostSlicedEll slices = slice(matrix, slicing_for(layout, machine, 8 * S, true));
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
        const Assembly assembly{&matrix,       {.S = fields.interleaved ? 1 : 2},
                                matrix.totals, fields.components == 5 ? 1 : 3,
                                fields,        layout};
        for (const Method method : methods_for(layout)) {
          SCOPED_TRACE(::testing::Message()
                       << matrix.rows() << " rows, layout " << static_cast<int>(layout) << ", "
                       << fields.components << ", method " << static_cast<int>(method));
          expect_pass_and_poison(create_fastest(assembly, {method}, machine));
        }
      }
    }
  }
}

TEST(Layouts, TunedScatterPassesOnAWindowAndSaysWhatItChose) {
  const indexed::Shape shape{.N = 1501, .K = 7, .D = 40};
  const Assembly assembly{.shape = shape, .totals = window_totals(shape), .layout = Layout::tiles};
  const auto workload =
      create_fastest(assembly, methods_for(assembly.layout), testing::this_machine());
  EXPECT_TRUE(workload->verify());
  expect_pass_and_poison(workload);
  const double mask = workload->counters({}).at("tuned_method_mask");
  EXPECT_TRUE(mask == 1 || mask == 8) << mask;
}

TEST(Layouts, AWideWindowPassesWhileItsFrontIsPrefetched) {
  const indexed::Shape shape{.N = 4003, .K = 2, .D = 1100};
  for (const bool interleaved : {false, true}) {
    const Assembly assembly{.shape = shape,
                            .totals = window_totals(shape),
                            .fields = {3, interleaved},
                            .layout = Layout::sell};
    expect_pass_and_poison(create_fastest(assembly, {Method::transposed}, testing::this_machine()));
  }
}

TEST(Layouts, AWrongIndexOrARowThatIsLeftOutFails) {
  const Machine machine = testing::this_machine();
  const Matrix matrix = testing::grid(20);
  const std::vector<void (*)(HostSlicedEll&)> faults = {
      [](HostSlicedEll& slices) {
        slices.local_indices.empty() ? ++slices.column_indices[0] : ++slices.local_indices[0];
      },
      [](HostSlicedEll& slices) {
        if (slices.row_indices.empty()) {
          --slices.slice_offsets.back();
        } else {
          slices.row_indices[3] = sparse::no_row;
        }
      }};
  for (const Layout layout : layouts) {
    for (const auto spoil : faults) {
      HostSlicedEll slices = slice(matrix, slicing_for(layout, machine, 16, true));
      spoil(slices);
      EXPECT_FALSE(testing::passes(create_sliced({&matrix}, slices, {}, false, 1)));
      for (const Method method : methods_for(layout)) {
        const Assembly assembly{.matrix = &matrix, .totals = matrix.totals, .layout = layout};
        slices = prepare(assembly, matrix, method, machine);
        spoil(slices);
        EXPECT_FALSE(testing::passes(create_method(assembly, slices, method, machine)));
      }
    }
  }
}

}  // namespace
}  // namespace memstrata::scatter
