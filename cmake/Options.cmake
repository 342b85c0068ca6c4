# The target memstrata_options: what every source of the project is compiled with.

include(CheckCXXCompilerFlag)

set(has_gpu_backend ON)
if(memstrata_backend MATCHES "openmp|threads|serial")
  set(has_gpu_backend OFF)
endif()

set(sve_bytes 0)
if(EXISTS /proc/sys/abi/sve_default_vector_length)
  file(STRINGS /proc/sys/abi/sve_default_vector_length sve_bytes)
endif()
memstrata_native_flags(native_flags "${CMAKE_SYSTEM_PROCESSOR}" ${sve_bytes})

# Without its vector instructions a CPU looks slower than it is. A Kokkos that was built for a CPU
# brings its own flags, and so may the user.
memstrata_names_cpu(kokkos_names_cpu "${Kokkos_ARCH}")
set(native OFF)
if(NOT has_gpu_backend AND NOT kokkos_names_cpu AND NOT CMAKE_CROSSCOMPILING
   AND NOT CMAKE_CXX_FLAGS MATCHES "-m(arch|cpu)=")
  check_cxx_compiler_flag("${native_flags}" compiler_has_native_flags)
  set(native ${compiler_has_native_flags})
endif()
option(MEMSTRATA_NATIVE "Compile the CPU's kernels for the CPU of the build machine" ${native})
option(MEMSTRATA_WERROR "Treat warnings as errors" $ENV{MEMSTRATA_WERROR})

set(memstrata_arch_flags "")
if(MEMSTRATA_NATIVE)
  set(memstrata_arch_flags ${native_flags})
endif()
if(NOT has_gpu_backend)
  target_compile_options(memstrata_kokkos INTERFACE ${memstrata_arch_flags})
endif()

add_library(memstrata_options INTERFACE)
target_include_directories(memstrata_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(
  memstrata_options INTERFACE MEMSTRATA_HAS_CUDA=$<BOOL:${MEMSTRATA_HAS_CUDA}>
                              MEMSTRATA_HAS_GPU_BACKEND=$<BOOL:${has_gpu_backend}>
                              MEMSTRATA_HAS_METIS=$<BOOL:${MEMSTRATA_HAS_METIS}>
                              MEMSTRATA_NATIVE_CUDA=$<BOOL:${MEMSTRATA_CUDA}>
                              MEMSTRATA_HAS_KOKKOS_KERNELS=$<BOOL:${MEMSTRATA_HAS_KOKKOS_KERNELS}>)
# Tables of axes and families leave members to their defaults on purpose.
target_compile_options(
  memstrata_options INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers>"
  "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers>")
if(MEMSTRATA_WERROR)
  target_compile_options(memstrata_options INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-Werror>
                         $<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>)
endif()
