#pragma once

#include "core/base/portable.hpp"

namespace memstrata::alloc::service {

inline constexpr int threads_per_sm = 1024;

// A thread of the manager or the collector serves every `step`-th mailbox from `first` on.
struct Duty {
  int first = 0;
  int step = 1;
  int count = 0;
};

// Deals warps out to a role's `sms` multiprocessors, so that all have work even with few mailboxes.
// A warp's lanes serve adjacent mailboxes, whose mallocs and frees they can combine. Mailboxes that
// a whole block shares are so few that they would crowd onto a few warps, so `thinly` uses as few
// lanes of each warp as it can.
MEMSTRATA_PORTABLE Duty duty_of(int thread, int sm, int sms, int mailboxes, bool thinly) {
  const int warps = sms * threads_per_sm / 32;
  const int lanes = thinly && mailboxes < 32 * warps ? (mailboxes + warps - 1) / warps : 32;
  const int first = (thread / 32 * sms + sm) * lanes + thread % 32;
  const int step = warps * lanes;
  if (thread % 32 >= lanes) return {};
  return {first, step, (mailboxes - first + step - 1) / step};
}

}  // namespace memstrata::alloc::service
