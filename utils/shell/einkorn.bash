# Completion for bash. The command knows its own words; where it offers none, files are completed.
_einkorn() {
    local line=${COMP_LINE:0:COMP_POINT} words
    read -ra words <<<"$line"
    [[ $line == *[[:space:]] ]] && words+=("")

    # Bash breaks words at colons and equals signs, and replaces only the last piece, $2.
    local kept=${words[-1]%"$2"}
    mapfile -t COMPREPLY < <("${1/#\~/$HOME}" --complete "${words[@]:1}" 2>/dev/null)
    COMPREPLY=("${COMPREPLY[@]#"$kept"}")
}
complete -o default -F _einkorn einkorn
