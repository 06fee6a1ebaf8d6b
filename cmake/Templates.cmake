# Embeds the text that einkorn emits, as `template_sources`: model.c.in becomes ek_template_model_c.

file(GLOB templates CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/backend/host/templates/*
     ${PROJECT_SOURCE_DIR}/backend/report/*.in)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${templates})

set(embedded "#include \"backend/host/template.h\"\n")
foreach(template ${templates})
  get_filename_component(name ${template} NAME)
  string(REGEX REPLACE "\\.in$" "" name ${name})
  string(MAKE_C_IDENTIFIER ${name} name)
  file(READ ${template} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
  string(APPEND embedded "const char ek_template_${name}[] = {${bytes}0};\n")
endforeach()

set(template_sources ${generated}/templates.c)
file(CONFIGURE OUTPUT ${template_sources} CONTENT "${embedded}" @ONLY)
