# libeinkorn-sim: the simulator behind the APIs of HIP, CUDA and RCCL. It needs no other part of einkorn.

set(hip_folder ${PROJECT_SOURCE_DIR}/backend/sim/hip)
set(hip_headers ${PROJECT_BINARY_DIR}/include/einkorn-sim)
configure_file(${hip_folder}/hip_runtime_api.h ${hip_headers}/hip/hip_runtime_api.h COPYONLY)
configure_file(${PROJECT_SOURCE_DIR}/backend/sim/cuda/cuda.h ${hip_headers}/cuda.h COPYONLY)
configure_file(${PROJECT_SOURCE_DIR}/backend/sim/rccl/rccl.h ${hip_headers}/rccl/rccl.h COPYONLY)
configure_file(${PROJECT_SOURCE_DIR}/backend/sim/rccl/rccl.h ${hip_headers}/nccl.h COPYONLY)

# The simulator itself is part of libeinkorn-backend too.
file(GLOB simulator_sources CONFIGURE_DEPENDS backend/sim/*.c)
add_library(einkorn-sim-objects OBJECT ${simulator_sources})
target_include_directories(einkorn-sim-objects PRIVATE
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(einkorn-sim-objects PRIVATE einkorn-llvm-c)

file(GLOB simulated_apis CONFIGURE_DEPENDS backend/sim/*/*.c)
add_library(einkorn-sim SHARED ${simulated_apis} $<TARGET_OBJECTS:einkorn-sim-objects>)
set_target_properties(einkorn-sim PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_include_directories(einkorn-sim
  PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include
  INTERFACE $<BUILD_INTERFACE:${hip_headers}>
            $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/einkorn-sim>)
target_link_libraries(einkorn-sim PRIVATE
  einkorn-llvm-c Threads::Threads ${CMAKE_DL_LIBS} m)
target_link_options(einkorn-sim PRIVATE LINKER:--version-script=${hip_folder}/exports.map)
einkorn_publish(einkorn-sim sim)
