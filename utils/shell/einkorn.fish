# Completion for fish. The command knows its own words; where it offers none, files are completed.
function __einkorn_offers
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    $words[1] --complete $words[2..] "$typed" 2>/dev/null
end
complete -c einkorn -n '__einkorn_offers | string length -q' -f -a '(__einkorn_offers)'
