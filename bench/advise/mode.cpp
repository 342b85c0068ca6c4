#include "bench/advise/report.hpp"
#include "bench/modes.hpp"

namespace memstrata::advice {
namespace {

std::vector<Candidate> candidates_of(const Results& results) {
  std::vector<Candidate> candidates;
  for (const Case& measured : results.cases) {
    candidates.push_back(candidate_of(measured, results.rows[measured.index]));
  }
  return candidates;
}

class AdviceMode final : public Mode {
 public:
  explicit AdviceMode(const Options& options)
      : options_(options), schedule_(options.advise, options.advise_words) {}

  Problem why_not_under_mpi() const override {
    return "--advise needs a device to itself; start it as one process";
  }

  std::optional<std::vector<Request>> requests(const Setup& setup) override {
    setup_.emplace(setup);
    return schedule_.requests(setup);
  }

  Problem reason_to_leave_out(const Case& next, const Results& so_far) override {
    const std::vector<Candidate> candidates = candidates_of(so_far);
    return schedule_.reason_to_leave_out(candidates[next.index], candidates, setup_.value());
  }

  void open_outputs(const std::vector<std::filesystem::path>& inputs) override {
    if (options_.advise_out.empty() || !setup_) return;
    order_output_.emplace(options_.advise_out, "--advise-out",
                          schedule_.mesh(*setup_).has_elements(), inputs, options_.out);
  }

  bool replaces_tables() const override { return true; }

  void conclude(const Measured& measured, Conclusion& conclusion) override {
    const Report report =
        report_on(candidates_of(measured.results), schedule_, measured.setup, order_output_);
    conclusion.context["advice"] = report.description;
    conclusion.text = report.text;
    if (report.unwritten) conclusion.unwritten = report.unwritten;
    if (report.undecided) conclusion.undecided = report.undecided;
  }

 private:
  const Options& options_;
  Schedule schedule_;
  std::optional<Setup> setup_;
  std::optional<indexed::OrderOutput> order_output_;
};

}  // namespace
}  // namespace memstrata::advice

namespace memstrata {

std::unique_ptr<Mode> make_advice_mode(const Options& options) {
  return std::make_unique<advice::AdviceMode>(options);
}

}  // namespace memstrata
