#pragma once

#include <array>
#include <string_view>

#include "core/family/workload.hpp"

namespace memstrata::memory_type {

// Describes one way for a program to hold its buffers and to get them to the GPU and back.
struct Type {
  enum class Host { managed, pinned, pageable, registered };
  enum class Move {
    none,      // The kernel works on the host's buffers.
    advise,    // This is `none`, with advice that is given once.
    fault,     // This is `none` with pauses, so that the driver never stops migrating.
    never,     // This is `none`, with the advice to leave the buffers on the host.
    prefetch,  // The buffers are prefetched both ways.
    copy,      // The buffers are copied to and from the device's own.
  };

  std::string_view name;
  Host host;
  Move move;
  bool async = false;  // The host waits once, and not after each step.
};

inline constexpr std::array<Type, 13> types = {{
    {"managed_hints", Type::Host::managed, Type::Move::prefetch},
    {"managed_hints_async", Type::Host::managed, Type::Move::prefetch, true},
    {"managed", Type::Host::managed, Type::Move::none},
    {"zero_copy", Type::Host::pinned, Type::Move::none},
    {"pageable", Type::Host::pageable, Type::Move::copy},
    {"pageable_async", Type::Host::pageable, Type::Move::copy, true},
    {"pinned", Type::Host::pinned, Type::Move::copy},
    {"pinned_async", Type::Host::pinned, Type::Move::copy, true},
    {"managed_advise", Type::Host::managed, Type::Move::advise},
    {"registered", Type::Host::registered, Type::Move::copy},
    {"system", Type::Host::pageable, Type::Move::none},
    {"managed_migrating", Type::Host::managed, Type::Move::fault},
    {"managed_unmoved", Type::Host::managed, Type::Move::never},
}};

// The parameters of one case of MemoryType.
struct TripConfig {
  Type type;
  std::int64_t count = 0;  // Each of the three buffers has this many floats.
  std::int64_t side = 0;   // This is the side of the matrices, or 0 for an addition.
  bool concurrent_managed_access = true;
  std::uint64_t seed = 0;
};

std::unique_ptr<Workload> create_workload(const TripConfig& trip);

}  // namespace memstrata::memory_type
