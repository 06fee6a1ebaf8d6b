# Generates the lexer and the parser, as `parser_sources`.
