" Syntax of einkorn's .ein, for Vim and Neovim.
if exists("b:current_syntax")
  finish
endif
let b:current_syntax = "ein"

syntax keyword einKeyword import weights const dim require op graph export weight inout
syntax keyword einKeyword for in if else and or not
syntax keyword einConstant true false inf nan
syntax keyword einType bool i8 u8 i16 u16 i32 u32 i64 u64 f16 bf16 f32 f64
syntax keyword einType f8e4m3 f8e5m2 f8e4m3fnuz f8e5m2fnuz

syntax match einFunction "\<\h\w*\ze\s*("
syntax match einReducer "\<\%(sum\|prod\|max\|min\)\ze\s*\["
syntax match einNumber "\<\%(0[xX]\x\+\|\d\+\%(\.\d\+\)\=\%([eE][-+]\=\d\+\)\=\)\>"
syntax match einNote "@\h\w*"
syntax match einQuotedName "`\%([^`\\]\|\\.\)*`"
syntax match einComment "#.*" contains=@Spell
syntax match einEscape "\\." contained
syntax region einHole matchgroup=einEscape start="{" end="}" oneline contained contains=TOP
syntax region einString start=+"+ skip=+\\.+ end=+"+ oneline contains=einEscape,einHole

highlight default link einKeyword Keyword
highlight default link einConstant Constant
highlight default link einType Type
highlight default link einFunction Function
highlight default link einReducer Statement
highlight default link einNumber Number
highlight default link einNote PreProc
highlight default link einQuotedName Identifier
highlight default link einComment Comment
highlight default link einEscape Special
highlight default link einString String
