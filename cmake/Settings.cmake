# Language level, warnings and output folders, for every target.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# Assertions stay on: a compiler that stops is better than one that emits wrong code.
set(CMAKE_C_FLAGS_RELEASE "-O2")

add_compile_definitions(_GNU_SOURCE EK_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -fno-semantic-interposition
  # The reference evaluator and folded weights must give the same bits on every machine.
  -ffp-contract=off
  "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>")
if(EINKORN_WERROR)
  add_compile_options(-Werror)
endif()
if(EINKORN_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
if(EINKORN_SANITIZE OR EINKORN_FUZZ)
  add_compile_options(-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()
if(EINKORN_COVERAGE)
  set(counting -fprofile-instr-generate=${PROJECT_BINARY_DIR}/counts/%m.profraw)
  add_compile_options(${counting} -fcoverage-mapping)
  add_link_options(${counting})
endif()
