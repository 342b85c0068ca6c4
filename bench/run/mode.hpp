#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "bench/judge/health.hpp"
#include "bench/results/results.hpp"

namespace memstrata {

struct Findings;
class Sensors;

// What a run has established, from which a mode draws its conclusion.
struct Measured {
  const Results& results;
  const Setup& setup;
  // This is the run as the judge reads it. It is null if no GPU, baseline or check of the node
  // needs it.
  const judge::Run* run;
  const std::vector<judge::HealthFinding>& health;
  const Findings* findings;  // This is null without --expect.
};

// A run's answer to the user's question.
struct Conclusion {
  Json context = Json::object();   // These keys are added to the result's context.
  std::string text;                // The console prints this below the tables.
  std::vector<std::string> notes;  // These lines go to standard error.
  Problem unwritten;               // This says why an output of the mode could not be written.
  bool regression = false;
  Problem undecided;  // This says why the question could not be answered.
  // If it is set, this adds counters to the rows before they are saved, and returns more text.
  std::function<std::string(Results&)> edit_results;
};

// One question that a run answers. It chooses the cases, and concludes from their results. This
// base class measures the user's selection and concludes nothing.
class Mode {
 public:
  virtual ~Mode() = default;

  // Returns why the mode cannot run on several MPI ranks, if so.
  virtual Problem why_not_under_mpi() const { return {}; }

  // Returns the cases to run in place of a suite's, or nothing to keep the user's selection.
  virtual std::optional<std::vector<Request>> requests(const Setup& /*setup*/) { return {}; }

  // Returns more cases, whose choice needed the results so far. It is asked each time that all
  // cases have run, until it returns none.
  virtual std::vector<Request> follow_up(const Results& /*so_far*/) { return {}; }

  // Returns why a case is not worth measuring, given the results so far. It is asked just before
  // the case's first repetition, and the case is then skipped with that reason.
  virtual Problem reason_to_leave_out(const Case& /*next*/, const Results& /*so_far*/) {
    return {};
  }

  // A mode that runs its loads by itself overrides these two. The first returns the cases that it
  // reports. The second gives each one's outcomes so far to `add`, and returns true.
  using AddOutcomes = std::function<void(const Case&, const std::vector<Outcome>&, bool finished)>;
  virtual std::optional<std::vector<Case>> own_cases(const Setup& /*setup*/) { return {}; }
  virtual bool measure(const std::vector<Case>& /*cases*/, const Sensors& /*sensors*/,
                       const AddOutcomes& /*add*/) {
    return false;
  }

  // May change a copy of the context, each time that it is written as JSON.
  virtual void edit_context(Json& /*context*/) const {}

  // Throws UsageError if the planned cases do not suit the mode. It is called before
  // `open_outputs`.
  virtual void check_cases(const std::vector<Case>& /*cases*/, const Setup& /*setup*/) {}

  // Checks the mode's own outputs before anything runs. `inputs` must not be replaced.
  virtual void open_outputs(const std::vector<std::filesystem::path>& /*inputs*/) {}

  // Whether the conclusion's text takes the place of the families' tables.
  virtual bool replaces_tables() const { return false; }

  // Returns the text that takes the place of the conclusion's if a signal ends the run.
  virtual std::string summary_so_far() const { return {}; }

  virtual void conclude(const Measured& /*measured*/, Conclusion& /*conclusion*/) {}
};

// Returns the mode that the options ask for. Throws UsageError if they do not suit it.
using ChooseMode = std::unique_ptr<Mode> (*)(const Options&);

// Runs the program with these modes. Only bench offers the options that need memstrata's families.
int run_program(int argc, char** argv, const std::vector<Family>& families, ChooseMode choose_mode,
                bool is_bench = true);

}  // namespace memstrata
