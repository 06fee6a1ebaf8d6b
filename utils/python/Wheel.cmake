# What a wheel holds beside the modules: the libraries, the command, and all that they need but the
# C and C++ runtimes. Python processes often hold another LLVM already (ROCm, Triton, Numba), so
# ours is linked statically, and the version script hides it.

function(ask_llvm result)
  execute_process(COMMAND ${LLVM_CONFIG} --link-static ${ARGN} OUTPUT_VARIABLE answer
                  COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(answer UNIX_COMMAND ${answer})
  set(${result} ${answer} PARENT_SCOPE)
endfunction()

ask_llvm(targets --targets-built)
set(used X86 AArch64 AMDGPU NVPTX)
set(unused ${targets})
list(REMOVE_ITEM unused ${used})
list(REMOVE_ITEM targets ${unused})
ask_llvm(archives --libfiles ${targets} bitreader bitwriter coroutines dtlto linker lto option orcjit
         passes)
list(FILTER archives EXCLUDE REGEX /libPolly)
set_target_properties(einkorn-llvm-c PROPERTIES INTERFACE_LINK_LIBRARIES
  "${LLD_ELF_LIBRARY};${LLD_COMMON_LIBRARY};${archives};ZLIB::ZLIB;PkgConfig::ZSTD")
set_source_files_properties(${PROJECT_SOURCE_DIR}/passes/api/linkage.c TARGET_DIRECTORY einkorn
                            PROPERTIES COMPILE_DEFINITIONS EK_HIDES_LLVM=true)

# LLD asks for every target, and for Polly, which only link-time optimisation would run. Answering
# for what is unused leaves its code out.
set(answers [[
void polly(void) __asm__("_Z18getPollyPluginInfov");
void polly(void) { __builtin_trap(); }
]])
foreach(target ${unused})
  foreach(part TargetInfo Target TargetMC AsmPrinter AsmParser Disassembler)
    set(function "void LLVMInitialize${target}${part}(void)")
    string(APPEND answers "${function};\n${function} {}\n")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT unused_targets.c CONTENT "${answers}")
target_sources(einkorn-backend PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/unused_targets.c)
target_link_options(einkorn-backend PRIVATE LINKER:--gc-sections LINKER:--no-undefined)

# A wheel cannot hold links, so each library goes under the name that it is loaded by.
set_target_properties(einkorn einkorn-backend PROPERTIES
  VERSION ${PROJECT_VERSION_MAJOR} INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH OFF)
set_target_properties(einkorn-command PROPERTIES
  INSTALL_RPATH $ORIGIN/../lib INSTALL_RPATH_USE_LINK_PATH OFF)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME wheel)
install(TARGETS einkorn einkorn-backend LIBRARY DESTINATION einkorn/lib NAMELINK_SKIP)
install(TARGETS einkorn-command RUNTIME DESTINATION einkorn/bin)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include DESTINATION einkorn)
install(FILES _einkorn_command.py DESTINATION .)
install(CODE [[
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES $<TARGET_FILE:einkorn-command>
       RESOLVED_DEPENDENCIES_VAR needed
       PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+|z)\\.so")
  list(FILTER needed EXCLUDE REGEX "/libeinkorn[^/]*$")
  foreach(library ${needed})
    get_filename_component(name ${library} NAME)
    file(COPY_FILE ${library} $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/einkorn/lib/${name})
  endforeach()
]])
