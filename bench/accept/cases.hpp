#pragma once

#include <string>
#include <vector>

#include "bench/accept/report.hpp"
#include "bench/plan/plan.hpp"

namespace memstrata::accept {

// One test of one part of a node.
struct PartTest {
  enum class Role {
    compared,      // Its metric is compared with that of comparable parts and of the baseline.
    finds_errors,  // It must run and verify, and its speed does not matter.
    informs,       // Only a failure, or a regression from the baseline, counts.
  };

  NodePart part;           // A case that was repeated for another GPU tests that GPU's part.
  std::string test;        // Parts that are given the same test should perform alike.
  double tolerance = 0.1;  // A part that trails the others by more than this throughout is suspect.
  Problem doubt;           // This says why the test could mislead.
  Problem fault;           // This is a fault that is known before the test runs.
  Role role = Role::compared;
  // Parts whose repetitions scatter, as links do, pass within this wider tolerance.
  std::optional<double> wider_tolerance;
};

// The cases of --suite=accept. `tests[i]` says what `requests[i]` shows.
struct TestPlan {
  std::vector<Request> requests;
  std::vector<PartTest> tests;
};

TestPlan plan_tests(const Machine& machine);

// Returns the health suite for one process that covers several GPUs.
std::vector<Request> health_of_every_gpu(const Machine& machine);

}  // namespace memstrata::accept
