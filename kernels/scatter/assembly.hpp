#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "kernels/common/indexed/row_plan.hpp"
#include "kernels/common/indexed/work.hpp"

namespace memstrata::scatter {

using sparse::Layout;

enum class Method { atomic, scatter_view, coloured, transposed };

// The input of one case. A pass sets the outputs to zero, and then row i adds its value to the
// output of each of its columns.
struct Assembly {
  const sparse::Matrix* matrix = nullptr;  // Without one, the indices are the shape's window.
  indexed::Shape shape;
  sparse::Totals totals;  // These are the totals of one copy.
  std::int64_t copies = 1;
  indexed::Fields fields;
  Layout layout = Layout::csr;
  std::uint64_t seed = 1;
  std::int64_t l2_bytes = 0;            // A CPU's threads have this much L2 in all.
  std::optional<double> order_seconds;  // It is empty unless the matrix was reordered.

  // Returns the device memory of the values, the output and the check.
  std::int64_t field_bytes(Method method, const Machine& machine) const;
};

// Returns how many private copies of the output the method adds into. Only a ScatterView on the
// threads of a CPU has any.
int private_outputs(Method method, const Machine& machine);

// Tells whether the method runs the kernel of indexed/row_kernel.hpp. Its slices then are the
// transpose in plain CSR, in which no row is cut.
bool sums_csr_rows(const Assembly& assembly, Method method, const Device& device);

// Returns what that kernel's plans depend on.
indexed::RowProfile profile_of(const Assembly& assembly, const sparse::HostSlicedEll& slices);

// Builds the indices of one copy as the method needs them. Throws Unavailable.
sparse::HostSlicedEll prepare(const Assembly& assembly, const sparse::Sparsity& rows, Method method,
                              const Machine& machine);

Work work_of(const Assembly& assembly, const sparse::HostSlicedEll& slices, Method method);

// Writes out the indices of the assembly's window.
sparse::Sparsity window_rows(const Assembly& assembly);

std::unique_ptr<Workload> create_method(const Assembly& assembly,
                                        const sparse::HostSlicedEll& slices, Method method,
                                        const Machine& machine, const Counters& counters = {});

// Tries those of the methods that can run, and keeps the fastest.
std::unique_ptr<Workload> create_fastest(const Assembly& assembly,
                                         const std::vector<Method>& methods,
                                         const Machine& machine);

}  // namespace memstrata::scatter
