# The target memstrata_options: what every source of the project is compiled with.

include(CheckCXXCompilerFlag)

# Without its vector instructions a CPU looks slower than it is. A Kokkos that was built for an
# architecture brings its own flags, and so may the user.
set(native OFF)
if(memstrata_backend MATCHES "openmp|threads|serial" AND NOT Kokkos_ARCH
   AND NOT CMAKE_CROSSCOMPILING AND NOT CMAKE_CXX_FLAGS MATCHES "-m(arch|cpu)=")
  check_cxx_compiler_flag(-march=native compiler_has_march_native)
  set(native ${compiler_has_march_native})
endif()
option(MEMSTRATA_NATIVE "Compile the kernels for the CPU of the build machine" ${native})
option(MEMSTRATA_WERROR "Treat warnings as errors" $ENV{MEMSTRATA_WERROR})

set(memstrata_arch_flags "")
if(MEMSTRATA_NATIVE)
  set(memstrata_arch_flags -march=native)
endif()
target_compile_options(memstrata_kokkos INTERFACE ${memstrata_arch_flags})

add_library(memstrata_options INTERFACE)
target_include_directories(memstrata_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(
  memstrata_options INTERFACE MEMSTRATA_HAS_CUDA=$<BOOL:${MEMSTRATA_HAS_CUDA}>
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
