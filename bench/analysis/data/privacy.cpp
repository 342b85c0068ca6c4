#include "bench/analysis/data/privacy.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <memory>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>

#include "bench/judge/shareable.hpp"
#include "core/base/text.hpp"

namespace memstrata::analysis {
namespace {

using judge::Fact;

// Replaces every match of a regular expression.
class Substitution {
 public:
  Substitution(const std::string& pattern, std::string_view replacement)
      : code_(nullptr, pcre2_code_free), replacement_(replacement) {
    int error = 0;
    PCRE2_SIZE offset = 0;
    code_.reset(pcre2_compile(bytes(pattern), pattern.size(), 0, &error, &offset, nullptr));
    if (!code_) throw std::logic_error("this is no regular expression: " + pattern);
  }

  // A text that takes too long to search cannot be shown to be harmless, so none of it is kept.
  std::string operator()(const std::string& text) const {
    std::string changed(4 * text.size() + 16, '\0');
    PCRE2_SIZE size = changed.size();
    const int count =
        pcre2_substitute(code_.get(), bytes(text), text.size(), 0, PCRE2_SUBSTITUTE_GLOBAL, nullptr,
                         nullptr, bytes(replacement_), replacement_.size(),
                         reinterpret_cast<PCRE2_UCHAR*>(changed.data()), &size);
    return count < 0 ? "(left out)" : changed.substr(0, size);
  }

 private:
  static PCRE2_SPTR bytes(std::string_view text) {
    return reinterpret_cast<PCRE2_SPTR>(text.data());
  }

  std::unique_ptr<pcre2_code, decltype(&pcre2_code_free)> code_;
  std::string_view replacement_;
};

// Keeps the name of a file, as a case's name does, but none of its folders.
std::string without_paths_and_uuids(std::string text) {
  // A path starts a word or follows a compiler's flag, unlike the slashes of GB/s and
  // Stream/op:dot. In a profile it can also follow a region's slash.
  static const std::string root = R"((?:(?<![\w/%<)\]}*.~\x80-\xff-])|(?<=[^:/]/)))"
                                  R"(((?:-[A-Za-z]++)?)(?:~[\w-]*+|\.\.?)?/++)";
  // A folder's name may hold spaces, but not before the next flag or path.
  static const std::string folders = R"((?:[^\s/:,;](?:[^\s/:,;]| (?![-/])){0,254}+/++)*+)";
  // Only a known ending tells a file from a folder such as /home/ann.lee.
  static const std::string file = R"([^\s/:,;]{1,255}?\.(?i:mtx|json|csv|txt|t?gz|tar|zip|so)\b)";
  static const std::array substitutions = {
      Substitution(root + folders + "(?=" + file + ')', "$1"),
      Substitution(root + R"((?=[^\s:,;'"]))" + folders + R"([^\s:,;'"]*+)", "$1(path)"),
      // These are the folders of a relative path.
      Substitution(R"((?<![\w.~+/\x80-\xff-])(?:[\w.~+\x80-\xff-]++/++)++)"
                   R"((?=[\w.+\x80-\xff-]{1,255}\.[A-Za-z]))",
                   ""),
      // NVIDIA's variables also take the first digits of a UUID.
      Substitution(R"((?i)(GPU|MIG)-[\da-f]{4}[-\da-f]*+|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12})",
                   "(UUID)")};
  for (const Substitution& substitute : substitutions) text = substitute(text);
  return text;
}

class Redactor {
 public:
  explicit Redactor(const std::vector<judge::Run>& runs) {
    for (const judge::Run& run : runs) {
      for (const judge::Rank& rank : run.ranks) add_host(rank.host);
      add_host(run.context["host_name"].text());
      for (const auto* findings : {&run.misses, &run.undecided}) {
        for (const judge::RecordedFinding& finding : *findings) add_host(finding.host);
      }
    }
    for (const auto& [host, alias] : std::map(aliases_)) {
      if (std::isalpha(static_cast<unsigned char>(host.front())) == 0) continue;
      aliases_.emplace(host.substr(0, host.find('.')), alias);
    }
    for (const auto& entry : aliases_) lengths_.insert(entry.first.size());
  }

