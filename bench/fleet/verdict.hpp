#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "bench/fleet/examination.hpp"

// Turns the readings of a fleet into its suspects. Every output format reads the Verdict.
namespace memstrata::fleet {

// A note names at most this many hosts or devices.
inline constexpr std::size_t most_names = 8;

// Where to look first for the cause of a loss.
struct LikelyPart {
  std::string_view key;  // Files have this.
  std::string_view text;
};

struct Suspect {
  const Device* device = nullptr;
  const Kind* kind = nullptr;
  LikelyPart part;
  std::vector<Finding> findings;      // The one to show is first, then the others by their loss.
  std::vector<std::string> settings;  // Each could explain it.
};

struct JudgedGroup {
  const Kind* kind = nullptr;
  std::vector<Track> tracks;
  std::vector<std::size_t> devices;  // Those that were replaced are left out.
  std::vector<Standing> standings;
};

// It points into the fleet and its baselines.
struct Verdict {
  const Fleet* fleet = nullptr;
  std::vector<JudgedGroup> groups;     // The largest is first.
  std::set<std::string> judged_hosts;  // On these a test could decide.
  std::vector<Suspect> suspects;       // The worst is first.
  std::vector<Doubt> doubts;           // The worst is first. None is about a suspect.
  std::vector<Silence> silent;
  std::size_t groups_with_common_loss = 0;
  std::map<std::size_t, const judge::Gpu*> gpus;  // See HardwareReport.
  std::vector<std::string> notes;

  const Device& device(std::size_t index) const { return fleet->devices[index]; }
  std::set<std::string> hosts_of(const JudgedGroup& group) const;
  std::vector<std::string> suspect_hosts() const;
  std::set<std::string> undecided_hosts() const;
  std::set<std::string> silent_hosts() const;

  // Returns what keeps a fleet without suspects from passing, such as "2 files left out".
  std::vector<std::string> open_questions() const;
};

// The fleet must have a file. Throws UsageError if a tolerance, or every baseline, fits nothing.
Verdict judge_fleet(const Fleet& fleet, const judge::Tolerances& tolerances,
                    const Baselines& baselines, std::optional<double> silent_days);

// These are steps of judge_fleet; see suspects.cpp and doubts.cpp. Doubts are added after suspects.
void add_suspects(const Examination& examination, Verdict& verdict);
void add_suspects(const HardwareReport& report, Verdict& verdict);
void doubt_the_unjudged(std::vector<Examination>& examinations, const Fleet& fleet);
void add_doubts(std::vector<Doubt> doubts, Verdict& verdict);

}  // namespace memstrata::fleet
