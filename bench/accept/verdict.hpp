#pragma once

#include <set>
#include <string>
#include <vector>

#include "bench/accept/cases.hpp"
#include "bench/expect/findings.hpp"

// Judges the tests of an acceptance: by comparing parts that should be alike, by the hardware's
// limit, and by the baseline if there is one.
namespace memstrata::accept {

// Returns a verdict for each test, of which a part can have several. `near_limit` names the cases
// that came as near to the hardware's limit as sound parts do. `findings` is null without a
// baseline.
std::vector<Verdict> judge_tests(const Results& results, const std::vector<PartTest>& tests,
                                 const std::set<std::string>& near_limit,
                                 const Findings* findings = nullptr);

}  // namespace memstrata::accept
