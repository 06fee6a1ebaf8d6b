# RUN: %python %s
"""Which lines become graphs, and what is said about the rest."""

import json
import subprocess
import tempfile
from pathlib import Path

SMALL = "-n 2 -c 4 -k 6 -H 8 -W 9"


def einkorn(text, *arguments, name="lines.txt"):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(text.encode("latin-1"))
        command = ["einkorn", arguments[0], name, *arguments[1:]]
        return subprocess.run(
            command, cwd=folder, capture_output=True, text=True, errors="replace", check=False
        )


def graphs(text, name="lines.txt"):
    done = einkorn(text, "stats", "--json", name=name)
    assert done.returncode == 0 and not done.stderr, done.stderr
    return {graph["graph"]: graph for graph in json.loads(done.stdout)}


def tensors(line):
    (graph,) = graphs(line).values()
    return graph["tensors"]


def test_logs():
    found = graphs(
        "loss 0.5 -n 3 \xff\n"
        f"MIOpen(HIP): Command [LogCmdFindConvolution] ./bin/MIOpenDriver conv {SMALL} -F 1 -t 1\n"
        f" 4%|#  | 1/25 [0:01<0:24]MIOpen(HIP): Command [Log] MIOpenDriver.exe conv {SMALL} -F 1\n"
        f"17 miopenConvolutionBackwardData: ./bin/MIOpenDriver conv {SMALL}\n"
        f"miopenFindConvolutionBackwardWeightsAlgorithm: MIOpenDriver conv {SMALL}\n"
        f"# MIOpenDriver convfp16 {SMALL}\n"
        "MIOpenDriver is not installed\n"
        f"$ /opt/miopen/bin/MIOpenDriver convbfp16 {SMALL} -F 4 -F 1 2>&1 | tee out\n"
        "miopenBatchNormalizationBackward: MIOpenDriver bnorm\rMIOpenDriver bnorm -F 2\n"
    )
    assert {name: list(graph["tensors"]) for name, graph in found.items()} == {
        "conv_2": ["x", "w", "y"],
        "conv_4": ["w", "dy", "dx"],
        "conv_5": ["x", "dy", "dw"],
        "convbfp16_8": ["x", "w", "y"],
        "bnorm_9": ["x", "scale", "dy", "dx", "dscale", "dbias"],
        "bnorm_9_6": ["x", "scale", "bias", "mean", "variance", "y"],
    }, found


def test_the_loggers_quirks():
    prefix = "MIOpen(HIP): Command [Log] MIOpenDriver "
    line = f"conv {SMALL} -m trans -g 2 -F 1"
    assert tensors(line)["w"] == [4, 3, 3, 3]
    assert tensors(prefix + line)["w"] == [4, 6, 3, 3]
    assert "saved_mean" in tensors("bnorm -s 1") and "new_mean" in tensors(prefix + "bnorm -s 1")


def test_files_as_they_are_saved():
    plain = tensors(f"conv {SMALL} --spatial_dim 3 --in_d 5 --conv_stride_d 2\n")
    odd = f"\xef\xbb\xbfconv\t{SMALL} \\\r\n  -_ 3 '-!' 5 -\\# \"2\"  # a comment\r\n\r\n"
    assert plain["y"] == [2, 6, 2, 6, 7] and tensors(odd) == plain
    assert list(graphs("gemm -m 2", name="RUN.LOG")) == ["gemm_1"]
    assert list(graphs("# MIOpenDriver conv -n 1\nexport graph g() -> (y) { y = 1; }")) == ["g"]


def test_no_command_is_lost():
    """As terminals, web pages, scripts and processes that share a log leave them."""
    one, two = f"conv {SMALL} -F 1", f"conv {SMALL} -F 2"
    logger = "MIOpen(HIP): Command [Log] ./bin/MIOpenDriver"
    wanted = [graph["tensors"] for graph in graphs(f"{one}\n{two}\n").values()]
    for text in [
        f"\x1b[01;31m\x1b[KMIOpenDriver\x1b[m\x1b[K {one}\x1b[0m\n\x1b[32m{two}\x1b[",
        f"MIOpenDriver {one}\nMIOpenDriver {two}".replace(" ", "\xc2\xa0"),
        f'"{one}"\n- `MIOpenDriver {two}`\n',
        f"./MIOpenDriver {one} && ./MIOpenDriver {two} # MIOpenDriver gemm -m 2\n",
        f"{logger} {one}{logger} {two}\n\n",
    ]:
        assert [graph["tensors"] for graph in graphs(text).values()] == wanted, text
    for text, name in [
        (f"# For MIOpenDriver\n{one}\nactiv -n 3\n", "activ"),
        (f"{one}\nMIOpenDriver conv n 3\n", "conv"),
    ]:
        assert f"warning: cannot serve '{name}'" in einkorn(text, "check").stderr, text


