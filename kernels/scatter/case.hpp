#pragma once

#include <memory>
#include <vector>

#include "core/family/family.hpp"
#include "kernels/gather/layout/fields.hpp"
#include "kernels/gather/layout/slices.hpp"

// Row i adds its value to the output of each of its columns, which a pass first sets to zero.
namespace memstrata::scatter {

using gather::Fields;
using gather::Layout;

enum class Method { atomic, scatter_view, coloured, transposed };

struct Case {
  const gather::Matrix* matrix = nullptr;  // or else the shape's window
  gather::Shape shape;
  gather::Totals one;  // copy
  std::int64_t copies = 1;
  Fields fields;
  Layout layout = Layout::csr;
  std::uint64_t seed = 1;

  // Of the values, the output and the check.
  std::int64_t field_bytes(Method method, const Machine& machine) const;
};

// The indices of one copy as a method needs them. Throws Unavailable.
gather::Slices prepare(const Case& one, const gather::Sparsity& rows, Method method,
                       const Machine& machine);

Work work_of(const Case& one, const gather::Slices& slices, Method method);

// The case's window, written out.
gather::Sparsity window_rows(const Case& one);

std::unique_ptr<Workload> create_method(const Case& one, const gather::Slices& slices,
                                        Method method, const Counters& counters = {});

// With the fastest of the methods that can run.
std::unique_ptr<Workload> create_fastest(const Case& one, const std::vector<Method>& methods,
                                         const Machine& machine);

}  // namespace memstrata::scatter
