#include "kernels/common/indexed/order_output.hpp"

#include "core/base/errors.hpp"
#include "core/sparse/reorder/order_file.hpp"
#include "kernels/common/indexed/axes.hpp"

namespace memstrata::indexed {

OrderOutput::OrderOutput(const std::filesystem::path& path, const std::string& option,
                         bool has_elements, const std::vector<std::filesystem::path>& inputs,
                         const std::filesystem::path& result)
    : paths_{path} {
  const auto resolved = [](const std::filesystem::path& name) {
    std::error_code unknown;
    return std::filesystem::weakly_canonical(std::filesystem::absolute(name), unknown);
  };
  // A pipe or a device has no place beside it, and takes the nodes' order alone.
  if (has_elements && OutputFile(path).is_replaceable()) {
    paths_.push_back(path);
    paths_.back().replace_extension(".elements" + path.extension().string());
  }
  for (const std::filesystem::path& output : paths_) {
    require_no_input(output, option, inputs);
    if (!result.empty() && resolved(output) == resolved(result)) {
      throw UsageError(option + " and --benchmark_out name the same file");
    }
    require_same_kind(output, sparse::order_file_kind());
    files_.emplace_back(output);
  }
}

void OrderOutput::write(const MatrixChoice& choice, const Point& point) const {
  const sparse::Matrix& matrix = choice.original();
  const bool is_square = matrix.rows() == matrix.columns;
  const bool keeps_order = choice.order() == sparse::Order::file;
  const sparse::Orders orders = keeps_order
                                    ? find_orders(matrix, {})
                                    : static_cast<const sparse::Orders&>(choice.reordered());
  sparse::OrderHeader header{keeps_order ? "file" : point.spelled(axis::order),
                             is_square ? "row" : "column", point.spelled(axis::matrix),
                             choice.block_size()};
  files_[0].write(order_file_text(orders.old_columns, header));
  if (files_.size() == 1) return;
  header.subject = is_square ? "element" : "row";
  header.unknowns = 1;
  if (!is_square) {
    files_[1].write(order_file_text(orders.old_rows, header));
    return;
  }
  const sparse::Sparsity& elements = choice.mesh().elements.value();
  files_[1].write(order_file_text(keeps_order ? sparse::identity(elements.rows())
                                              : rows_following(elements, orders.old_columns),
                                  header));
}

}  // namespace memstrata::indexed