def test_multiply_adds():
    """A direction counts the forward one's products: no inserted zeros, and no rounded-up taps."""
    for flags, macs in [
        ("-u 2 -v 3 -p 1 -g 2", 2 * 6 * 4 * 3 * 2 * 9),
        ("-u 2 -v 2 -y 1 -x 1", 2 * 6 * 4 * 5 * 4),
        ("-u 2 -v 2 -m trans -g 2", 2 * 4 * 8 * 9 * 3 * 9),
    ]:
        lines = "".join(f"conv {SMALL} {flags} -F {mask}\n" for mask in (1, 2, 4, 0))
        assert [graph["macs"] for graph in graphs(lines).values()] == [macs] * 3 + [3 * macs]
    assert graphs("gemm -b 2 -m 3 -n 5 -k 7 -B 1")["gemm_1"]["macs"] == 210


def test_refusals():
    """Each line has a `^` where its warning must point."""
    cases = {
        "^activ -n 3": "einkorn reads the bases conv, gemm, pool, softmax and bnorm",
        "^poolint8 -n 3": "pool has no 8-bit form",
        "conv -n 1 ^--colour 3": "'--colour' is not a flag of conv",
        "conv -n 1 ^-c": "'-c' has no value",
        "conv -n ^0": "--batchsize is '0', but must be an integer from 1 to 2147483647",
        "conv -u ^99999999999999999999": "--conv_stride_h is '99999999999999999999', but",
        "conv -m ^deconv": "--mode is 'deconv', but must be conv or trans",
        "conv -g ^2": "2 groups do not divide both 3 input and 32 output channels",
        "conv -I ^NHWW": "the layout 'NHWW' is not an order of the letters NCHW",
        "conv -r ^1": "a convolution pads with zeros, not with 1",
        "^conv -I NCHWc -L 4": "the 3 channels of x do not fill vectors of 4",
        "^conv -H 2": "the output is empty: along h the window spans 3, and the padded input 2",
        "conv -m trans -W 4 -H 4 -c 6 -k 4 -x 1 -y 1 -p ^2 -q 2": "the output is empty: along h",
        "conv -m trans -Y ^1": "--trans_output_pad_h is '1', but must be an integer from 0 to 0",
        "^conv -n 2000000000 -H 2000000000": "past the limit of 2^48 elements",
        "^conv -n 65536 -c 65536 -k 65536 -H 256 -W 256": "terms, which is past the limit of 2^60",
        "^gemm -m 4000000 -n 4000000 -k 4000000": "it has 6.4e+19 terms",
        "^pool -n 65536 -H 65535 -W 65535 -c 1 -y 65535 -x 65535": "it has 1.21e+24 terms",
        "gemm -A ^nan": "--alpha is 'nan', but must be a finite number",
        "pool --input ^8x8": "must start with 4 or 5 extents",
        "pool --input ^2x2x4x4,64x16x4x1": "are not those of a dense tensor",
        "bnorm -F ^1 -b 1": "exactly one of --forw and --back must be other than 0",
    }
    lines = [line.replace("^", "") for line in cases]
    done = einkorn("\n".join([*lines, lines[0], "softmax -F 1"]), "check")
    assert done.returncode == 0 and done.stdout.startswith(f"softmax_{len(cases) + 2}("), done
    warnings = [line for line in done.stderr.splitlines() if line.startswith("lines.txt")]
    for number, (warning, line) in enumerate(zip(warnings, cases, strict=True), 1):
        start = f"lines.txt:{number}:{line.index('^') + 1}: warning: cannot serve '"
        assert warning.startswith(start) and cases[line] in warning, warning

    alone = einkorn(lines[12], "check")
    assert alone.returncode == 1 and "error: cannot serve 'conv'" in alone.stderr, alone
    empty = einkorn("epoch 1\n", "check", name="train.log")
    assert empty.returncode == 1 and "no line is an MIOpenDriver command" in empty.stderr, empty


for name, test in list(globals().items()):
    if name.startswith("test_"):
        test()
