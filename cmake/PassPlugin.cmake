# libeinkorn-llvm.so, for opt and clang. It shares the one libLLVM with them and with the backend.

file(GLOB plugin_sources CONFIGURE_DEPENDS utils/llvm/*.c utils/llvm/*.cpp)
add_library(einkorn-llvm MODULE ${plugin_sources})
set_target_properties(einkorn-llvm PROPERTIES
  C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(einkorn-llvm SYSTEM PRIVATE ${llvm_includedir})
target_link_libraries(einkorn-llvm PRIVATE einkorn-backend ${LLVM_LIBRARY})
# It then loads whether or not LLVM was built with run-time type information.
target_compile_options(einkorn-llvm PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-rtti>)
einkorn_publish(einkorn-llvm llvm-plugin)
