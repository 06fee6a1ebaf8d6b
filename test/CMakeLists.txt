# Each file in unit/ is a program that lit runs. They link statically, to reach private functions.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/*.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(test-${name} ${source})
  set_target_properties(test-${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)
  target_include_directories(test-${name} PRIVATE ${PROJECT_SOURCE_DIR} ${generated})
  target_link_libraries(test-${name} PRIVATE einkorn-backend-static)
endforeach()

# The fuzz targets, under a seeded driver of our own and under libFuzzer.
add_library(fuzz-readers OBJECT ../utils/fuzzing/readers.c)
target_include_directories(fuzz-readers PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(fuzz-readers PUBLIC einkorn-static)
add_executable(test-mutate ../utils/fuzzing/mutate.c)
set_target_properties(test-mutate PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)
target_link_libraries(test-mutate PRIVATE fuzz-readers)
if(EINKORN_FUZZ)
  add_executable(einkorn-fuzz)
  target_link_libraries(einkorn-fuzz PRIVATE fuzz-readers)
  target_link_options(einkorn-fuzz PRIVATE -fsanitize=fuzzer)
endif()

# The installed copy that tests call %installed. As a component it leaves install_manifest.txt alone.
set(installed ${CMAKE_CURRENT_BINARY_DIR}/installed)
file(GLOB_RECURSE installed_files CONFIGURE_DEPENDS
     ../include/* ../cmake/* ../utils/shell/* ../utils/editors/*)
add_custom_command(OUTPUT installed.stamp
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${installed}
  COMMAND ${CMAKE_COMMAND} -E env --unset=DESTDIR ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR}
          --prefix ${installed} --component einkorn > installed.log
  COMMAND ${CMAKE_COMMAND} -E touch installed.stamp
  DEPENDS ${public_targets} einkorn-manual ${installed_files}
          ${PROJECT_BINARY_DIR}/cmake_install.cmake
  COMMENT "Installing a copy for the tests")
add_custom_target(einkorn-installed ALL DEPENDS installed.stamp)

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
