#include "bench/predict/model/gpu/multiprocessor.hpp"

#include <queue>
#include <utility>

#include "core/base/sizes.hpp"
#include "core/machine/gpu_facts.hpp"

namespace memstrata::model::gpu {
namespace {

using Kind = Instruction::Kind;

// Most of a warp's instructions wait for the one before, which is assumed to take this many cycles.
constexpr double instruction_cycles = 4;
// While L1 is backed up, a warp is assumed to yield to the others after this many accesses.
constexpr int accesses_in_turn = 4;

// The teams' scratch is taken from L1, but a small part always remains a cache.
std::int64_t cache_beside(const Kernel& kernel, const Machine& machine) {
  const std::int64_t whole = machine.device.cache_bytes(1);
  const std::int64_t scratch =
      resident_teams(kernel, machine) * (kernel.scratch_bytes + reserved_scratch);
  return std::max(whole - scratch, whole / 8);
}

class Multiprocessor {
 public:
  Multiprocessor(const Kernel& kernel, std::span<const std::int64_t> teams,
                 const Surroundings& around, const Rates& rates)
      : kernel_(kernel),
        numbers_(teams),
        team_warps_(static_cast<int>(divide_up(kernel.team_size, rates.machine.device.warp_width))),
        teams_(resident_teams(kernel, rates.machine)),
        warps_(teams_.size() * team_warps_),
        traces_(warps_.size(), Warp(rates.machine.device)),
        memory_(cache_beside(kernel, rates.machine), around, rates),
        misses_in_bursts_(kernel.stages || around.reaches_all_early),
        // A multiprocessor can start any instruction as often as a multiply-add in float.
        issue_seconds_(rates.multiply_add[0].seconds * rates.machine.device.warp_width *
                       rates.machine.device.units),
        start_seconds_(rates.thread_start * range_team_size * rates.machine.device.units) {}

  Timeline run() {
    for (int slot = 0; slot < std::ssize(teams_); ++slot) start_team(slot, 0);
    while (!ready_.empty()) {
      const auto [now, warp] = ready_.top();
      ready_.pop();
      advance(warp, now);
    }
    timeline_.usage = memory_.usage;
    timeline_.end = std::max(timeline_.end, memory_.idle_from());
    const double work = work_at_last_start_ - work_at_first_end_;
    timeline_.at_full_pace =
        work > 0 ? work_ * (timeline_.last_start - first_end_) / work : timeline_.end;
    return timeline_;
  }

 private:
  struct RunningWarp {
    std::size_t next = 0;
    std::size_t next_request = 0;
    double arrival = 0;  // All that it has loaded so far is there at this time.
  };

  struct RunningTeam {
    std::size_t place = 0;  // This is its place among the teams that are run.
    double start = 0;
    int warps = 0;             // This many have not ended.
    double gathers = 0;        // Its warps request this many gathered lines.
    double requested = 0;      // They have requested this many so far.
    double announced = 0;      // The misses of this many have been made due.
    std::vector<int> waiting;  // These warps are at a barrier.
  };

  void start_team(int slot, double now) {
    const std::size_t place = timeline_.durations.size();
    if (place == numbers_.size()) return;
    timeline_.durations.push_back(0);
    timeline_.last_start = now;
    work_at_last_start_ = work_;
    RunningTeam& team = teams_[slot] = {place, now, team_warps_};
    const int first = slot * team_warps_;
    const std::span traces = std::span(traces_).subspan(first, team_warps_);
    for (Warp& trace : traces) trace.clear();
    kernel_.trace(numbers_[place], traces);
    const double start = starts_.serve(now, start_seconds_);
    for (int number = first; number < first + team_warps_; ++number) {
      team.gathers += static_cast<double>(traces_[number].gathers);
      warps_[number] = {};
      ready_.emplace(start, number);
    }
  }

