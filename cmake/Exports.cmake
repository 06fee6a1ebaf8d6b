# The libraries' version script, as `exports_map`. What a public header declares is versioned
# ek_public_1. The rest is there for the backend, under a version that ties it to this release.

file(GLOB api_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/einkorn/*.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${api_headers})

set(api_functions "")
foreach(header ${api_headers})
  file(READ ${header} text)
  string(REGEX REPLACE "/\\*([^*]|\\*+[^*/])*\\*+/" "" text "${text}")
  string(REGEX MATCHALL "ek_[a-z0-9_]+\\(" names "${text}")
  list(APPEND api_functions ${names})
endforeach()
list(REMOVE_DUPLICATES api_functions)
list(JOIN api_functions "\n    " api_functions)
string(REPLACE "(" ";" api_functions "${api_functions}")

set(exports_map ${PROJECT_BINARY_DIR}/generated/exports.map)
file(CONFIGURE OUTPUT ${exports_map} CONTENT [[
ek_public_1 {
  global:
    @api_functions@
};
ek_private_@PROJECT_VERSION@ {
  global: ek_*;
  local: *;
};
]] @ONLY)

# Each library defines only some of the names, which newer linkers must be told is no mistake.
include(CheckLinkerFlag)
check_linker_flag(C LINKER:--undefined-version EINKORN_LINKER_HAS_UNDEFINED_VERSION)
set(exports_options LINKER:--version-script=${exports_map}
    $<$<BOOL:${EINKORN_LINKER_HAS_UNDEFINED_VERSION}>:LINKER:--undefined-version>)
