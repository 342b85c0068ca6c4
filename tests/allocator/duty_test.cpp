#include "allocator/service/duty.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <vector>

namespace memstrata::alloc::service {
namespace {

struct Loads {
  std::vector<int> of_mailbox;
  std::vector<int> of_warp;
  std::vector<int> of_sm;
};

Loads deal(int sms, int mailboxes, bool thinly) {
  Loads loads{std::vector<int>(mailboxes), std::vector<int>(sms * threads_per_sm / 32),
              std::vector<int>(sms)};
  for (int thread = 0; thread < sms * threads_per_sm; ++thread) {
    const int sm = thread / threads_per_sm;
    const Duty duty = duty_of(thread % threads_per_sm, sm, sms, mailboxes, thinly);
    for (int n = 0; n < duty.count; ++n) ++loads.of_mailbox.at(duty.first + n * duty.step);
    loads.of_warp[thread / 32] += duty.count;
    loads.of_sm[sm] += duty.count;
  }
  return loads;
}

TEST(ServiceDuties, EveryMailboxHasOneThread) {
  for (const bool thinly : {false, true}) {
    for (const int sms : {1, 3}) {
      for (const int mailboxes : {1, 31, 33, 97, 130, 1024, 3071, 7000}) {
        EXPECT_THAT(deal(sms, mailboxes, thinly).of_mailbox, ::testing::Each(1));
      }
    }
  }
}

TEST(ServiceDuties, FewMailboxesAreSpreadOverWarpsAndMultiprocessors) {
  EXPECT_EQ(std::ranges::max(deal(16, 99, true).of_warp), 1);
  EXPECT_EQ(std::ranges::max(deal(16, 99, true).of_sm), 7);
  EXPECT_EQ(std::ranges::max(deal(1, 130, true).of_warp), 5);
  EXPECT_EQ(std::ranges::max(deal(16, 99, false).of_warp), 32);
}

}  // namespace
}  // namespace memstrata::alloc::service