  // Runs a warp until it must wait.
  void advance(int number, double now) {
    RunningWarp& warp = warps_[number];
    const Warp& trace = traces_[number];
    RunningTeam& team = teams_[number / team_warps_];
    int accesses = 0;
    while (warp.next < trace.program.size()) {
      const Instruction& instruction = trace.program[warp.next++];
      ++work_;
      double resumes = now;
      if (instruction.kind == Kind::barrier) return wait_for_team(team, number, now);
      if (instruction.kind == Kind::wait) {
        resumes = warp.arrival;
      } else if (instruction.kind == Kind::compute) {
        const double seconds = instruction.count * issue_seconds_;
        memory_.usage.instructions += seconds;
        resumes = issue_.serve(now, seconds) - seconds +
                  std::max(seconds, instruction.count * instruction_cycles * memory_.cycle);
      } else {
        const auto lines = std::span(trace.requests).subspan(warp.next_request, instruction.lines);
        if (instruction.use == Array::Use::gathered) announce(team, instruction.lines);
        warp.arrival = std::max(warp.arrival, memory_.serve(instruction, lines, now));
        warp.next_request += instruction.lines;
        if (++accesses >= accesses_in_turn) resumes = memory_.has_room();
      }
      if (resumes > now) {
        ready_.emplace(resumes, number);
        return;
      }
    }
    if (--team.warps == 0) end_team(number / team_warps_, now);
  }

  // Makes the misses of the team's next gathers due. In a burst, those of a long stretch all come
  // at its start.
  void announce(RunningTeam& team, int lines) {
    constexpr double burst_lines = 8192;
    const double stretch = misses_in_bursts_ ? burst_lines : lines;
    team.requested += lines;
    if (team.requested <= team.announced) return;
    const double more = std::min(stretch, team.gathers - team.announced);
    team.announced += more;
    memory_.expect_gathers(more / team.gathers);
  }

  void wait_for_team(RunningTeam& team, int warp, double now) {
    team.waiting.push_back(warp);
    if (std::ssize(team.waiting) < team.warps) return;
    for (const int waiting : std::exchange(team.waiting, {})) ready_.emplace(now, waiting);
  }

  void end_team(int slot, double now) {
    if (work_at_first_end_ == 0) {
      first_end_ = now;
      work_at_first_end_ = work_;
    }
    timeline_.end = now;
    timeline_.durations[teams_[slot].place] = now - teams_[slot].start;
    start_team(slot, now);
  }

  using Event = std::pair<double, int>;  // A warp is ready at a time.

  const Kernel& kernel_;
  std::span<const std::int64_t> numbers_;
  int team_warps_;
  std::vector<RunningTeam> teams_;
  std::vector<RunningWarp> warps_;
  std::vector<Warp> traces_;
  MemoryPath memory_;
  bool misses_in_bursts_;
  double issue_seconds_;
  double start_seconds_;
  Queue issue_;
  Queue starts_;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> ready_;
  Timeline timeline_;
  // The work counts the recorded instructions that have run.
  double work_ = 0;
  double work_at_first_end_ = 0;
  double work_at_last_start_ = 0;
  double first_end_ = 0;
};

}  // namespace

int resident_teams(const Kernel& kernel, const Machine& machine) {
  const Device& device = machine.device;
  std::int64_t threads = machine.threads / device.units;
  if (kernel.most_threads > 0) threads = std::min<std::int64_t>(threads, kernel.most_threads);
  const std::int64_t by_scratch = device.cache_bytes(1) / (kernel.scratch_bytes + reserved_scratch);
  // No GPU holds more, whatever a model's file says.
  constexpr std::int64_t most_teams = 64;
  return static_cast<int>(
      std::clamp<std::int64_t>(std::min(threads / kernel.team_size, by_scratch), 1, most_teams));
}

Timeline run_teams(const Kernel& kernel, std::span<const std::int64_t> teams,
                   const Surroundings& surroundings, const Rates& rates) {
  return Multiprocessor(kernel, teams, surroundings, rates).run();
}

}  // namespace memstrata::model::gpu
