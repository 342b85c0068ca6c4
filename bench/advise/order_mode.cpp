#include <optional>

#include "bench/modes.hpp"
#include "core/base/errors.hpp"
#include "kernels/common/indexed/axes.hpp"
#include "kernels/common/indexed/order_output.hpp"

namespace memstrata {
namespace {

// Measures the user's selection, and writes the one order that it has beside the file's own.
class OrderMode final : public Mode {
 public:
  explicit OrderMode(const Options& options) : options_(options) {}

  Problem why_not_under_mpi() const override {
    return "--order-out writes one file; start it as one process";
  }

  void check_cases(const std::vector<Case>& cases, const Setup& setup) override {
    namespace axis = indexed::axis;
    const std::vector<Axis> ordering = {axis::order, axis::coords, axis::unknowns, axis::numbering};
    const auto keeps_order = [](const Point& point) {
      return !point.has(axis::order) || point.is(axis::order["file"]);
    };
    for (const Case& planned : cases) {
      const Point& point = planned.point;
      if (!point.has(axis::matrix)) continue;
      if (point_.has(axis::matrix)) {
        require_same(point, {axis::matrix});
        if (keeps_order(point)) continue;
        if (!keeps_order(point_)) require_same(point, ordering);
      }
      point_ = point;
    }
    if (!point_.has(axis::matrix)) {
      throw UsageError(
          "--order-out needs a case with a matrix, such as SpMV matrix=FILE order=rcm");
    }
    matrix_.emplace(point_, setup, [](const sparse::Totals&, std::int64_t) { return 0; });
    if (const Problem reason = matrix_->skip_reason()) throw UsageError("--order-out: " + *reason);
  }

  void open_outputs(const std::vector<std::filesystem::path>& inputs) override {
    output_.emplace(options_.order_out, "--order-out", matrix_.value().has_elements(), inputs,
                    options_.out);
  }

  void conclude(const Measured& /*measured*/, Conclusion& conclusion) override {
    const indexed::OrderOutput& output = output_.value();
    try {
      output.write(matrix_.value(), point_);
    } catch (const std::runtime_error& error) {
      conclusion.unwritten = error.what();
      return;
    }
    if (output.paths().size() == 1) return;
    conclusion.notes.push_back("the nodes' order is in " + output.paths()[0].string() +
                               ", and the elements' in " + output.paths()[1].string());
  }

 private:
  void require_same(const Point& point, const std::vector<Axis>& axes) const {
    if (point.describe(axes) == point_.describe(axes)) return;
    throw UsageError("--order-out writes one order, but the cases have " + point_.describe(axes) +
                     " and " + point.describe(axes));
  }

  const Options& options_;
  Point point_;
  std::optional<indexed::MatrixChoice> matrix_;
  std::optional<indexed::OrderOutput> output_;
};

}  // namespace

std::unique_ptr<Mode> make_order_mode(const Options& options) {
  return std::make_unique<OrderMode>(options);
}

}  // namespace memstrata
