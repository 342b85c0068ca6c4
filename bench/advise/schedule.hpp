#pragma once

#include <map>
#include <string>
#include <vector>

#include "bench/advise/candidates.hpp"
#include "bench/plan/plan.hpp"
#include "kernels/common/indexed/matrix_choice.hpp"

namespace memstrata::advice {

// This is the reason to skip an order that only noise could tell from the file's.
inline constexpr std::string_view unchanged_matrix = "it leaves the matrix as the file has it";

// Returns the matrix of a point that has S and matrix, in the point's order.
indexed::MatrixChoice matrix_of(Point point, const Setup& setup);

// Decides which cases --advise measures. It asks for all that could matter, and leaves out at its
// turn each one that the results so far have made pointless.
class Schedule {
 public:
  // `words` are the user's own values for axes, and `operation=`. Unless they ask for METIS, it
  // runs only if it should take at most `metis_seconds`, and is stopped after three times as long.
  // Throws UsageError.
  Schedule(const std::string& path, const std::vector<std::string>& words,
           double metis_seconds = 1);

  // The first of these decides the order.
  const std::vector<Operation>& operations() const { return operations_; }

  // Whether the user named the orders to try.
  bool has_given_orders() const { return given_.contains("order"); }

  // Whether the run is incomplete without advice on this operation. That holds for the first, and
  // for those that the user named.
  bool is_required(const Operation& operation) const;

  // Says why an operation that is not required cannot be planned for this mesh.
  Problem obstacle(const Operation& operation, const Setup& setup) const;

  // Reads the mesh. Throws UsageError.
  indexed::MatrixChoice mesh(const Setup& setup) const;

  // With `to_predict`, it leaves out the libraries and the colouring, which no model covers.
  std::vector<Request> requests(const Setup& setup, bool to_predict = false) const;

  // Finds the order of `next` if it is still needed. `candidates` holds the results so far.
  Problem reason_to_leave_out(const Candidate& next, const std::vector<Candidate>& candidates,
                              const Setup& setup) const;

 private:
  Point point_in_file_order() const;
  Problem reason_against_order(const Candidate& next, const Setup& setup) const;

  double metis_seconds_;
  std::vector<Operation> operations_;
  bool has_given_operations_ = false;
  std::map<std::string, std::string> given_;  // The key is an axis's name in lower case.
};

}  // namespace memstrata::advice
