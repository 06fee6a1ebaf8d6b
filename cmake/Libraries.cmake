# libeinkorn (ir, frontend, passes; no LLVM) and libeinkorn-backend, each shared and static.

set(generated ${PROJECT_BINARY_DIR}/generated)
include(cmake/Exports.cmake)
set(public_headers
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

# Makes NAME (shared) and NAME-static from one set of objects.
function(einkorn_library name)
  cmake_parse_arguments(arg "" "BASE" "SOURCES;OBJECTS;LIBRARIES" ${ARGN})
  add_library(${name}-objects OBJECT ${arg_SOURCES})
  target_include_directories(${name}-objects PRIVATE
    ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include ${generated})
  target_link_libraries(${name}-objects PRIVATE ${arg_LIBRARIES})

  add_library(${name} SHARED $<TARGET_OBJECTS:${name}-objects> ${arg_OBJECTS})
  set_target_properties(${name} PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  target_include_directories(${name} PUBLIC ${public_headers})
  target_link_libraries(${name} PUBLIC ${arg_BASE} PRIVATE ${arg_LIBRARIES})
  target_link_options(${name} PRIVATE ${exports_options})
  set_target_properties(${name} PROPERTIES LINK_DEPENDS ${exports_map})

  add_library(${name}-static STATIC $<TARGET_OBJECTS:${name}-objects> ${arg_OBJECTS})
  set_target_properties(${name}-static PROPERTIES OUTPUT_NAME ${name})
  target_include_directories(${name}-static PUBLIC ${public_headers})
  einkorn_link_flags(flags ${arg_LIBRARIES})
  list(TRANSFORM arg_BASE APPEND -static)
  target_link_libraries(${name}-static PUBLIC ${arg_BASE}
    "$<BUILD_INTERFACE:${arg_LIBRARIES}>" "$<INSTALL_INTERFACE:${flags}>")
  set(${name}_link_flags ${flags} PARENT_SCOPE)
endfunction()

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS ir/*.c frontend/*.c passes/*.c)
include(cmake/Parser.cmake)
include(cmake/Protobuf.cmake)
einkorn_library(einkorn
  SOURCES ${core_sources} ${parser_sources} ${protobuf_sources}
  LIBRARIES PkgConfig::JANSSON PkgConfig::PROTOBUF_C PkgConfig::XXHASH PkgConfig::YAML
            ZLIB::ZLIB m)

file(GLOB_RECURSE backend_sources CONFIGURE_DEPENDS backend/*.c backend/*.cpp)
list(FILTER backend_sources EXCLUDE REGEX "/backend/(sim/([a-z]+/)?|host/templates/)[^/]*$")
include(cmake/Templates.cmake)
einkorn_library(einkorn-backend BASE einkorn
  SOURCES ${backend_sources} ${template_sources}
  OBJECTS $<TARGET_OBJECTS:einkorn-sim-objects>
  LIBRARIES einkorn-llvm-c PkgConfig::JANSSON PkgConfig::XXHASH
            Threads::Threads ${CMAKE_DL_LIBS} stdc++ m)

einkorn_publish(einkorn core)
einkorn_publish(einkorn-static core-static)
einkorn_publish(einkorn-backend einkorn)
einkorn_publish(einkorn-backend-static static)

include(cmake/Simulator.cmake)
include(cmake/PassPlugin.cmake)
