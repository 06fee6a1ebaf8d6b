# RUN: %python %s %libdir
# UNSUPPORTED: sanitized
"""What the libraries export, need and keep.

symbols.txt lists the public functions. A name may be added, with `symbols.py --update`, but never
removed: programs that were linked with it must go on loading.
"""

import re
import shutil
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from c_api import declared, output

LIST = Path(__file__).with_name("symbols.txt")
PUBLIC = "ek_public_1"


def symbols(path, *options):
    """From each dynamic symbol to its version."""
    names = output("nm", "-D", "--format=just-symbols", *options, path).split()
    return dict([*re.split("@+", name), ""][:2] for name in names)


def check_exports(folder, listed):
    exported = {}
    for library in ("libeinkorn.so", "libeinkorn-backend.so"):
        exported |= symbols(folder / library, "--defined-only")
    public = {name for name, version in exported.items() if version == PUBLIC} - {PUBLIC}

    assert not (strays := [name for name in exported if not name.startswith("ek_")]), strays
    assert not listed - public, f"removed from the API: {sorted(listed - public)}"
    assert not public - listed, f"not listed; run {__file__} --update: {sorted(public - listed)}"
    assert not (odd := public ^ {f.name for f in declared()}), f"headers and exports differ: {odd}"


def check_command(listed):
    used = {n for n in symbols(shutil.which("einkorn"), "--undefined-only") if n.startswith("ek_")}
    assert "ek_module_load" in used
    assert used <= listed, f"the command uses private functions: {sorted(used - listed)}"


def check_core(folder):
    assert "LLVM" not in output("ldd", folder / "libeinkorn.so")

    # Tables of pointers are in .data.rel.ro, which the loader makes read-only.
    table = output("objdump", "--syms", folder / "libeinkorn.a")
    assert re.search(r" O \.data\.rel\.ro", table)
    mutable = re.findall(r"^.* [O ] (?:\.t?bss|\.t?data(?!\.rel\.ro)|\*COM\*).*$", table, re.M)
    assert not mutable, mutable


listed = set(LIST.read_text().split())
if sys.argv[1] == "--update":
    LIST.write_text("".join(f"{name}\n" for name in sorted(listed | {f.name for f in declared()})))
else:
    check_exports(Path(sys.argv[1]), listed)
    check_command(listed)
    check_core(Path(sys.argv[1]))
