# An application with a model compiled into it. It needs nothing of einkorn's to run.
cmake_minimum_required(VERSION 3.25)
project(gates C)

set(EINKORN_GIT "" CACHE STRING "A repository to build einkorn from, in place of an installed copy")
set(GATES_TARGET cpu CACHE STRING "The CPU to compile the model for")

if(EINKORN_GIT)
  include(FetchContent)
  FetchContent_Declare(einkorn GIT_REPOSITORY ${EINKORN_GIT} GIT_TAG main)
  FetchContent_MakeAvailable(einkorn)
else()
  find_package(einkorn REQUIRED)
endif()

# A real model's weights would come from training.
add_executable(write-weights write_weights.c)
add_custom_command(OUTPUT gates.safetensors COMMAND write-weights > gates.safetensors
                   DEPENDS write-weights)

einkorn_add_model(gates
  SOURCE gates.ein
  TARGET ${GATES_TARGET}
  WEIGHTS ${CMAKE_CURRENT_BINARY_DIR}/gates.safetensors
  EMBED_WEIGHTS)

add_executable(app main.c)
target_link_libraries(app PRIVATE gates)
