# Everything that einkorn is built with. utils/quickstart installs these.

find_package(BISON 3.6 REQUIRED)
find_package(FLEX 2.6 REQUIRED)
find_program(PROTOC_C NAMES protoc-c protoc REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

# LLVM's own CMake package insists on every tool of the distribution, so ask llvm-config.
find_program(LLVM_CONFIG NAMES llvm-config-22 llvm-config REQUIRED)
foreach(query version includedir libdir bindir)
  execute_process(COMMAND ${LLVM_CONFIG} --${query} OUTPUT_VARIABLE llvm_${query}
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endforeach()
if(NOT llvm_version MATCHES "^22\\.")
  message(FATAL_ERROR "einkorn needs LLVM 22, but ${LLVM_CONFIG} is ${llvm_version}")
endif()
find_library(LLVM_LIBRARY NAMES LLVM-22 LLVM HINTS ${llvm_libdir} REQUIRED)
# Where this is a link to the system's folder, an RPATH to LLVM's own would shadow other libraries.
file(REAL_PATH ${LLVM_LIBRARY} LLVM_LIBRARY)
find_library(LLD_ELF_LIBRARY lldELF HINTS ${llvm_libdir} REQUIRED)
find_library(LLD_COMMON_LIBRARY lldCommon HINTS ${llvm_libdir} REQUIRED)

add_library(einkorn-llvm-c INTERFACE)
target_include_directories(einkorn-llvm-c SYSTEM INTERFACE ${llvm_includedir})
target_link_libraries(einkorn-llvm-c INTERFACE
  ${LLD_ELF_LIBRARY} ${LLD_COMMON_LIBRARY} ${LLVM_LIBRARY} ZLIB::ZLIB PkgConfig::ZSTD)
