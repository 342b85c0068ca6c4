#pragma once

#include "memstrata/heap/pages.hpp"

// These functions choose the page in which an allocation of small blocks is tried next.
namespace memstrata::heap_detail {

struct Choice {
  unsigned page = no_page;
  // If this is false, the page already has the wanted size class and has room.
  bool is_free = true;
};

// Returns the stripe's lowest page that has this size class and room, or else its lowest free page.
// It takes the free page `skip` places above that instead, unless this leaves the small zone.
//
// The free slots of a crowded page lie scattered over its bitmap, and a warp needs many atomics to
// collect them. So if that has several words, a sparse page comes first, and then a free one in the
// first quarter of the heap. Beyond that quarter, memory is worth more than the time.
MEMSTRATA_HEAP_FUNCTION Choice choose_in_stripe(const Pages& pages, unsigned size_class,
                                                unsigned stripe, unsigned skip) {
  Word used = load(pages.hints(size_class) + stripe);
  const Word unused = load(pages.free_hints + stripe);
  const Word sparse = used & load(pages.sparse_hints + stripe);
  const bool has_one_word = size_class >= class_of(page_bytes / word_bits);
  if (!has_one_word && (sparse != 0 || (unused & bits_below(word_bits / 4)) != 0)) used = sparse;
  if (used != 0) return {lowest_bit(used) * pages.stripes + stripe, false};
  if (unused == 0) return {};
  const unsigned row = lowest_bit(unused);
  unsigned page = row * pages.stripes + stripe;
  const unsigned higher = page + skip * pages.stripes;
  const bool keeps_zone = higher < pages.small_zone || page >= pages.small_zone + pages.stripes;
  if ((unused >> row >> skip) % 2 == 1 && keeps_zone && higher < pages.count) page = higher;
  return {page < pages.count ? page : no_page, true};
}

// Returns whether a shard that has no page should share that of a host shard, instead of opening
// the chosen one. A page for every shard and size class would take a sixth of the heap, for a few
// bytes each. So shards share from the third page of each stripe to the end of the small zone,
// until the heap has outgrown that zone.
MEMSTRATA_HEAP_FUNCTION bool is_scarce(const Pages& pages, Choice choice) {
  return choice.is_free && choice.page >= 2 * pages.stripes &&
         choice.page < pages.small_zone + pages.stripes && load(pages.outgrown) == 0;
}

// Returns whether the choice is its stripe's first free page beyond the small zone. Higher pages
// are reached only once the zone has been full, so they need no such check.
MEMSTRATA_HEAP_FUNCTION bool leaves_small_zone(const Pages& pages, Choice choice) {
  return choice.is_free && choice.page - pages.small_zone < pages.stripes;
}

// Returns a page below `end` that the page map shows as free, or no_page. It is any page of the
// small zone if that has one, and otherwise one of the lowest free pages.
MEMSTRATA_HEAP_FUNCTION unsigned choose_free(const Pages& pages, unsigned end, unsigned seed) {
  const unsigned lowest = pages.map.lowest_free(0, end);
  if (lowest == no_page) return no_page;
  end = lowest < pages.small_zone ? pages.small_zone : smaller(lowest + pages.stripes, end);
  const unsigned page = pages.map.lowest_free(lowest + scatter(seed, end - lowest), end);
  return page != no_page ? page : lowest;
}

// Returns any stripe of a hint set that has pages which `allowed(stripe)` has too, with those
// pages. If there is none it reads the whole set, which is padded to a multiple of words_per_look.
template <class Allowed>
MEMSTRATA_HEAP_FUNCTION Found find_in_set(const Pages& pages, const Word* set, unsigned seed,
                                          const Allowed& allowed) {
  const unsigned start = scatter(seed, pages.set_words / words_per_look) * words_per_look;
  unsigned base = start;
  do {
    const bool any = any_bit(set + base);
    MEMSTRATA_HEAP_RARE_LOOP
    for (unsigned stripe = base; any && stripe < base + words_per_look; ++stripe) {
      const Word found = load(set + stripe) & allowed(stripe);
      if (found != 0) return {stripe, found};
    }
    base = base + words_per_look < pages.set_words ? base + words_per_look : 0;
  } while (base != start);
  return {};
}

// Returns any page that has this size class and room.
MEMSTRATA_HEAP_FUNCTION Choice choose_with_room(const Pages& pages, unsigned size_class,
                                                unsigned seed) {
  compute_from_here(size_class);
  const Found found =
      find_in_set(pages, pages.hints(size_class), seed, [](unsigned) { return ~Word{0}; });
  if (found.bits == 0) return {};
  return {lowest_bit(found.bits) * pages.stripes + found.index, false};
}

// Chooses again if `choice` has no page, or would leave a small zone that has never been full. The
// result has no page if the heap is full.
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
