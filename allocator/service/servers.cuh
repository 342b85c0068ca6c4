#pragma once

#include "allocator/service/duty.hpp"
#include "allocator/service/protocol.cuh"

// The manager and the collector run for a whole pass. Each of their threads serves its mailboxes
// until all of their rounds are done.
namespace memstrata::alloc::service {

template <class Calls>
__device__ void manage(const Shared& shared, Duty duty) {
  Deadline deadline(shared);
  for (Word left = Word(shared.rounds) * duty.count; left > 0;) {
    for (int m = duty.first; m < shared.mailboxes; m += duty.step) {
      const Word released = load(shared.releases + m);
      const Word ask = load(shared.asks + m);
      Word progress = shared.progress[m];  // This is releases * 2^32 + replies.
      if (released == 0 && ask % 2 == 0) continue;
      fence();
      if (released != 0) {
        heap_detail::subtract(shared.record(m, progress >> 32), released);
        post(shared.releases + m, 0);
        progress += Word{1} << 32;
        --left;
        deadline.restart();
      }
      Word* const record = shared.record(m, progress);
      if (ask % 2 == 1 && load(record) == 0) {
        const auto block = reinterpret_cast<Word>(Calls::malloc(shared, ask / 2));
        if (block == 0) return shared.stop(Error::exhausted);
        post(record, block / 16 * count_limit + shared.members);
        post(shared.asks + m, block);
        ++progress;
        deadline.restart();
      }
      shared.progress[m] = progress;
    }
    if (!deadline.allows(Error::no_request)) return;
  }
}

template <class Calls>
__device__ void collect(const Shared& shared, Duty duty) {
  Word* const freed = shared.progress + shared.mailboxes;
  Deadline deadline(shared);
  for (Word left = Word(shared.rounds) * duty.count; left > 0;) {
    for (int m = duty.first; m < shared.mailboxes; m += duty.step) {
      Word* const record = shared.record(m, freed[m]);
      const Word entry = load(record);
      if (entry == 0 || entry % count_limit != 0) continue;
      Calls::free(shared, reinterpret_cast<void*>(entry / count_limit * 16));
      post(record, 0);
      ++freed[m];
      --left;
      deadline.restart();
    }
    if (!deadline.allows(Error::nothing_to_collect)) return;
  }
}

}  // namespace memstrata::alloc::service
