# What `cmake --install` gives. Nothing in it names the prefix, so an installed tree can be moved.

include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/einkorn)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME einkorn)

install(TARGETS ${public_targets} EXPORT einkorn LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY include/einkorn ${PROJECT_BINARY_DIR}/include/einkorn-sim TYPE INCLUDE)
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

install(EXPORT einkorn NAMESPACE einkorn:: FILE einkorn-targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(einkorn-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/einkorn-config-version.cmake DESTINATION ${package_folder})
install(DIRECTORY cmake/package/ DESTINATION ${package_folder})

# Writes NAME.pc for a library, with its headers in a subfolder of `include` if one is given.
function(einkorn_pkg_config name library description)
  cmake_parse_arguments(arg "" "REQUIRES;SUBFOLDER" "" ${ARGN})
  file(RELATIVE_PATH includedir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
       ${CMAKE_INSTALL_FULL_INCLUDEDIR}/${arg_SUBFOLDER})
  list(JOIN ${library}_link_flags " " private)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/${name}.pc @ONLY CONTENT [[
libdir=${pcfiledir}/..
includedir=${pcfiledir}/@includedir@

Name: @name@
Description: @description@
Version: @PROJECT_VERSION@
Requires: @arg_REQUIRES@
Cflags: -I${includedir}
Libs: -L${libdir} -l@library@
Libs.private: @private@
]])
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

einkorn_pkg_config(einkorn einkorn-backend "${PROJECT_DESCRIPTION}" REQUIRES einkorn-core)
einkorn_pkg_config(einkorn-core einkorn "einkorn's IR, readers and passes, without LLVM")
einkorn_pkg_config(einkorn-sim einkorn-sim "A simulator behind the APIs of HIP and CUDA"
                   SUBFOLDER einkorn-sim)

# The man page comes from the command's own tables.
add_custom_command(OUTPUT einkorn.1 COMMAND einkorn-command --manual > einkorn.1
                   DEPENDS einkorn-command)
add_custom_target(einkorn-manual ALL DEPENDS einkorn.1)
install(FILES ${PROJECT_BINARY_DIR}/einkorn.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

set(data ${CMAKE_INSTALL_DATADIR})
install(FILES utils/shell/einkorn.bash DESTINATION ${data}/bash-completion/completions RENAME einkorn)
install(FILES utils/shell/einkorn.fish DESTINATION ${data}/fish/vendor_completions.d)
foreach(folder site-functions vendor-completions) # Debian's zsh reads only the second under /usr
  install(FILES utils/shell/einkorn.zsh DESTINATION ${data}/zsh/${folder} RENAME _einkorn)
endforeach()
install(DIRECTORY utils/editors/vim/ DESTINATION ${data}/vim/vimfiles)
install(DIRECTORY utils/editors/vscode DESTINATION ${data}/einkorn)

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Packages.cmake)
endif()