  void redact(judge::Run& run) const {
    if (auto* members = std::get_if<Fact::Object>(&run.context.value)) redact_context(*members);
    redact(run.name);
    for (judge::Rank& rank : run.ranks) {
      rank = {rank.number, without_hosts(rank.host), without_paths_and_uuids(rank.device_name), {}};
    }
    for (auto* findings : {&run.misses, &run.undecided}) {
      for (judge::RecordedFinding& finding : *findings) {
        finding.host = without_hosts(finding.host);
        redact(finding.text);
      }
    }
    for (judge::CaseResult& result : run.cases) redact(result);
  }

 private:
  void add_host(const std::string& host) {
    if (host.empty()) return;
    aliases_.emplace(lower_case(host), "host " + std::to_string(aliases_.size() + 1));
  }

  // Replaces whole words, the longest name first.
  std::string without_hosts(const std::string& text) const {
    const std::string lower = lower_case(text);
    const auto is_in_word = [&text](std::size_t place) {
      return place < text.size() && std::isalnum(static_cast<unsigned char>(text[place])) != 0;
    };
    std::string changed;
    for (std::size_t place = 0; place < text.size();) {
      auto found = aliases_.end();
      for (const std::size_t length : lengths_) {
        if (found != aliases_.end() || is_in_word(place - 1)) break;
        if (!is_in_word(place + length)) found = aliases_.find(lower.substr(place, length));
      }
      changed += found == aliases_.end() ? text.substr(place, 1) : found->second;
      place += found == aliases_.end() ? 1 : found->first.size();
    }
    return changed;
  }

  void redact(std::string& text) const { text = without_hosts(without_paths_and_uuids(text)); }

  void redact(judge::CaseResult& result) const {
    for (judge::AxisValue& axis : result.axes) {
      auto* word = std::get_if<std::string>(&axis.value);
      if (word == nullptr) continue;
      const std::string shown = without_paths_and_uuids(*word);
      const std::size_t place = result.name.find(':' + *word);
      if (place != std::string::npos) result.name.replace(place + 1, word->size(), shown);
      *word = shown;
    }
    redact(result.label);
    redact(result.message);
    for (std::string& remark : result.remarks) redact(remark);
    for (judge::RankResult& rank : result.ranks) redact(rank.message);
    for (judge::RankProblem& problem : result.rank_problems) redact(problem.message);
  }

  // A page also shows these keys, which hold text that bench or the user wrote, with all that is
  // nested in them.
  static bool is_free_text(std::string_view key) {
    static constexpr std::string_view keys[] = {
        "advice",         "binding", "caveats",    "findings",          "host_name", "load_avg",
        "measured_again", "misses",  "model_file", "runtime_variables", "undecided", "verdict"};
    return std::ranges::count(keys, key) > 0;
  }

  void redact_context(Fact::Object& members, bool in_free_text = false) const {
    std::erase_if(members, [in_free_text](const auto& member) {
      return !in_free_text && !is_free_text(member.key) && !judge::is_shareable_key(member.key);
    });
    for (auto& [key, fact] : members) {
      // The name of a case must still find that case.
      if (key != "name") redact(fact, in_free_text || is_free_text(key));
    }
  }

  // A host may be named after its hardware, so the other keys keep such a word.
  void redact(Fact& fact, bool is_free) const {
    if (auto* text = std::get_if<std::string>(&fact.value)) {
      *text = without_paths_and_uuids(*text);
      if (is_free) *text = without_hosts(*text);
    } else if (auto* list = std::get_if<Fact::List>(&fact.value)) {
      for (Fact& item : *list) redact(item, is_free);
    } else if (auto* members = std::get_if<Fact::Object>(&fact.value)) {
      redact_context(*members, is_free);
    }
  }

  std::map<std::string, std::string> aliases_;  // Its keys are in lower case.
  std::set<std::size_t, std::greater<>> lengths_;
};

}  // namespace

void redact(std::vector<judge::Run>& runs) {
  const Redactor redactor(runs);
  for (judge::Run& run : runs) redactor.redact(run);
}

}  // namespace memstrata::analysis
