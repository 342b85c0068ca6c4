# Which processors to compile for. The functions read only their arguments, so tests can call them.

set(memstrata_nvidia_names "KEPLER|MAXWELL|PASCAL|VOLTA|TURING|AMPERE|ADA|HOPPER|BLACKWELL")

# Whether a Kokkos_ARCH names a CPU, and so brings that CPU's flags. A GPU's name brings none.
function(memstrata_names_cpu result kokkos_arch)
  set(gpus "${memstrata_nvidia_names}|AMD_GFX|VEGA|NAVI|INTEL_(GEN|DG|XEHP|PVC)")
  list(FILTER kokkos_arch EXCLUDE REGEX "^(${gpus})")
  if(kokkos_arch)
    set(${result} ON PARENT_SCOPE)
  else()
    set(${result} OFF PARENT_SCOPE)
  endif()
endfunction()

# The flags for the build machine's own CPU. `sve_bytes` is the length of its SVE registers, if any.
function(memstrata_native_flags result processor sve_bytes)
  set(flags -march=native)
  if(processor MATCHES "^(aarch64|arm64|ppc64)")
    set(flags -mcpu=native)
  endif()
  # Vectors of a fixed size go into SVE's registers only if the compiler knows their length.
  if(sve_bytes GREATER 16)
    math(EXPR bits "8 * ${sve_bytes}")
    list(APPEND flags -msve-vector-bits=${bits})
  endif()
  set(${result} ${flags} PARENT_SCOPE)
endfunction()

# Kokkos' GPU, such as HOPPER90. Without one, every generation that this CUDA supports from Volta to
# Hopper, with PTX for later ones.
function(memstrata_cuda_architectures result kokkos_arch cuda_version)
  set(architectures 75-real 80-real 90)
  if(cuda_version VERSION_LESS 13)
    list(PREPEND architectures 70-real)
  endif()
  if(kokkos_arch MATCHES "(${memstrata_nvidia_names})([0-9]+)")
    set(architectures ${CMAKE_MATCH_2})
  endif()
  set(${result} ${architectures} PARENT_SCOPE)
endfunction()
