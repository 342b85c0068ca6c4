#include "bench/judge/selection.hpp"

// The 8-bit library cannot hold a filter that lists a thousand cases by name.
#define PCRE2_CODE_UNIT_WIDTH 32

#include <fmt/format.h>
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <boost/locale/encoding_utf.hpp>
#include <new>

#include "core/base/errors.hpp"
#include "core/base/text.hpp"
#include "core/base/words.hpp"

namespace memstrata::judge {
namespace {

// A tolerance of 100% allows a factor of 2, so greater ones have a meaning.
constexpr double most_percent = 10'000;
constexpr std::size_t longest_filter = 65'536;
// An ordinary filter takes a few hundred steps for one name.
constexpr std::uint32_t most_match_steps = 1'000'000;
constexpr std::uint32_t most_match_kib = 65'536;

template <class Type>
std::shared_ptr<Type> owned(Type* pointer, void (*release)(Type*)) {
  if (pointer == nullptr) throw std::bad_alloc();
  return {pointer, release};
}

// Bytes that are not UTF-8 are left out.
std::u32string code_points(std::string_view text) {
  return boost::locale::conv::utf_to_utf<char32_t>(text.data(), text.data() + text.size());
}

PCRE2_SPTR code_units(const std::u32string& text) {
  return reinterpret_cast<PCRE2_SPTR>(text.data());
}

std::string pcre2_message(int error) {
  std::array<PCRE2_UCHAR, 256> message{};
  const int length = pcre2_get_error_message(error, message.data(), message.size());
  return {message.begin(), message.begin() + std::max(length, 0)};
}

bool holds_text(std::string_view name, std::string_view label, const std::string& text) {
  const std::string wanted = lower_case(text);
  return lower_case(name).find(wanted) != std::string::npos ||
         lower_case(label).find(wanted) != std::string::npos;
}

}  // namespace

struct Filter::Pattern {
  std::string as_given;  // The option with its value, for messages.
  bool drops = false;
  std::shared_ptr<pcre2_code> code;
  std::shared_ptr<pcre2_match_context> limits;

  bool is_in(std::string_view subject) const {
    if (subject.empty()) return false;
    const auto data = owned(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
    const std::u32string letters = code_points(subject);
    const int outcome = pcre2_match(code.get(), code_units(letters), letters.size(), 0, 0,
                                    data.get(), limits.get());
    if (outcome >= 0 || outcome == PCRE2_ERROR_NOMATCH) return outcome >= 0;
    throw UsageError(fmt::format("{} takes too long on {}: {}", as_given, quoted_input(subject),
                                 pcre2_message(outcome)));
  }
};

Filter::Filter(const std::string& text, const std::string& option) {
  if (text.empty() || text == "all") return;
  auto pattern = std::make_shared<Pattern>();
  pattern->as_given = option + '=' + quoted_input(text);
  pattern->drops = text.front() == '-';
  const std::u32string expression = code_points(text.substr(pattern->drops ? 1 : 0));
  if (expression.size() > longest_filter) {
    throw UsageError(
        fmt::format("{} is beyond the limit of {} characters", pattern->as_given, longest_filter));
  }
  int error = 0;
  PCRE2_SIZE place = 0;
  pcre2_code* const code =
      pcre2_compile(code_units(expression), expression.size(), 0, &error, &place, nullptr);
  if (code == nullptr) {
    const bool too_large =
        error == PCRE2_ERROR_PATTERN_TOO_LARGE || error == PCRE2_ERROR_PARENTHESES_NEST_TOO_DEEP;
    throw UsageError(
        fmt::format("{} is {}: {}", pattern->as_given,
                    too_large ? "beyond the limit of a filter" : "no regular expression",
                    pcre2_message(error)));
  }
  pattern->code = owned(code, pcre2_code_free);
  pattern->limits = owned(pcre2_match_context_create(nullptr), pcre2_match_context_free);
  pcre2_set_match_limit(pattern->limits.get(), most_match_steps);
  pcre2_set_heap_limit(pattern->limits.get(), most_match_kib);
  pattern_ = std::move(pattern);
}

bool Filter::keeps(std::string_view name, std::string_view label) const {
  return !pattern_ || (pattern_->is_in(label) || pattern_->is_in(name)) != pattern_->drops;
}

void Filter::apply(Run& run) const {
  std::erase_if(run.cases,
                [this](const CaseResult& result) { return !keeps(result.name, result.label); });
  if (pattern_ && run.cases.empty()) {
    throw UsageError(fmt::format("{} leaves no case of {}", pattern_->as_given, run.path));
  }
}

double parse_percent(std::string_view text, std::string_view option) {
  const std::string word = input::keyword(text);
  const bool is_bare = !word.ends_with('%');
  const double percent =
      input::real_number(input::keyword(word.substr(0, word.size() - (is_bare ? 0 : 1))))
          .value_or(-1);
  const bool in_range = percent >= 0 && percent <= most_percent;
  if (!in_range) {
    throw UsageError(fmt::format("{}: {} is not from 0 to {} percent", option, quoted_input(text),
                                 most_percent));
  }
  if (is_bare && percent > 0 && percent < 1) {
    throw UsageError(fmt::format("{}: {:g} is ambiguous; write {:g}% or {:g}%", option, percent,
                                 percent, 100 * percent));
  }
  return percent / 100;
}

double default_tolerance_of(Part part, bool is_rate, double of_others) {
  // The rate of a PCIe link follows the host's load, and varies by a fifth from run to run.
  if (part == Part::link) return 0.25;
  // A lost memory channel costs 8% or more of a rate, and cards of one model differ by up to 5%.
  const bool is_memory = part == Part::gpu_memory || part == Part::socket_memory;
  return is_memory && is_rate ? 0.06 : of_others;
}

double default_tolerance_of(const CaseResult& result, double of_others) {
  const bool over_pcie = result.part == Part::peer_link && !result.path.starts_with("NVLink");
  return default_tolerance_of(over_pcie ? Part::link : result.part,
                              result.is_rate() && !result.is_launch_bound(), of_others);
}

Tolerances::Tolerances(const std::vector<std::string>& arguments) {
  for (const std::string& argument : arguments) {
    const std::size_t mark = argument.rfind('=');
    if (mark == 0) {
      throw UsageError(
          fmt::format("--tolerance: {} has no text before its =", quoted_input(argument)));
    }
    const bool has_text = mark != std::string::npos;
    entries_.push_back({has_text ? argument.substr(0, mark) : "",
                        parse_percent(argument.substr(has_text ? mark + 1 : 0), "--tolerance")});
  }
}

double Tolerances::of(std::string_view name, std::string_view label, double fallback) const {
  std::optional<double> own;
  for (const Entry& entry : entries_) {
    if (entry.text.empty()) {
      fallback = entry.fraction;
    } else if (holds_text(name, label, entry.text)) {
      own = entry.fraction;
    }
  }
  return own.value_or(fallback);
}

double Tolerances::of(const CaseResult& result, double fallback) const {
  return of(result.name, result.label, fallback);
}

void Tolerances::require_cases(const CaseList& cases) const {
  for (const Entry& entry : entries_) {
    const auto fits = [&entry](const CaseResult* result) {
      return holds_text(result->name, result->label, entry.text);
    };
    if (!entry.text.empty() && std::ranges::none_of(cases, fits)) {
      throw UsageError(fmt::format("--tolerance: no case has {} in its name or label",
                                   quoted_input(entry.text)));
    }
  }
}

}  // namespace memstrata::judge
