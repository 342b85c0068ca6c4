#pragma once

#include "bench/measure/case_runner.hpp"
#include "bench/measure/mpi/world.hpp"

// Rank 0 plans the cases and leads every repetition; the other ranks follow.
//
//   rank 0                    each other rank
//                       <-    its host and device
//   the shared GPUs     ->
//   a case              ->
//                       <-    the iterations that it would like
//   the fewest of those ->
//                       <-    its outcome
//   ...
//   a call for facts    ->
//                       <-    the state of its host and GPU
//   the end             ->
namespace memstrata {

// Describes this process, with the GPU of its native cases if it has one.
Rank identify_rank(const Machine& machine);

// Returns Rank::facts as they are now, given the best state of the GPU's link under load so far.
using ReadFacts = std::function<std::string(std::optional<Link>)>;

// Runs rank 0's side of the protocol. In a job of one process it changes nothing.
class Leader {
 public:
  Leader(const World& world, const Options& options) : world_(world), options_(options) {}

  // Returns this rank's share of its machine. Throws if a rank does not answer.
  Machine collect_ranks(const Machine& own, const ReadFacts& read_facts);

  // Returns the ranks with their facts read anew. Once one is lost, the others' earlier facts stay.
  std::vector<Rank> update_ranks(const ReadFacts& read_facts);

  // Returns the best state of the link of rank 0's GPU under load, in a job of several ranks.
  std::optional<Link> loaded_link() const { return loaded_link_; }

  const std::shared_ptr<const std::vector<Rank>>& rank_list() const { return rank_list_; }

  void announce(const Case& next, bool afresh) const;
  // Returns the iterations that all ranks run: `settled`, the count of the case's earlier
  // repetitions, or if that is 0 the fewest that any rank asks for.
  std::int64_t agree(std::int64_t own, std::int64_t settled);
  Outcome merge(const Case& measured, const Outcome& own);

  // Returns true once a rank has failed to answer in time, after which the job cannot go on.
  bool lost_a_rank() const { return lost_; }

  void end_job(int exit_code);

 private:
  std::vector<std::optional<std::string>> collect(const std::string& own);

  const World& world_;
  const Options& options_;
  std::shared_ptr<const std::vector<Rank>> rank_list_;
  std::optional<Link> loaded_link_;
  bool lost_ = false;
  std::vector<std::optional<std::string>> answers_;
};

// Holds the state of a rank other than 0 after its start.
struct Follower {
  // This is null if the rank could not start, and `why_not` is then the outcome of every case.
  CaseRunner* runner = nullptr;
  Outcome why_not;
  Machine machine;
  ReadFacts read_facts;
};

// Runs the other ranks' side of the protocol, and returns the exit code.
int follow(const World& world, const Options& options, const std::vector<Family>& families,
           const Follower& own);

}  // namespace memstrata
