# Generates the lexer and the parser, as `parser_sources`.

set(parser_folder ${generated}/frontend/ein)
file(MAKE_DIRECTORY ${parser_folder})

# Every warning is an error, so a conflict in the grammar stops the build.
bison_target(ein_grammar frontend/ein/grammar.y ${parser_folder}/grammar.c
             DEFINES_FILE ${parser_folder}/grammar.h COMPILE_FLAGS "-Wall -Werror")
flex_target(ein_lexer frontend/ein/lexer.l ${parser_folder}/lexer.c)
add_flex_bison_dependency(ein_lexer ein_grammar)

# flex always writes its own fatal-error function, which the lexer replaces.
set_source_files_properties(${FLEX_ein_lexer_OUTPUTS} PROPERTIES
                            COMPILE_OPTIONS "-Wno-unused-function;-Wno-unused-parameter")

set(parser_sources ${BISON_ein_grammar_OUTPUTS} ${FLEX_ein_lexer_OUTPUTS})
