#pragma once

#include <array>
#include <string>
#include <vector>

#include "core/family/family.hpp"

namespace memstrata::advice {

// An operation that --advise ranks.
struct Operation {
  std::string_view name;    // `operation=` takes this word.
  std::string_view family;  // This family measures it.
  std::string_view spoken;  // Sentences call it this.
};

// A mesh has one numbering. Of the operations that are asked for, the first in this list decides
// it.
inline constexpr std::array operations = {Operation{"spmv", "SpMV", "SpMV"},
                                          Operation{"gather", "Gather", "gather"},
                                          Operation{"scatter", "Scatter", "scatter"}};

// A case that waited for its core for at most this share of its time is still concluded from. Its
// time, and so any gain, is then within 15% of the true one.
inline constexpr double tolerable_wait = 0.12;

// A case of --advise, with what is known of it so far.
struct Candidate {
  std::string family;
  std::string name;
  Point point;
  std::vector<Counters> repetitions;  // It has none unless the case passed.
  std::string skip_reason;  // This is empty until the case has been skipped or has failed.
  bool has_failed = false;

  // A time that the hardware cannot reach is wrong, and counts as no measurement.
  bool is_above_peak() const;
  bool is_measured() const { return !repetitions.empty() && !is_above_peak(); }
  bool is_predicted() const { return median_of("predicted") > 0; }

  // Returns the counter's values in ascending order, or a single 0 if no repetition has it. Those
  // of disturbed repetitions are left out, unless there are no others.
  std::vector<double> values_of(const char* counter) const;
  double median_of(const char* counter) const;

  // These times are for one copy of the mesh, and `seconds` is the median of the repetitions.
  double per_copy(const char* counter) const;
  double seconds() const { return per_copy("seconds_per_pass"); }
  double least_seconds() const;
  double most_seconds() const;
  double prepare_seconds() const;

  // Whether other work disturbed every repetition.
  bool is_disturbed() const;
  // Whether it did so beyond `tolerable_wait`, or by an unknown amount on a GPU.
  bool is_badly_disturbed() const;
  bool shared_the_gpu() const;
  // Returns the least time that a repetition may have taken without that work.
  double least_seconds_alone() const;

  // Returns the order's word, or the name of the user's order file.
  std::string order() const;
  bool has_file_order() const { return order() == "file"; }

  // Describes it apart from its order, as in "variant=atomic layout=csr".
  std::string kernel() const;

  // Whether a competent user may run this kernel today: it works on compressed rows, with nothing
  // prepared by us.
  bool is_usual() const;
};

using Candidates = std::vector<const Candidate*>;

// Returns those of the operation's candidates that were measured.
Candidates measured_of(const std::vector<Candidate>& candidates, const Operation& operation);

}  // namespace memstrata::advice
