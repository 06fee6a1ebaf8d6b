autocmd BufRead,BufNewFile *.ein,*.EIN setfiletype ein
