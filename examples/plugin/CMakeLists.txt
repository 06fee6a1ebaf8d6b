cmake_minimum_required(VERSION 3.25)
project(einkorn-example-plugin LANGUAGES C)

find_package(einkorn REQUIRED)

# Only the solver needs LLVM, and it must be the one that einkorn uses.
find_program(LLVM_CONFIG NAMES llvm-config-22 llvm-config REQUIRED)
foreach(query includedir libdir bindir)
  execute_process(COMMAND ${LLVM_CONFIG} --${query} OUTPUT_VARIABLE llvm_${query}
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endforeach()
find_library(LLVM_LIBRARY NAMES LLVM-22 LLVM HINTS ${llvm_libdir} REQUIRED)

add_library(example MODULE formatter.c op.c pass.c plugin.c solver.c)
set_target_properties(example PROPERTIES C_VISIBILITY_PRESET hidden)
target_include_directories(example SYSTEM PRIVATE ${llvm_includedir})
target_link_libraries(example PRIVATE einkorn::einkorn ${LLVM_LIBRARY})

file(GENERATE OUTPUT test/lit.site.cfg.py CONTENT "\
config.plugin = '$<TARGET_FILE:example>'
config.tools = ['$<TARGET_FILE_DIR:einkorn::command>', '${llvm_bindir}']
config.test_exec_root = '${PROJECT_BINARY_DIR}/test'
lit_config.load_config(config, '${PROJECT_SOURCE_DIR}/test/lit.cfg.py')
")
