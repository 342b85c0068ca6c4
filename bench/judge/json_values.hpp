#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "bench/judge/fact.hpp"

// These helpers build JSON. All text must be printable, and all numbers finite.
namespace memstrata::judge {

// Converts numbers, texts, and optionals and vectors of those.
struct Json : Fact {
  Json(Fact fact) : Fact(std::move(fact)) {}  // NOLINT(*-explicit-*): all of these are conversions.

  template <class Value>
  Json(const Value& from) {  // NOLINT(*-explicit-*)
    if constexpr (std::is_convertible_v<Value, std::string_view>) {
      value = std::string(from);
    } else if constexpr (requires { from.has_value(); }) {
      if (from) value = *from;
    } else if constexpr (requires { from.begin(); }) {
      List& items = value.emplace<List>();
      for (const auto& item : from) items.push_back(Json(item));
    } else {
      value = from;
    }
  }
};

inline Fact tuple_of(std::initializer_list<Json> items) {
  return {Fact::List(items.begin(), items.end())};
}

inline Fact object_of(std::initializer_list<std::pair<std::string, Json>> members) {
  Fact::Object object;
  for (const auto& [key, value] : members) object.push_back({key, value});
  return {std::move(object)};
}

}  // namespace memstrata::judge
