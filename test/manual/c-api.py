# RUN: %python %s %root/docs/c-api.md %t %installed-libdir | FileCheck %s
"""The C on the API's page compiles and runs: its example, then its fragments as one program."""

import subprocess
import sys
import textwrap

from c_api import compiler, flags
from pages import blocks

example, *fragments = [text for _, kind, text in blocks(sys.argv[1]) if kind == "c"]
joined = f"""
#include <einkorn/einkorn.h>
#include <stdio.h>

int main(void)
{{
    ek_context *context = ek_context_create();
    ek_module *module;
{textwrap.indent("".join(fragments), "    ")}
    ek_options_destroy(options);
    ek_module_destroy(module);
    ek_context_destroy(context);
    return status;
}}
"""

for source in (example, joined):
    command = [
        *compiler(),
        "-std=c11",
        "-pedantic",
        "-Wall",
        "-Werror",
        "-xc",
        "-",
        *flags("--cflags", "--libs"),
    ]
    command += [f"-Wl,-rpath,{sys.argv[3]}", "-o", sys.argv[2]]
    subprocess.run(command, input=source, text=True, check=True)
    subprocess.run([sys.argv[2]], check=True)

# CHECK: 3 12
# CHECK: generic: @solver("generic")
