# Compiles every .proto file of the frontend, as `protobuf_sources`. For frontend/onnx/onnx.proto,
# include "frontend/onnx/onnx.pb-c.h".

file(GLOB_RECURSE protos CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} frontend/*.proto)
set(protobuf_sources)

# protoc-c leaves the default strings writable, and the library has no mutable globals.
set(protect_defaults [[s/^char .*__default_value\[/__attribute__((section(".data.rel.ro.defaults"))) &/]])

foreach(proto ${protos})
  string(REGEX REPLACE "\\.proto$" ".pb-c" stem ${generated}/${proto})
  add_custom_command(OUTPUT ${stem}.c ${stem}.h DEPENDS ${proto} VERBATIM
    COMMAND ${PROTOC_C} --c_out=${generated} ${proto}
    COMMAND sed -i "${protect_defaults}" ${stem}.c
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  list(APPEND protobuf_sources ${stem}.c ${stem}.h)
endforeach()
