# What cmake --install and cpack deliver. Nothing installed holds the prefix, so the folder can move.
# This comes before the targets, which inherit its search paths; hence the deferred call.

include(GNUInstallDirs)

# Libraries from a module or from Spack stay where they are, and are found with no module loaded.
if(NOT DEFINED CMAKE_INSTALL_RPATH_USE_LINK_PATH)
  set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
endif()
# Except for CUDA's stubs, which must never be loaded in place of the driver.
if(CUDA_cuda_driver_LIBRARY MATCHES "^(.*/stubs)/")
  list(APPEND CMAKE_PLATFORM_IMPLICIT_LINK_DIRECTORIES ${CMAKE_MATCH_1})
endif()
# The libraries behind memstrata::sparse name fmt's file, so that their user needs no package of it.
get_target_property(fmt_library fmt::fmt LOCATION)
set(fmt_by_path $<BUILD_INTERFACE:fmt::fmt> $<INSTALL_INTERFACE:${fmt_library}>)

cmake_language(DEFER CALL install TARGETS bench bench-predict)

# Side by side, as in the source, so that the links between them hold.
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DATADIR}/memstrata
        USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md DESTINATION ${CMAKE_INSTALL_DATADIR}/memstrata)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME
    memstrata-${PROJECT_VERSION}-${memstrata_backend}-${CMAKE_SYSTEM_PROCESSOR})
# No package_source target: it would pack build folders, and only git archive records the commit.
set(CPACK_SOURCE_OUTPUT_CONFIG_FILE ${PROJECT_BINARY_DIR}/CMakeFiles/CPackSourceConfig.cmake)
include(CPack)
