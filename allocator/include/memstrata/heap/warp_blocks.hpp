#pragma once

#include "memstrata/heap/lanes.hpp"
#include "memstrata/heap/small_blocks.hpp"

// This file allocates and frees one block of up to a page for each calling thread. The lanes of a
// warp that want the same size class, or the same word of a bitmap, act through a leading lane.
namespace memstrata::heap_detail {

// Returns the leading lane's grant, which must be for at most a warp.
MEMSTRATA_HEAP_FUNCTION Grant share_grant(const Lanes& lanes, Grant grant) {
  const Word packed = lanes.from_leader(Word{grant.page} << 32 | (grant.ticket * 64 + grant.count));
  const auto low = static_cast<unsigned>(packed);
  return {static_cast<unsigned>(packed >> 32), low / 64, low % 64};
}

// Lets the leading lane claim holes for the first `count` lanes, whose tickets are consecutive.
// Returns this lane's slot, or no_slot if it must claim one itself.
//
// This pays only for nearly a whole warp. Warps that allocate and free in step find the slots free
// that their tickets name, counted around the page, so those are tried first.
MEMSTRATA_HEAP_FUNCTION unsigned claim_together(const Lanes& lanes, Word* bitmap, unsigned capacity,
                                                unsigned ticket, unsigned count) {
  const bool claims = lanes.leads() && count > 24 && ticket >= capacity;
  if (!lanes.any_here(claims)) return no_slot;
  Found found;
  if (claims) {
    found = claim_holes(bitmap, capacity, ticket / 2, [&](Word holes, unsigned) {
      const Word upper = holes >> ticket % word_bits << ticket % word_bits;
      return keep_lowest(count_bits(upper) >= count ? upper : holes, count);
    });
  }
  const Word holes = lanes.from_leader(found.bits);
  const auto word = static_cast<unsigned>(lanes.from_leader(found.index));
  if (lanes.rank() >= count_bits(holes)) return no_slot;
  return word * word_bits + nth_bit(holes, lanes.rank());
}

// Returns a block of this size class, or null if no page has room.
MEMSTRATA_HEAP_FUNCTION char* take_small(const Pages& pages, unsigned size_class) {
  Lanes lanes;
  lanes.group_by(pages.cursors + size_class);
  // A group that needs several pages opens them all at once, through several leading lanes.
  const unsigned part = lanes.split(blocks_per_page(size_class));
  Reserver reserver(pages, size_class, identity() + part * 16411);
  // This has the lane's page and ticket, and the count of the grant that they come from.
  Grant own = share_grant(lanes, lanes.leads() ? reserver.ask_cursor(lanes.size()) : Grant{});
  own.ticket += lanes.rank();
  // The leading lanes of all size classes in a warp run this loop in lockstep.
  for (unsigned served = own.count; lanes.any_here(served < lanes.size());) {
    const bool searches = lanes.leads() && served < lanes.size();
    const Grant grant =
        share_grant(lanes, searches ? reserver.search(lanes.size() - served) : Grant{});
    const unsigned place = lanes.rank() - served;
    if (place < grant.count) own = {grant.page, grant.ticket + place, grant.count};
    served = grant.count == 0 ? lanes.size() : served + grant.count;
  }
  const unsigned capacity = blocks_per_page(size_class);
  Word* const bitmap = pages.slots_of(own.page);
  unsigned slot = claim_together(lanes, bitmap, capacity, own.ticket, own.count);
  // The leading lane has taken the slots with acquire ordering. This barrier extends that ordering
  // to the other lanes, so the previous owners' accesses happen before theirs.
  lanes.synchronize();
  if (own.count == 0) return nullptr;
  if (own.ticket < capacity) slot = own.ticket;
  if (slot == no_slot) slot = claim_hole(bitmap, capacity, own.ticket);
  const unsigned within = slot * bytes_of(size_class);
  return pages.address(own.page) + within;
}

// Frees the block of `bytes` in a page's slot. The leading lane sets the bits of its whole group
// and reports the group's double frees, so it has no result to send back to the other lanes.
MEMSTRATA_HEAP_FUNCTION void release_small(const Pages& pages, void* block, unsigned page,
                                           unsigned slot, unsigned bytes) {
  Lanes lanes;
  lanes.group_by(pages.slots_of(page) + slot / word_bits);
  const Word bits = lanes.unite(bit(slot % word_bits));
  // Fewer bits than lanes means that two lanes of the group are freeing the same block.
  if (count_bits(bits) < lanes.size() && !lanes.first_with(block)) {
    pages.refuse(&Misuse::double_frees, block);
  }
  lanes.synchronize();
  release_fence();
  if (lanes.leads()) release_slots(pages, page, slot / word_bits, bits, bytes);
  lanes.synchronize();
}

}  // namespace memstrata::heap_detail
