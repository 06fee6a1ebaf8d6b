"""`python -m einkorn` is the command."""

from _einkorn_command import main

main()
