# What find_package(memstrata) finds: memstrata::heap, memstrata::sparse, memstrata::harness and
# memstrata::families.

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_DATADIR}/cmake/memstrata)

install(TARGETS memstrata_heap EXPORT memstrata INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY allocator/include/ bench/include/ core/sparse/include/ TYPE INCLUDE)

# These are what memstrata/harness.hpp and memstrata/sparse.hpp include.
set(details ${CMAKE_INSTALL_INCLUDEDIR}/memstrata/detail)
foreach(header
        bench/program bench/results/build_info bench/run/thread_binding core/base/errors
        core/base/job core/base/portable core/base/random core/base/sizes
        core/family/axis core/family/family core/family/footprint core/family/point
        core/family/workload core/kokkos/check core/kokkos/form core/kokkos/kokkos core/kokkos/target
        core/machine/host_memory core/machine/machine core/sparse/spmv/format)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES ${header}.hpp DESTINATION ${details}/${folder})
endforeach()
set_target_properties(memstrata_public_harness PROPERTIES EXPORT_NAME harness)
# cmake/TargetBuild.cmake recognizes the targets that link it by this.
target_compile_definitions(memstrata_public_harness INTERFACE MEMSTRATA_LINKS_HARNESS)
install(TARGETS memstrata_public_harness EXPORT memstrata
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} ${details})
set_target_properties(memstrata_spmv PROPERTIES EXPORT_NAME sparse)
target_compile_features(memstrata_spmv INTERFACE cxx_std_17)
install(TARGETS memstrata_spmv EXPORT memstrata
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} ${details})
set_target_properties(memstrata_builtin PROPERTIES EXPORT_NAME families)
install(TARGETS memstrata_builtin EXPORT memstrata)
if(MEMSTRATA_HAS_KOKKOS_KERNELS)
  target_link_libraries(memstrata_kernels INTERFACE $<INSTALL_INTERFACE:memstrata::kokkos_kernels>)
endif()

# These are static, so a user's program also links each of our libraries that they need.
function(memstrata_export_dependencies target)
  get_property(libraries TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES)
  list(FILTER libraries EXCLUDE REGEX "_INTERFACE:")
  string(REGEX MATCHALL "memstrata_[a-z_]+" libraries "${libraries}")
  foreach(library IN LISTS libraries)
    get_property(is_exported TARGET ${library} PROPERTY EXPORT_NAME SET)
    if(NOT is_exported)
      string(REPLACE memstrata_ detail_ name ${library})
      set_target_properties(${library} PROPERTIES EXPORT_NAME ${name})
      install(TARGETS ${library} EXPORT memstrata)
      memstrata_export_dependencies(${library})
    endif()
  endforeach()
endfunction()
memstrata_export_dependencies(memstrata_public_harness)
memstrata_export_dependencies(memstrata_spmv)
memstrata_export_dependencies(memstrata_builtin)

install(EXPORT memstrata NAMESPACE memstrata:: FILE memstrataTargets.cmake
        DESTINATION ${package_folder})
configure_file(cmake/memstrataConfig.cmake.in memstrataConfig.cmake @ONLY)
# The heap is headers alone, and suits every architecture.
write_basic_package_version_file(memstrataConfigVersion.cmake COMPATIBILITY SameMinorVersion
                                 ARCH_INDEPENDENT)
install(FILES cmake/TargetBuild.cmake ${PROJECT_BINARY_DIR}/memstrataConfig.cmake
              ${PROJECT_BINARY_DIR}/memstrataConfigVersion.cmake DESTINATION ${package_folder})
