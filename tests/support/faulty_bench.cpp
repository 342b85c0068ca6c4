// The real harness around one family whose cases go wrong in a chosen way.

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <iostream>
#include <stdexcept>
#include <thread>
#include <utility>

#include "bench/program.hpp"
#include "core/base/errors.hpp"

namespace {

using namespace memstrata;

class Faulty final : public Workload {
 public:
  explicit Faulty(std::string fault) : fault_(std::move(fault)) {
    std::cerr << "created " << fault_ << '\n';
    if (fault_ == "taken") throw Unavailable("another process holds it");
    if (fault_ == "allocation") throw std::bad_alloc();
  }
  ~Faulty() override { std::cerr << "freed " << fault_ << '\n'; }

  void reset() override {}

  void run() override {
    if (fault_ == "launch") throw std::runtime_error("the launch failed");
    if (fault_ == "abort") std::abort();
    // A loop that yielded would take minutes to spend its CPU time on a busy machine.
    for (std::atomic<bool> spins = fault_ == "spin"; spins;) {
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(fault_ == "hang" ? 60'000 : 1));
  }

  std::optional<double> run_timed(std::int64_t passes) override {
    return fault_ == "steady" ? std::optional(static_cast<double>(passes)) : std::nullopt;
  }

  Work work() const override {
    return {.bytes = fault_ == "no_figure" ? 0 : fault_ == "slow_once" && is_first_ ? 1e-9 : 1000};
  }

  Problem verify() override {
    ++checks_;
    if (fault_ == "wrong" || (fault_ == "wrong_once" && checks_ == 1)) return "it is wrong";
    return {};
  }

 private:
  std::string fault_;
  int checks_ = 0;
  static inline int created_ = 0;
  bool is_first_ = created_++ < 2;  // in a measurement of two repetitions
};

constexpr Axis fault{
    .name = "fault",
    .words = {"none", "allocation", "launch", "abort", "hang", "wrong", "wrong_once", "unsupported",
              "spin", "no_figure", "slow_once", "steady"},
    .defaults = "none"};

// For many cases that do the same.
constexpr Axis copy{.name = "copy", .max = 1000, .default_rule = "none"};

Plan plan(Point& point, const Setup& /*setup*/) {
  // FAULT stands in for `none`, so that one rank of several can be made to go wrong.
  const char* own = std::getenv("FAULT");
  const std::string chosen = own != nullptr && point.is(fault["none"]) ? own : point.word(fault);
  return {.obstacle = point.is(fault["unsupported"]) ? Problem("this machine lacks it") : Problem(),
          .footprint = {.device = std::getenv("HUNGRY") != nullptr ? std::int64_t{1} << 50 : 0},
          .create = [chosen] { return std::make_unique<Faulty>(chosen); }};
}

}  // namespace

int main(int argc, char** argv) {
  const Family family{.name = "Faulty",
                      .axes = {fault, copy},
                      .suite = [](Suite, const Machine&) -> std::vector<Point> {
                        return {{fault["unsupported"]}, {fault["none"]}};
                      },
                      .plan = plan};
  return run_program(argc, argv, {family});
}
