# einkorn_add_model(): compiles a workload as part of a build. docs/embedding.md describes it.

cmake_policy(VERSION 3.25)

# What the emitted C links with.
function(_einkorn_link_runtime name target simulated)
  if(target MATCHES "^cpu")
    find_package(Threads REQUIRED)
    target_link_libraries(${name} PUBLIC Threads::Threads m)
  elseif(simulated)
    target_link_libraries(${name} PUBLIC einkorn::sim)
  elseif(target MATCHES "^sm_")
    find_package(CUDAToolkit REQUIRED)
    target_link_libraries(${name} PUBLIC CUDA::cuda_driver)
  else()
    find_path(EINKORN_HIP_INCLUDE_DIR hip/hip_runtime_api.h REQUIRED
              HINTS ENV ROCM_PATH PATHS /opt/rocm PATH_SUFFIXES include)
    find_library(EINKORN_HIP_LIBRARY amdhip64 REQUIRED
                 HINTS ENV ROCM_PATH PATHS /opt/rocm PATH_SUFFIXES lib)
    target_include_directories(${name} SYSTEM PUBLIC ${EINKORN_HIP_INCLUDE_DIR})
    target_compile_definitions(${name} INTERFACE __HIP_PLATFORM_AMD__)
    target_link_libraries(${name} PUBLIC ${EINKORN_HIP_LIBRARY})
  endif()
endfunction()

# The assembler reads the file, which is quick however large it is.
function(_einkorn_embed_weights name folder weights)
  string(MAKE_C_IDENTIFIER ${name}_weights symbol)
  string(REGEX REPLACE "([\"\\])" "\\\\\\1" for_assembler "${weights}")
  string(REGEX REPLACE "([\"\\])" "\\\\\\1" path "${for_assembler}")
  foreach(extension h c)
    configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/weights.${extension}.in
                   ${folder}/${symbol}.${extension} @ONLY)
  endforeach()
  target_sources(${name} PRIVATE ${folder}/${symbol}.c)
  set_source_files_properties(${folder}/${symbol}.c PROPERTIES OBJECT_DEPENDS ${weights})
endfunction()

function(einkorn_add_model name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "EMBED_WEIGHTS;SIMULATED" "SOURCE;WEIGHTS"
                        "TARGET;GRAPHS;DEFINE;OPTIONS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "einkorn_add_model(${name}): '${arg_UNPARSED_ARGUMENTS}' is no keyword")
  elseif(NOT arg_SOURCE OR NOT arg_TARGET)
    message(FATAL_ERROR "einkorn_add_model(${name}) needs a SOURCE and a TARGET")
  elseif(NOT CMAKE_C_COMPILER_LOADED)
    message(FATAL_ERROR "einkorn_add_model(${name}) needs C among the project's languages")
  endif()

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name}.einkorn)
  cmake_path(ABSOLUTE_PATH arg_SOURCE NORMALIZE)
  list(JOIN arg_TARGET "," target)
  list(TRANSFORM arg_DEFINE PREPEND --define=)
  set(options --target=${target} ${arg_DEFINE} ${arg_OPTIONS})
  if(arg_WEIGHTS)
    cmake_path(ABSOLUTE_PATH arg_WEIGHTS NORMALIZE)
    list(APPEND options --weights=${arg_WEIGHTS})
  endif()
  if(arg_SIMULATED)
    list(APPEND options --with-sim)
  endif()

  # The build tool must know the files' names before einkorn has read the source.
  if(NOT DEFINED arg_GRAPHS)
    set(arg_GRAPHS ${name})
  endif()
  set(sources "")
  foreach(graph IN LISTS arg_GRAPHS)
    string(MAKE_C_IDENTIFIER ${graph} stem)
    list(APPEND sources ${folder}/${stem}.h ${folder}/${stem}.c)
  endforeach()
  list(LENGTH arg_GRAPHS graph_count)
  if(graph_count EQUAL 1)
    list(APPEND options --graph=${arg_GRAPHS})
  else()
    cmake_path(GET arg_SOURCE STEM LAST_ONLY stem)
  endif()
  set(weights ${folder}/${stem}.weights)

  add_custom_command(OUTPUT ${folder}.d ${sources} ${weights}
    COMMAND einkorn::command build ${arg_SOURCE} ${options} -o ${folder} --depfile ${folder}.d
            > ${folder}.log
    DEPENDS einkorn::command ${arg_SOURCE} ${arg_WEIGHTS}
    DEPFILE ${folder}.d
    COMMENT "Compiling model ${name} for ${target}"
    VERBATIM)
  add_library(${name} STATIC ${folder}.d ${sources})
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON EINKORN_WEIGHTS ${weights})
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${folder}>)
  _einkorn_link_runtime(${name} ${target} ${arg_SIMULATED})
  if(arg_EMBED_WEIGHTS)
    _einkorn_embed_weights(${name} ${folder} ${weights})
  endif()
endfunction()
