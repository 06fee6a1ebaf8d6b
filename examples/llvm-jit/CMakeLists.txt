cmake_minimum_required(VERSION 3.25)
project(llvm-jit C)

find_package(einkorn REQUIRED)

# The same libLLVM that einkorn was built with: a process must have only one.
find_program(LLVM_CONFIG NAMES llvm-config-22 llvm-config REQUIRED)
foreach(query includedir libfiles)
  execute_process(COMMAND ${LLVM_CONFIG} --link-shared --${query} OUTPUT_VARIABLE llvm_${query}
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endforeach()

add_executable(jit jit.c)
target_include_directories(jit SYSTEM PRIVATE ${llvm_includedir})
target_link_libraries(jit PRIVATE einkorn::einkorn ${llvm_libfiles})
