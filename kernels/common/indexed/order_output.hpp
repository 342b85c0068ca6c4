#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/base/output_file.hpp"
#include "kernels/common/indexed/matrix_choice.hpp"

namespace memstrata::indexed {

// The files that an order of a matrix is written to. The first has the order of its columns, which
// are the unknowns or the nodes. If it has elements, theirs goes beside that: for order.mtx, to
// order.elements.mtx.
class OrderOutput {
 public:
  // Throws UsageError if a file cannot be written, or would replace one of `inputs`, the file
  // `result` of --benchmark_out, or anything but an order. `option` names `path` in messages.
  OrderOutput(const std::filesystem::path& path, const std::string& option, bool has_elements,
              const std::vector<std::filesystem::path>& inputs,
              const std::filesystem::path& result);

  const std::vector<std::filesystem::path>& paths() const { return paths_; }

  // Writes the order of `choice`, whose filled-in point is `point`. Throws UsageError, or
  // Unavailable if METIS fails.
  void write(const MatrixChoice& choice, const Point& point) const;

 private:
  std::vector<std::filesystem::path> paths_;
  std::vector<OutputFile> files_;
};

}  // namespace memstrata::indexed
