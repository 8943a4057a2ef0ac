# meson.build describes the build. This file only drives it, for projects that use CMake:
#   add_subdirectory(weft)
#   target_link_libraries(app PRIVATE weft::weft)
cmake_minimum_required(VERSION 3.20)
project(weft LANGUAGES NONE)

include(ExternalProject)
find_program(MESON meson REQUIRED)
set(WEFT_BUILD_DIR "${CMAKE_CURRENT_BINARY_DIR}/meson" CACHE PATH "Where Meson builds Weft")

ExternalProject_Add(weft_build
  SOURCE_DIR "${CMAKE_CURRENT_SOURCE_DIR}"
  BINARY_DIR "${WEFT_BUILD_DIR}"
  CONFIGURE_COMMAND "${MESON}" setup "--prefix=${CMAKE_INSTALL_PREFIX}" <BINARY_DIR> <SOURCE_DIR>
  BUILD_COMMAND "${MESON}" compile -C <BINARY_DIR>
  BUILD_ALWAYS TRUE
  BUILD_BYPRODUCTS "${WEFT_BUILD_DIR}/libweft.so"
  INSTALL_COMMAND "")
install(CODE "execute_process(COMMAND \"${MESON}\" install -C \"${WEFT_BUILD_DIR}\"
                              COMMAND_ERROR_IS_FATAL ANY)")

add_library(weft::weft SHARED IMPORTED GLOBAL)
set_target_properties(weft::weft PROPERTIES
  IMPORTED_LOCATION "${WEFT_BUILD_DIR}/libweft.so"
  INTERFACE_INCLUDE_DIRECTORIES "${CMAKE_CURRENT_SOURCE_DIR}/dataplane/endpoint/include")
add_dependencies(weft::weft weft_build)
