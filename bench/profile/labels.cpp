#include "bench/profile/labels.hpp"

#include <cxxabi.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <vector>

#include "bench/judge/text.hpp"
#include "core/base/text.hpp"

namespace memstrata::profile {
namespace {

struct Character {
  char32_t code = 0;
  std::size_t bytes = 1;
  bool is_valid = false;
};

// Decodes the start of text that is not empty.
Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return {lead, 1, true};
  const std::size_t bytes = lead >= 0xf0 ? 4 : 2 + static_cast<std::size_t>(lead >= 0xe0);
  if (lead < 0xc2 || lead > 0xf4 || text.size() < bytes) return {};
  char32_t code = lead & (0x7fU >> bytes);
  for (const char letter : text.substr(1, bytes - 1)) {
    const auto next = static_cast<unsigned char>(letter);
    if ((next & 0xc0U) != 0x80) return {};
    code = (code << 6U) | (next & 0x3fU);
  }
  const bool is_overlong = (bytes == 3 && code < 0x800) || (bytes == 4 && code < 0x10000);
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  return is_overlong || is_surrogate || code > 0x10ffff ? Character{}
                                                        : Character{code, bytes, true};
}

// These end a line, reorder the text after them, or are not allowed in XML.
bool acts_on_layout(char32_t code) {
  return (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) ||
         code == 0xfffe || code == 0xffff;
}

// Characters from here on may be East Asian, which take two columns.
std::size_t columns_of(const Character& character) { return character.code >= 0x1100 ? 2 : 1; }

std::string demangled(const std::string& name) {
  // Words such as "i" or "3d_x" would be read as types too.
  const bool may_be_type = name.size() > 5 && name.find_first_of("NZ123456789") == 0;
  if (!may_be_type && !name.starts_with("_Z")) return name;
  const std::unique_ptr<char, decltype(&std::free)> text(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return text ? text.get() : name;
}

// Returns the complete arguments of the template that `type` starts with, even if it is cut short.
std::vector<std::string> template_arguments(std::string_view type) {
  std::vector<std::string> arguments(1);
  int depth = 0;
  for (const char letter : type) {
    if (letter == '>' || letter == ')' || letter == ']') --depth;
    if (depth == 0 && letter == '>') return arguments;
    if (depth == 1 && letter == ',') {
      arguments.emplace_back();
    } else if (depth > 0 && (letter != ' ' || !arguments.back().empty())) {
      arguments.back() += letter;
    }
    if (letter == '<' || letter == '(' || letter == '[') ++depth;
  }
  arguments.pop_back();
  return arguments;
}

// Kokkos wraps the functor of a reduction. nvcc wraps a lambda in a type that has the argument
// "__nv_dl_tag<TYPE, &FUNCTION, NUMBER>".
std::string without_wrappers(std::string type) {
  std::vector<std::string> arguments = template_arguments(type);
  if (type.substr(0, type.find('<')).ends_with("CombinedFunctorReducer") && !arguments.empty()) {
    type = arguments.front();
    arguments = template_arguments(type);
  }
  if (!type.starts_with("__nv_")) return type;
  for (const std::string& argument : arguments) {
    const std::vector<std::string> tag = template_arguments(argument);
    if (!argument.starts_with("__nv_dl_") || tag.size() < 3) continue;
    std::string function = tag[1].substr(tag[1].starts_with('&') ? 1 : 0);
    if (function.starts_with('(') && function.ends_with(')')) {
      function = function.substr(1, function.size() - 2);
    }
    return fmt::format("{}::{{lambda#{}}}", function, tag.back().substr(0, tag.back().find('u')));
  }
  return type;
}

std::string without_arguments(const std::string& text) {
  std::string kept;
  int depth = 0;
  for (const char letter : text) {
    if (letter == '<' || letter == '(') ++depth;
    if (depth == 0) kept += letter;
    if (letter == '>' || letter == ')') --depth;
  }
  return depth == 0 && kept.find("::") != std::string::npos ? kept : text;
}

}  // namespace

std::string safe_text(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const Character character = first_character(text);
    if (!character.is_valid) {
      safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    } else if (acts_on_layout(character.code)) {
      safe += fmt::format("\\u{:04x}", static_cast<std::uint32_t>(character.code));
    } else {
      safe += printable(text.substr(0, character.bytes));
    }
    text.remove_prefix(character.bytes);
  }
  return safe;
}

std::string readable_label(std::string_view label) {
  if (label.empty()) return "(no label)";
  // A slash stands between a functor and its tag.
  std::vector<std::string> parts = split(label, '/');
  for (std::string& part : parts) part = without_wrappers(demangled(part));
  if (parts.size() == 2 && parts[1].starts_with(parts[0] + "::")) return safe_text(parts[1]);
  return safe_text(judge::joined(parts, "/"));
}

std::size_t width_of(std::string_view text) {
  std::size_t columns = 0;
  while (!text.empty()) {
    const Character character = first_character(text);
    columns += columns_of(character);
    text.remove_prefix(character.bytes);
  }
  return columns;
}

std::string shortened(const std::string& text, std::size_t columns) {
  std::string plain = width_of(text) <= columns ? text : without_arguments(text);
  constexpr std::string_view of_kokkos = "Kokkos::View::";
  if (const std::size_t at = plain.find(of_kokkos); at != std::string::npos) {
    plain.erase(at, of_kokkos.size());
    if (const std::size_t how = plain.rfind(" via memset"); how != std::string::npos) {
      plain.erase(how, std::string_view(" via memset").size());
    }
  }
  const std::size_t whole = width_of(plain);
  if (whole <= columns) return plain;
  std::size_t left = whole;
  // The end of a label usually says more than its start.
  const std::size_t head = columns / 4;
  std::string start;
  std::string_view rest = plain;
  while (!rest.empty() && width_of(start) + 3 + left > columns) {
    const Character character = first_character(rest);
    if (whole - left + columns_of(character) <= head) {
      start += rest.substr(0, character.bytes);
    }
    left -= columns_of(character);
    rest.remove_prefix(character.bytes);
  }
  return start + "..." + std::string(rest);
}

}  // namespace memstrata::profile
