#pragma once

namespace memstrata::exit_code {

inline constexpr int passed = 0;
inline constexpr int failed = 1;
inline constexpr int usage = 2;
inline constexpr int missed = 3;
inline constexpr int signal_base = 128;

}  // namespace memstrata::exit_code
