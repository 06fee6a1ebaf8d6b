cmake_minimum_required(VERSION 3.25)
project(einkorn VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A tensor-workload compiler for AMD GPUs and CPUs")

option(EINKORN_WERROR "Treat compiler warnings as errors" OFF)
option(EINKORN_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
option(EINKORN_FUZZ "With clang: sanitize, and build einkorn-fuzz for libFuzzer" OFF)
option(EINKORN_COVERAGE "With clang: count the lines that run, into counts/" OFF)
option(EINKORN_INSTALL "Add the rules that install and package einkorn" ${PROJECT_IS_TOP_LEVEL})
option(EINKORN_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Public.cmake)
include(cmake/Libraries.cmake)

file(GLOB command_sources CONFIGURE_DEPENDS utils/command/*.c)
add_executable(einkorn-command ${command_sources})
set_target_properties(einkorn-command PROPERTIES OUTPUT_NAME einkorn)
target_link_libraries(einkorn-command PRIVATE einkorn-backend einkorn PkgConfig::JANSSON m)
einkorn_publish(einkorn-command command)

add_subdirectory(utils/python)

if(EINKORN_INSTALL OR EINKORN_TESTS)
  include(cmake/Install.cmake)
endif()
if(EINKORN_TESTS)
  add_subdirectory(test)
endif()
