#pragma once

// Defined in a file that cmake/BuildInfo.cmake writes at every build.
namespace memstrata::build_info {

extern const char* const version;
extern const char* const commit;
extern const char* const compiler;
extern const char* const flags;
extern const char* const build_type;
extern const char* const google_benchmark;

}  // namespace memstrata::build_info
