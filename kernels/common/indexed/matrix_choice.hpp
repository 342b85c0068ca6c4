#pragma once

#include "core/family/family.hpp"
#include "core/sparse/mesh.hpp"
#include "core/sparse/reorder/reorder.hpp"
#include "kernels/common/indexed/work.hpp"

namespace memstrata::indexed {

// The matrix that a point of Gather, Scatter or SpMV names, with its order, copies and fields.
class MatrixChoice {
 public:
  // Returns the device memory for that many copies of a matrix with these totals.
  using DeviceBytes =
      std::function<std::int64_t(const sparse::Totals& totals, std::int64_t copies)>;

  // Reads the point's files, and fills in R, copies, order, unknowns and numbering. Throws
  // UsageError.
  MatrixChoice(Point& point, const Setup& setup, const DeviceBytes& device_bytes);

  const sparse::Mesh& mesh() const { return *mesh_; }

  // Returns the matrix in the file's order. No order changes the totals or the rows' lengths.
  const sparse::Matrix& original() const { return mesh_->matrix; }

  // Returns the unknowns of a node in the file, as the user gave them or as they were detected.
  sparse::Unknowns unknowns() const { return ordering_.unknowns; }

  // Returns how many consecutive rows of `ordered()` belong to one node. That is 1 if the order,
  // the file's or the user's own, does not keep a node's unknowns together.
  int block_size() const { return block_size_; }

  // Returns whether `coords` or the mesh's own file gives the points that order=hilbert needs.
  bool has_points() const { return has_points_; }

  // Returns whether elements have an order of their own: those of a mesh file, or the rows of a
  // rectangular matrix.
  bool has_elements() const { return mesh_->elements || original().rows() != original().columns; }

  sparse::Order order() const { return ordering_.order; }
  Problem skip_reason() const { return order_skip_reason(order(), original().totals); }
  std::int64_t host_bytes() const { return ordering_bytes(order(), original().totals); }
  double estimated_seconds() const {
    return sparse::estimated_seconds(ordering_, original().totals);
  }

  // These find the order, once in a command. That can take long, so planning does not call them.
  // They throw Unavailable if METIS fails.
  const sparse::Reordered& reordered() const;
  RepeatedMatrix ordered() const;
  bool changes_pattern() const;

  // Finds the order now, and gives METIS that much CPU time. Later calls reuse the order or the
  // failure.
  void reorder_within(double seconds) const;

  Shape shape;
  Fields fields;
  std::int64_t copies = 1;

 private:
  void choose_unknowns(const Point& point);
  void choose_order(Point& point);
  void load_points(Point& point);
  void load_order(Point& point);
  void name_unknowns(Point& point) const;

  Files* files_;
  const sparse::Mesh* mesh_;
  sparse::Ordering ordering_;
  int block_size_ = 1;
  bool has_points_ = false;
};

}  // namespace memstrata::indexed
