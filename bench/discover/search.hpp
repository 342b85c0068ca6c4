#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "bench/discover/findings.hpp"
#include "bench/plan/plan.hpp"

namespace memstrata::discover {

// Chooses what to measure, stage by stage. It starts with coarse sweeps, narrows each step that
// they show by bisection, and at last probes the line and the fetch of each cache that it found.
class Search {
 public:
  explicit Search(Device device) : device_(std::move(device)) {}

  // Returns the cases of the next stage, or none at the end. No case is asked for twice.
  std::vector<Request> next_stage(const Observations& observations);

  // Ends the search with huge pages, since Linux does not grant them.
  void give_up_huge_pages() { tries_huge_pages_ = false; }

 private:
  void sweep_caches();
  void sweep_tlbs(const Hierarchy& found, const std::string& pages);
  void narrow_steps(const Hierarchy& found);
  void probe_lines(const Hierarchy& found);

  void ask_latency(std::int64_t size);
  void ask_translation(const std::string& pages, std::int64_t lines, std::int64_t size);

  // Adds the case to the stage, unless it was asked for before.
  void ask(std::vector<std::string> words, std::int64_t size);

  Device device_;
  bool tries_huge_pages_ = true;
  std::set<std::vector<std::string>> asked_;
  std::vector<Request> stage_;
};

}  // namespace memstrata::discover
