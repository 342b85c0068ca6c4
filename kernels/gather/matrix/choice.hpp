#pragma once

#include "core/family/family.hpp"
#include "kernels/gather/layout/fields.hpp"
#include "kernels/gather/order/order.hpp"

namespace memstrata::gather {

// What a point says of its matrix, in Gather and in Scatter.
class MatrixChoice {
 public:
  // The device's memory for that many copies.
  using DeviceBytes = std::function<std::int64_t(const Totals& one, std::int64_t copies)>;

  // Reads the point's files, and fills in R, copies and order. Throws UsageError.
  MatrixChoice(Point& point, const Setup& setup, const DeviceBytes& device_bytes);

  // As the file has it. No order changes the totals or the lengths of the rows.
  const Matrix& original() const { return *original_; }

  Problem obstacle() const { return order_obstacle(ordering_.order, original_->totals); }
  std::int64_t host_bytes() const { return ordering_bytes(ordering_.order, original_->totals); }

  // These find the order, once in a command. That can take long, so it is no part of planning.
  const Reordered& reordered() const;
  MatrixCase ordered() const;

  Shape shape;  // Its N, K and D mean nothing.
  Fields fields;
  std::int64_t copies = 1;

 private:
  void choose_order(Point& point);

  Files* files_;
  const Matrix* original_;
  Ordering ordering_;
};

}  // namespace memstrata::gather
