#pragma once

#include "core/base/portable.hpp"

namespace memstrata::alloc::service {

inline constexpr int threads_per_sm = 1024;

// The mailboxes of one thread of the manager or the collector: every `step`-th from `first` on.
struct Duty {
  int first = 0;
  int step = 1;
  int count = 0;
};

// Warps are dealt out to a role's `sms` multiprocessors, so that all have work even with few
// mailboxes. A warp's lanes serve adjacent ones, whose mallocs and frees they can combine. Those of
// whole blocks are so few that they would crowd onto a few warps, so `thinly` uses the fewest
// lanes.
MEMSTRATA_PORTABLE Duty duty_of(int thread, int sm, int sms, int mailboxes, bool thinly) {
  const int warps = sms * threads_per_sm / 32;
  const int lanes = thinly && mailboxes < 32 * warps ? (mailboxes + warps - 1) / warps : 32;
  const int first = (thread / 32 * sms + sm) * lanes + thread % 32;
  const int step = warps * lanes;
  if (thread % 32 >= lanes) return {};
  return {first, step, (mailboxes - first + step - 1) / step};
}

}  // namespace memstrata::alloc::service
