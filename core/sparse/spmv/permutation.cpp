#include <memstrata/sparse.hpp>

#include <algorithm>
#include <cmath>

#include "core/kokkos/atomics.hpp"
#include "core/sparse/format/sliced_ell.hpp"
#include "core/sparse/reorder/reorder.hpp"
#include "core/sparse/spmv/csr.hpp"

namespace memstrata::sparse {
namespace {

// After the inverse was written, one of two equal numbers finds that it leads to the other.
struct Repeats {
  const std::int32_t* old_of_new;
  const std::int32_t* new_of_old;

  KOKKOS_FUNCTION bool operator()(Index i) const { return new_of_old[old_of_new[i]] != i; }
};

void write_with_inverse(const IntegerReader& numbers, const Vector<std::int32_t>& old_of_new,
                        const Vector<std::int32_t>& new_of_old) {
  Kokkos::parallel_for(
      "memstrata::sparse::invert", Range(0, std::ssize(old_of_new)), KOKKOS_LAMBDA(Index i) {
        old_of_new(i) = static_cast<std::int32_t>(numbers[i]);
        exchange_atomically(new_of_old(numbers[i]), static_cast<std::int32_t>(i));
      });
}

template <class Scalar>
void renumber(const Vector<std::int32_t>& sources, const Vector<const Scalar>& from,
              const Vector<Scalar>& to) {
  const auto size = static_cast<Index>(sources.size() > 0 ? sources.size() : from.size());
  require_size("the source vector", from.size(), size);
  require_size("the destination vector", to.size(), size);
  require_apart(from, to, "the two vectors");
  Kokkos::parallel_for(
      "memstrata::sparse::renumber", Range(0, size),
      KOKKOS_LAMBDA(Index i) { to(i) = from(sources.size() > 0 ? sources(i) : i); });
}

Permutation permutation_by(Ordering ordering, const CsrPattern& pattern, int unknowns_per_node) {
  const CheckedCsr csr(pattern);
  if (csr.rows != csr.columns) {
    refuse("only a square matrix can be renumbered, and this has " + csr.extents());
  }
  if (csr.rows == 0) return {};
  if (unknowns_per_node < 0 || unknowns_per_node > max_unknowns ||
      csr.rows % std::max(unknowns_per_node, 1) != 0) {
    refuse("unknowns_per_node is " + std::to_string(unknowns_per_node) + ", but must be at most " +
           std::to_string(max_unknowns) + " and divide the " + std::to_string(csr.rows) + " rows");
  }
  const Sparsity host = {csr.columns, download(csr.row_offsets, csr.rows + 1),
                         download(csr.column_indices, csr.entries)};
  ordering.unknowns = detect_unknowns(
      host, unknowns_per_node > 0 ? std::optional(unknowns_per_node) : std::nullopt);
  return Permutation(upload("memstrata::sparse::order", find_orders(host, ordering).old_rows));
}

}  // namespace

Permutation::Permutation(const detail::Integers& old_numbers) {
  const Index count = old_numbers.size;
  require_within_limit("numbers in the permutation", count);
  const IntegerReader numbers(old_numbers);
  if (const Index i = first_where(count, OutOfRange{numbers, count}); i < count) {
    refuse(element_text("permutation", old_numbers, i) + ", but its numbers must be 0 to " +
           std::to_string(count - 1));
  }
  old_of_new_ = allocate<std::int32_t>("memstrata::sparse::old_of_new", count);
  new_of_old_ = allocate<std::int32_t>("memstrata::sparse::new_of_old", count);
  write_with_inverse(numbers, old_of_new_, new_of_old_);
  if (const Index i = first_where(count, Repeats{old_of_new_.data(), new_of_old_.data()});
      i < count) {
    refuse(element_text("permutation", old_numbers, i) + ", which it holds more than once");
  }
}

void Permutation::to_new(const Vector<const double>& old_vector,
                         const Vector<double>& new_vector) const {
  renumber(old_of_new_, old_vector, new_vector);
}

void Permutation::to_new(const Vector<const float>& old_vector,
                         const Vector<float>& new_vector) const {
  renumber(old_of_new_, old_vector, new_vector);
}

void Permutation::to_old(const Vector<const double>& new_vector,
                         const Vector<double>& old_vector) const {
  renumber(new_of_old_, new_vector, old_vector);
}

void Permutation::to_old(const Vector<const float>& new_vector,
                         const Vector<float>& old_vector) const {
  renumber(new_of_old_, new_vector, old_vector);
}

Permutation rcm_permutation(const CsrPattern& pattern, int unknowns_per_node) {
  return permutation_by({.order = Order::rcm}, pattern, unknowns_per_node);
}

Permutation detail::hilbert_permutation(const CsrPattern& pattern, const double* by_axis,
                                        std::int64_t nodes, std::int64_t axes) {
  if (axes < 1 || axes > max_dimensions) {
    refuse("the coordinates have " + std::to_string(axes) + " axes, but must have 1 to 3");
  }
  const Index rows = pattern.rows();
  if (nodes == 0 ? rows > 0 : rows % nodes != 0 || rows < nodes || rows / nodes > max_unknowns) {
    refuse("the coordinates of " + std::to_string(nodes) + " nodes do not fit " +
           std::to_string(rows) + " rows");
  }
  const Coordinates points = {nodes, static_cast<int>(axes), {by_axis, by_axis + nodes * axes}};
  const auto bad =
      std::ranges::find_if_not(points.values, [](double v) { return std::isfinite(v); });
  if (bad != points.values.end()) {
    refuse("a coordinate of node " + std::to_string((bad - points.values.begin()) % nodes) +
           " is not finite");
  }
  // If each row has a point of its own, the rows may still be several unknowns a node.
  return permutation_by({.order = Order::hilbert, .coordinates = &points}, pattern,
                        rows > nodes ? static_cast<int>(rows / nodes) : 0);
}

}  // namespace memstrata::sparse
