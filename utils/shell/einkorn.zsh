#compdef einkorn
# Completion for zsh. The command knows its own words; where it offers none, files are completed.
local -a offers
offers=(${(f)"$(${~words[1]} --complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
if (($#offers)); then
    compadd -a offers
else
    compset -P '*='
    _files
fi
