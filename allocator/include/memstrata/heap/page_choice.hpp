#pragma once

#include "memstrata/heap/pages.hpp"

// Which page a taker of small blocks tries next.
namespace memstrata::heap_detail {

struct Choice {
  unsigned page = no_page;
  bool is_free = true;  // or else it has the class, and room
};

// The stripe's lowest page with room, or else its lowest free one.
MEMSTRATA_HEAP_FUNCTION Choice choose_in_stripe(const Pages& pages, unsigned size_class,
                                                unsigned stripe) {
  const Word used = load(pages.hints(size_class) + stripe);
  const Word unused = load(pages.free_hints + stripe);
  if (used != 0) return {lowest_bit(used) * pages.stripes + stripe, false};
  const unsigned page = unused != 0 ? lowest_bit(unused) * pages.stripes + stripe : no_page;
  return {page < pages.count ? page : no_page, true};
}

// A page for every shard and class would take a sixth of the heap, for a few bytes each. So from
// the third row to the small zone's end, a shard that has no page is the guest of one of a few
// hosts, until the heap has outgrown that zone.
MEMSTRATA_HEAP_FUNCTION bool is_scarce(const Pages& pages, Choice choice) {
  return choice.is_free && choice.page >= 2 * pages.stripes &&
         choice.page < pages.small_zone + pages.stripes && load(pages.outgrown) == 0;
}

// True for the free pages by which a stripe first leaves the small zone. Higher ones are reached
// only once the zone has been full, and so need no second thought.
MEMSTRATA_HEAP_FUNCTION bool leaves_small_zone(const Pages& pages, Choice choice) {
  return choice.is_free && choice.page - pages.small_zone < pages.stripes;
}

// A free page below `end` by the map, or no_page: any in the small zone, or else one of the lowest.
MEMSTRATA_HEAP_FUNCTION unsigned choose_free(const Pages& pages, unsigned end, unsigned seed) {
  const unsigned lowest = pages.map.lowest_free(0, end);
  if (lowest == no_page) return no_page;
  end = lowest < pages.small_zone ? pages.small_zone : smaller(lowest + pages.stripes, end);
  const unsigned page = pages.map.lowest_free(lowest + scatter(seed, end - lowest), end);
  return page != no_page ? page : lowest;
}

// Any page with room. A full heap makes it read the whole set, which is padded to whole looks.
MEMSTRATA_HEAP_FUNCTION Choice choose_with_room(const Pages& pages, unsigned size_class,
                                                unsigned seed) {
  compute_from_here(size_class);
  const unsigned start = scatter(seed, pages.set_words / words_per_look) * words_per_look;
  const Word* const hints = pages.hints(size_class);
  unsigned base = start;
  do {
    const bool any = any_bit(hints + base);
    for (unsigned stripe = base; any && stripe < base + words_per_look; ++stripe) {
      const Word used = load(hints + stripe);
      if (used != 0) return {lowest_bit(used) * pages.stripes + stripe, false};
    }
    base = base + words_per_look < pages.set_words ? base + words_per_look : 0;
  } while (base != start);
  return {};
}

// Replaces a choice that is none, or that leaves a zone that was never full. None if the heap is
// full.
MEMSTRATA_HEAP_FUNCTION Choice reconsider(const Pages& pages, unsigned size_class, unsigned seed,
                                          Choice choice) {
  const bool chosen = choice.page != no_page;
  if (chosen && (!leaves_small_zone(pages, choice) || load(pages.outgrown) != 0)) return choice;
  const unsigned page = choose_free(pages, chosen ? pages.small_zone : pages.count, seed);
  if (page != no_page) return {page, true};
  if (chosen) store(pages.outgrown, 1);
  return chosen ? choice : choose_with_room(pages, size_class, seed);
}

}  // namespace memstrata::heap_detail
