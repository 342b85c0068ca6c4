#include "bench/profile/tool/recorder.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

namespace memstrata::profile {
namespace {

// A call that throws is never ended, so the oldest open calls are dropped beyond this many.
constexpr std::size_t max_open_calls = 64;

bool is_host_execution(std::string_view space) {
  return space == "Serial" || space == "OpenMP" || space == "Threads" || space == "HPX";
}

// Kokkos gives these labels to the value in a fill, and to the variable in a copy of one element.
bool is_scalar(const CopySide& side) { return side.label == "Scalar" || side.label == "(none)"; }

struct Declaration {
  std::optional<double> bytes, flops;
};

// Parses settings such as "bytes=1e6 flops=200", between which there may be spaces and commas.
std::optional<Declaration> parse_declaration(std::string_view text) {
  constexpr std::string_view separators = " \t,";
  Declaration declared;
  while (text.find_first_not_of(separators) != std::string_view::npos) {
    text.remove_prefix(text.find_first_not_of(separators));
    const std::string_view setting = text.substr(0, text.find_first_of(separators));
    text.remove_prefix(setting.size());
    const bool is_bytes = setting.starts_with("bytes=");
    if (!is_bytes && !setting.starts_with("flops=")) return std::nullopt;
    double value = 0;
    const char* end = setting.data() + setting.size();
    const auto parsed = std::from_chars(setting.data() + setting.find('=') + 1, end, value);
    if (parsed.ec != std::errc{} || parsed.ptr != end) return std::nullopt;
    if (!std::isfinite(value) || value < 0 || value > 1e30) return std::nullopt;
    (is_bytes ? declared.bytes : declared.flops) = value;
  }
  if (!declared.bytes && !declared.flops) return std::nullopt;
  return declared;
}

}  // namespace

bool is_host_memory(std::string_view space) {
  return space == "HBW" || space.find("Host") != std::string_view::npos;
}

std::string_view execution_space(std::uint32_t device) {
  // The top 8 bits are Kokkos' DeviceType. Kokkos 3.4 ends its list after SYCL.
  constexpr std::array names{"Serial", "OpenMP",  "Cuda", "HIP",    "OpenMPTarget",
                             "HPX",    "Threads", "SYCL", "OpenACC"};
  const std::uint32_t type = device >> 24U;
  return type < names.size() ? names[type] : "Unknown";
}

Recorder::Recorder(const std::string& folder, bool traces_cuda, double budget,
                   std::uint64_t start_ns)
    : ledger_(folder, start_ns),
      sampler_(budget, start_ns),
      gpu_calls_(ledger_, sampler_),
      traces_cuda_(traces_cuda) {}

void Recorder::push_region(std::string_view label, std::uint64_t now_ns) {
  Thread& thread = this_thread();
  ledger_.note_time(now_ns);
  if (thread.regions.size() == max_region_depth) {
    ++thread.deeper_regions;
    return;
  }
  const EntryRef entry = ledger_.entry({EntryKind::region, Timing::host, thread.region(), label});
  ++entry.totals->calls;
  thread.regions.push_back({entry, now_ns});
}

void Recorder::pop_region(std::uint64_t now_ns) {
  Thread& thread = this_thread();
  ledger_.note_time(now_ns);
  if (thread.deeper_regions > 0) {
    --thread.deeper_regions;
  } else if (!thread.regions.empty()) {
    thread.regions.back().entry.totals->host_ns += now_ns - thread.regions.back().start_ns;
    thread.regions.pop_back();
  }
}

void Recorder::mark_event(std::string_view text) {
  if (!text.starts_with(declaration_prefix)) return;
  if (const auto declared = parse_declaration(text.substr(declaration_prefix.size()))) {
    Thread& thread = this_thread();
    if (declared->bytes) thread.declared_bytes = declared->bytes;
    if (declared->flops) thread.declared_flops = declared->flops;
  } else if (ledger_.header().bad_declarations++ == 0) {
    set_text(ledger_.header().first_bad_declaration, text);
  }
}

void Recorder::take_declaration(Thread& thread, Totals& totals) {
  if (const auto bytes = std::exchange(thread.declared_bytes, std::nullopt)) {
    totals.declared_bytes += *bytes;
    ++totals.calls_with_bytes;
  }
  if (const auto flops = std::exchange(thread.declared_flops, std::nullopt)) {
    totals.declared_flops += *flops;
    ++totals.calls_with_flops;
  }
}

SpaceUse* Recorder::space_use(std::string_view space) {
  for (SpaceUse& use : ledger_.header().spaces) {
    if (use.name[0] == '\0') set_text(use.name, space);
    if (use.name.data() == space) return &use;
  }
  return nullptr;
}

void Recorder::allocate(std::string_view space, std::string_view label, std::uint64_t bytes) {
  SpaceUse* use = space_use(space);
  if (use == nullptr) return;
  ++use->allocations;
  use->live_bytes += bytes;
  use->peak_bytes = std::max(use->peak_bytes, use->live_bytes);
  if (bytes > use->largest_bytes) {
    use->largest_bytes = bytes;
    set_text(use->largest_label, label);
  }
}

void Recorder::deallocate(std::string_view space, std::uint64_t bytes) {
  // Kokkos allocates its own scratch memory before it loads a tool.
  if (SpaceUse* use = space_use(space)) use->live_bytes -= std::min(bytes, use->live_bytes);
}

Timing Recorder::timing_of(bool on_host, bool on_cuda) const {
  if (on_host) return Timing::host;
  return on_cuda && traces_cuda_ ? Timing::traced : Timing::fenced;
}

Recorder::OpenCall* Recorder::open_copy() {
  std::vector<OpenCall>& calls = this_thread().calls;
  return !calls.empty() && calls.back().is_copy ? &calls.back() : nullptr;
}

Recorder::OpenCall& Recorder::open_call(Thread& thread, const EntryKey& key, std::uint64_t now_ns) {
  // Nothing but Kokkos' own work runs inside a copy, so a copy that is still open has thrown.
  if (open_copy() != nullptr) thread.calls.pop_back();
  if (thread.calls.size() == max_open_calls) thread.calls.erase(thread.calls.begin());
  ledger_.note_time(now_ns);
  Totals* totals = ledger_.entry(key).totals;
  ++totals->calls;
  return thread.calls.emplace_back(
      OpenCall{++last_id_, totals, key.timing, key.kind == EntryKind::deep_copy, now_ns});
}

void Recorder::close_call(Thread& thread, std::uint64_t now_ns) {
  const OpenCall call = std::move(thread.calls.back());
  thread.calls.pop_back();
  if (!thread.calls.empty()) thread.calls.back().nested_ns += now_ns - call.start_ns;
  const Interval worked{std::min(call.start_ns + call.waited_ns, now_ns), now_ns};
  const std::uint64_t own_ns = worked.ns() - std::min(call.nested_ns, worked.ns());
  call.totals->host_ns += own_ns;
  ledger_.note_time(now_ns);
  if (call.gpu_call) {
    gpu_calls_.end(*call.gpu_call);
  } else {
    Ledger::add_call_time(*call.totals, own_ns);
    ledger_.add_busy(*call.totals, worked);
  }
}

std::uint64_t Recorder::begin_kernel(EntryKind kind, std::string_view label, std::string_view space,
                                     std::uint64_t now_ns) {
  if (open_copy() != nullptr && label.starts_with("Kokkos::")) return 0;
  Thread& thread = this_thread();
  const Timing timing = timing_of(is_host_execution(space), space == "Cuda");
  const OpenCall& call =
      open_call(thread, {kind, timing, thread.region(), label, {}, space}, now_ns);
  if (!label.starts_with("Kokkos::View::")) take_declaration(thread, *call.totals);
  return call.id;
}

void Recorder::end_kernel(std::uint64_t id, std::uint64_t now_ns) {
  Thread& thread = this_thread();
  const auto call = std::ranges::find(thread.calls, id, &OpenCall::id);
  if (call == thread.calls.end()) return;
  thread.calls.erase(call + 1, thread.calls.end());
  close_call(thread, now_ns);
}

std::uint64_t Recorder::begin_copy(const DeepCopy& copy, std::uint64_t now_ns) {
  if (OpenCall* outer = open_copy(); outer != nullptr && outer->destination == copy.to.data) {
    ++outer->nested_copies;
    return 0;
  }
  Thread& thread = this_thread();
  const auto either_has = [&](std::string_view part) {
    return std::min(copy.to.space.find(part), copy.from.space.find(part)) != std::string_view::npos;
  };
  const bool on_host = is_host_memory(copy.to.space) && is_host_memory(copy.from.space);
  const Timing timing = timing_of(on_host, either_has("Cuda"));
  const auto label_of = [](const CopySide& side) {
    return is_scalar(side) ? "Scalar" : side.label;
  };
  OpenCall& call = open_call(thread,
                             {EntryKind::deep_copy, timing, thread.region(), label_of(copy.to),
                              label_of(copy.from), copy.to.space, copy.from.space},
                             now_ns);
  call.destination = copy.to.data;
  Totals& totals = *call.totals;
  if (copy.to.data == copy.from.data) {
    ++totals.self_copies;
    return 0;
  }
  Ledger::add_copied_bytes(totals, copy.bytes);
  call.uses_host_memory =
      copy.to.space == "Host" || (copy.from.space == "Host" && !is_scalar(copy.from));
  if (is_scalar(copy.to) || is_scalar(copy.from) || copy.bytes == 0) return 0;
  // A trace tells pageable memory from registered memory. Without one, only the space's name does.
  if (timing == Timing::fenced && call.uses_host_memory) ++totals.pageable_copies;

  // Reading managed memory would migrate it, and only a trace can read a GPU's memory.
  if (!sampler_.enabled() || timing == Timing::fenced || either_has("UVM")) return 0;
  std::uint64_t& next = next_comparisons_.try_emplace(&totals, 2).first->second;
  const std::int64_t credit_ns = sampler_.credit_ns(now_ns);
  if (totals.calls < next || (next > 2 && credit_ns <= -Sampler::overdraft_ns)) return 0;
  // Odd and even calls take turns, since a program may alternate between two buffers.
  next = 2 * totals.calls - (totals.calls % 2 == 0 ? 1 : 0);
  return static_cast<std::uint64_t>(std::max<std::int64_t>(credit_ns + Sampler::overdraft_ns, 1));
}

void Recorder::compared(std::optional<bool> equal, Interval during) {
  OpenCall* call = open_copy();
  if (call == nullptr) return;
  call->totals->compared_copies += equal ? 1 : 0;
  call->totals->needless_copies += equal.value_or(false) ? 1 : 0;
  call->start_ns = during.end_ns;
  ledger_.add_overhead(*call->totals, during);
  sampler_.spend(during.ns());
}

bool Recorder::copy_needs_fence() {
  const OpenCall* call = open_copy();
  return call != nullptr && call->timing == Timing::fenced;
}

void Recorder::end_copy(std::uint64_t now_ns) {
  OpenCall* call = open_copy();
  if (call == nullptr) return;
  if (call->nested_copies > 0) {
    --call->nested_copies;
  } else {
    close_call(this_thread(), now_ns);
  }
}

void Recorder::begin_fence(std::uint64_t now_ns) { this_thread().fence_start_ns = now_ns; }

// While kernels are not fenced, a copy on the host first waits for whatever the GPU has queued.
void Recorder::end_fence(std::uint64_t now_ns) {
  OpenCall* call = open_copy();
  if (!traces_cuda_ || call == nullptr || call->gpu_call) return;
  call->waited_ns += now_ns - this_thread().fence_start_ns;
}

bool Recorder::launch(const GpuLaunch& launch, std::uint64_t now_ns) {
  Thread& thread = this_thread();
  if (!thread.calls.empty() && thread.calls.back().timing == Timing::traced) {
    OpenCall& call = thread.calls.back();
    if (!call.gpu_call) {
      call.gpu_call =
          std::make_shared<GpuCall>(GpuCall{call.totals, call.is_copy, call.uses_host_memory});
    }
    return gpu_calls_.launch(launch, call.gpu_call, thread.region(), now_ns);
  }
  std::shared_ptr<GpuCall> foreign;
  if (!launch.kernel.empty()) {
    const EntryRef entry = ledger_.entry(
        {EntryKind::foreign_kernel, Timing::traced, thread.region(), launch.kernel, {}, "Cuda"});
    ++entry.totals->calls;
    take_declaration(thread, *entry.totals);
    foreign = std::make_shared<GpuCall>(GpuCall{.totals = entry.totals, .ended = true});
  }
  return gpu_calls_.launch(launch, foreign, thread.region(), now_ns);
}

void Recorder::leave_out(Interval interval) {
  std::vector<OpenCall>& calls = this_thread().calls;
  if (!calls.empty()) calls.back().waited_ns += interval.ns();
}

void Recorder::add_overhead(Interval interval) {
  ledger_.add_overhead(unattributed_, interval);
  sampler_.spend(interval.ns());
}

}  // namespace memstrata::profile
