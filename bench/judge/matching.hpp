#pragma once

#include <string>
#include <vector>

#include "bench/judge/run.hpp"

// Finds the cases of several runs that did the same work.
namespace memstrata::judge {

using CaseList = std::vector<const CaseResult*>;

CaseList cases_of(const Run& run);

// Returns the case's name without the names of its files, of which only the digest says what was
// measured.
std::string content_key(const CaseResult& result);

// Returns the content key without the axes `gpu` and `peer`.
std::string key_on_any_gpu(const CaseResult& result);

// Returns a key under which comparable cases of different GPUs meet, if the GPUs are of one model.
// It is the content key without the axes `gpu`, `peer` and `memory_node`, and with the kind of
// path. A case with no kind of path keeps its `memory_node`.
std::string comparable_key(const CaseResult& result);

// Returns for each case of the baseline the case of the run that stands for it, or null. That is
// the one of the same name, or else the first whose files have the same contents. A cache level may
// have another size, where each side has only one size of it.
CaseList match_cases(const CaseList& baseline, const CaseList& run);

// The same, and then matches the remaining cases by role: they may differ in their free axes.
CaseList match_cases_and_roles(const CaseList& baseline, const CaseList& run);

// Whether the runs differ in their device's name, backend or threads, and so chose other sizes.
bool machines_differ(const Run& first, const Run& second);

// The same work in several runs: an entry for each run, which is null where that run lacks it.
using LinedUp = CaseList;

// Returns every case of every run once, in the order of the files. Cases are matched by role only
// if some of the machines differ.
std::vector<LinedUp> line_up(const std::vector<Run>& runs);

// Returns the first case of a row that is not null.
const CaseResult& first_of(const LinedUp& row);

// Returns the sizes and choices in which the cases differ. A file's name does not count.
std::vector<std::string> differing_axes(const LinedUp& row);

// Whether they differ in more than choices and the repeats of a pass.
bool is_resized(const LinedUp& row);

}  // namespace memstrata::judge
