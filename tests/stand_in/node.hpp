#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Describes the node that the stand-in for the CUDA runtime and NVML shows. It comes from the
// environment, so that workers and MPI ranks see it too:
//
//   STAND_IN="gpus=8 link_width@5=8"   sets a value for all GPUs, or after @ for one
//   STAND_IN_FOLDER=/some/folder       lets the processes that share it see each other's contexts
//
// A GPU's number here is its place in the host, whatever CUDA_VISIBLE_DEVICES says.
namespace memstrata::stand_in {

// node.cpp lists the settings. An unknown name ends the process.
double setting(std::string_view name, int gpu = -1);
int whole_setting(std::string_view name, int gpu = -1);

// Returns the GPUs that CUDA shows, by ordinal.
std::vector<int> visible_gpus();

std::string uuid_of(int gpu);

// Records whether this process has a context on the GPU.
void set_has_context(int gpu, bool has_context);

// Returns the numbers of all processes with a context on the GPU.
std::vector<unsigned> processes_on(int gpu);

// Counts what this process has done on a GPU, since some readings depend on that.
struct Activity {
  bool has_context = false;
  int copies = 0;
  bool woke_link = false;
};
Activity& activity_on(int gpu);

// Every two neighbouring GPUs share a PCIe switch, and every four a socket.
inline int switch_of(int gpu) { return gpu / 2; }
inline int socket_of(int gpu) { return gpu / 4; }

// Returns the GPU at the other end of an NVLink, or nothing if that is a switch.
std::optional<int> nvlink_end(int gpu, int link);

// Returns how many active NVLinks of `gpu` can carry a copy to `other`.
int nvlinks_towards(int gpu, int other);

// These are an H100's.
inline constexpr unsigned nvlink_megabytes_per_second = 26'562;
inline constexpr int memory_kilohertz = 2'619'000;
inline constexpr int memory_bus_bits = 5120;

}  // namespace memstrata::stand_in
