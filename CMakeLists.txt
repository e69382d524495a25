cmake_minimum_required(VERSION 3.22)
project(credtrace VERSION 0.1.0 LANGUAGES C)

option(CREDTRACE_TESTS "Build the tests" OFF)
option(CREDTRACE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(CREDTRACE_PORTABLE "Build for the release archive, which brings its libraries" OFF)
option(CREDTRACE_WERROR "Treat the compiler's warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

include(GNUInstallDirs)
include(cmake/libraries.cmake)
include(cmake/module.cmake)
include(cmake/layers.cmake)

add_custom_target(check_layers ALL
  COMMAND ${CMAKE_COMMAND} -P ${PROJECT_SOURCE_DIR}/cmake/check_layers.cmake
  COMMENT "Checking that includes point one way" VERBATIM)

foreach(part bpf user packaging)
  add_subdirectory(${part})
endforeach()

if(CREDTRACE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
