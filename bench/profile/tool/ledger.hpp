// Adds finished work to a record's totals and to its timeline.

#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "bench/profile/tool/record_file.hpp"
#include "bench/profile/tool/timeline.hpp"

namespace memstrata::profile {

class Ledger : public RecordFile {
 public:
  Ledger(const std::string& folder, std::uint64_t start_ns)
      : RecordFile(folder), timeline_(start_ns) {
    header().start_ns = header().end_ns = start_ns;
  }

  void note_time(std::uint64_t now_ns) { header().end_ns = std::max(header().end_ns, now_ns); }

  // Marks a time in which work of the entry ran.
  void add_busy(Totals& totals, Interval interval) {
    note_time(interval.end_ns);
    header().busy_ns += timeline_.add(interval, totals.gap_ns);
  }

  // Marks a time that the library itself took before a call of the entry. It is neither busy nor a
  // gap.
  void add_overhead(Totals& totals, Interval interval) {
    note_time(interval.end_ns);
    header().sampling_ns += interval.ns();
    timeline_.add(interval, totals.gap_ns);
  }

  static void add_call_time(Totals& totals, std::uint64_t ns) {
    totals.ns += ns;
    totals.squared_ns += static_cast<double>(ns) * static_cast<double>(ns);
    ++totals.timed_calls;
  }

  static void add_copied_bytes(Totals& totals, std::uint64_t bytes) {
    totals.copied_bytes += bytes;
    totals.small_copies += bytes < small_copy_bytes ? 1 : 0;
  }

 private:
  Timeline timeline_;
};

}  // namespace memstrata::profile
