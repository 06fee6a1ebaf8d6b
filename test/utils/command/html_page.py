# REQUIRES: chromium
# RUN: %python %s %t %S/Inputs/drive_page.js
"""In a real browser, the panes stand side by side and follow each other, and names stay text."""

import html
import json
import re
import sys
from pathlib import Path

from commands import call, enter

HOSTILE = "</script><img src=x onerror='injected=1'>&amp;\"${code}é"
LINES = [
    "# </code></div><script>injected = 1</script>",
    f"export graph `<b>g`(x: f16[64, 64]) -> (`{HOSTILE}`) {{",
    "  for i in 0..2 {",
    "\tx = matmul(x, x);",
    "  }",
    f"  `{HOSTILE}` = softmax(transpose(x, perm=[1, 0]), axis=1);",
    "}",
    "export graph other(a: f32[9]) -> (z) { z = a + 1; }",
]
driver = Path(sys.argv[2]).read_text()
folder = enter(sys.argv[1])
source = "<i>&.ein"
Path(source).write_bytes("\r\n".join(LINES).encode())

call("einkorn", "explain", source, "--target", "gfx942", "--html", "-o", "page.html")
page = Path("page.html").read_text()
assert page == call("einkorn", "explain", source, "--target", "gfx942", "--html")
Path("driven.html").write_text(f"{page}<script>{driver}</script>")
dom = call(
    *"chromium --headless --no-sandbox --disable-gpu --window-size=1600,900 --dump-dom".split(),
    *"--no-first-run --disable-background-networking --disable-component-update".split(),
    "--host-resolver-rules=MAP * ~NOTFOUND",
    f"--user-data-dir={folder}/profile",
    (folder / "driven.html").as_uri() + "#k3",
    HOME=str(folder),
)
seen = json.loads(html.unescape(re.search('<pre id="seen">(.*?)</pre>', dom, re.DOTALL)[1]))

assert seen["title"] == f"{source} on gfx942" and seen["allSource"] == LINES
assert not seen["injected"] and not seen["fetched"] and not {"img", "script"} & set(seen["tags"])
assert len(seen["allKernels"]) == 4 and seen["allKernels"][2].startswith(HOSTILE)
panes = seen["panes"]
assert len(panes) == 4 and all(
    pane["width"] > 300 and pane["top"] == panes[0]["top"] for pane in panes
)
assert all(left["right"] <= right["left"] for left, right in zip(panes, panes[1:], strict=False))


def check(step, kernel, line, code):
    view = seen[step]
    assert view["hash"] == f"#k{kernel}" and view["kernel"] == [seen["allKernels"][kernel]], step
    assert view["source"] == [LINES[line]], step
    assert view["ir"] and all(f"@kernel({kernel % 3})" in row for row in view["ir"]), step
    assert view["code"] and all(code in listing for listing in view["code"]), step


check("opened", 3, 7, "v_add_f32")
check("loopOnce", 0, 3, "s_endpgm")
check("loopTwice", 1, 3, "s_endpgm")
check("statement", 2, 5, "v_div_fixup_f32")
check("kernel", 3, 7, "v_add_f32")
check("back", 2, 5, "v_div_fixup_f32")
check("llvm", 2, 5, "amdgpu_kernel")
assert seen["statement"]["traced"] == [LINES[5]]
assert seen["loopTwice"]["traced"] == seen["loopTwice"]["ir"]

# Each kind of listing is split by function.
for target, last in [("cpu:x86-64-v3", "retq"), ("cpu:aarch64", "ret"), ("sm_90", "ret;")]:
    page = call("einkorn", "explain", source, "--graph", "other", "--target", target, "--html")
    assert last in re.search('<pre class="assembly">(.*?)</pre>', page, re.DOTALL)[1]
    assert page.count("<pre ") == 2

call("einkorn", "explain", source, source, "--html", status=2, says="one file")
call("einkorn", "explain", source, "--html", "--json", status=2, says="--json")
call("einkorn", "explain", source, "-o", "page.html", status=2, says="--html")
