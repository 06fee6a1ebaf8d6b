# What other projects see, whether they find an installed copy or add this one as a subproject.

include(GNUInstallDirs)
include(cmake/package/einkorn-model.cmake)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(public_targets "")

# Installs TARGET, and lets other projects call it einkorn::NAME.
function(einkorn_publish target name)
  get_target_property(type ${target} TYPE)
  if(type STREQUAL EXECUTABLE)
    add_executable(einkorn::${name} ALIAS ${target})
    set(libraries $ORIGIN/${bin_to_lib})
  else()
    add_library(einkorn::${name} ALIAS ${target})
    set(libraries $ORIGIN)
  endif()
  # The link path adds the folder of an LLVM that is not the system's.
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${name} INSTALL_RPATH ${libraries} INSTALL_RPATH_USE_LINK_PATH ON)
  set(public_targets ${public_targets} ${target} PARENT_SCOPE)
endfunction()

# The -L and -l flags for some targets, files and names. With these, users of a static library need
# not find its dependencies again.
function(einkorn_link_flags result)
  set(flags "")
  foreach(item ${ARGN})
    if(TARGET ${item})
      foreach(property IMPORTED_LOCATION IMPORTED_LOCATION_RELEASE INTERFACE_LINK_LIBRARIES)
        get_target_property(items ${item} ${property})
        if(items)
          einkorn_link_flags(more ${items})
          list(APPEND flags ${more})
        endif()
      endforeach()
    elseif(item MATCHES "^(/.*)/lib([^/]+)\\.(a|so)$")
      if(NOT CMAKE_MATCH_1 IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
        list(APPEND flags -L${CMAKE_MATCH_1})
      endif()
      list(APPEND flags -l${CMAKE_MATCH_2})
    elseif(item MATCHES "^[-/]")
      list(APPEND flags ${item})
    else()
      list(APPEND flags -l${item})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES flags)
  set(${result} ${flags} PARENT_SCOPE)
endfunction()
