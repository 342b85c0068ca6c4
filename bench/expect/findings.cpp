#include "bench/expect/findings.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace memstrata {

using judge::Answer;

std::set<std::string> Findings::cases_to_retry() const {
  std::set<std::string> names;
  for (const Finding& finding : list) {
    if (finding.answer != Answer::pass && finding.measured) names.insert(finding.run_case);
  }
  return names;
}

void Findings::confirm(const std::set<std::string>& retried, const Findings& again) {
  const auto key_of = [](const Finding& finding) {
    return std::tuple(finding.baseline_case, finding.found_case, finding.rank);
  };
  std::map<std::tuple<std::string, std::string, int>, const Finding*> later;
  for (const Finding& finding : again.list) later[key_of(finding)] = &finding;
  for (Finding& finding : list) {
    if (finding.answer == Answer::pass || !retried.contains(finding.run_case)) continue;
    const auto found = later.find(key_of(finding));
    if (found == later.end()) continue;
    const Finding& retry = *found->second;
    if (retry.answer == Answer::pass) {
      finding.answer = Answer::pass;
      finding.passing_retry = retry.measured;
    } else if (retry.answer == Answer::cannot_tell || !retry.measured) {
      finding = retry;
    }
  }
}

const Finding* Findings::of(const std::string& run_case) const {
  const auto found = std::ranges::find_if(list, [&run_case](const Finding& finding) {
    return finding.rank == 0 && finding.measured && finding.run_case == run_case;
  });
  return found == list.end() ? nullptr : &*found;
}

}  // namespace memstrata
