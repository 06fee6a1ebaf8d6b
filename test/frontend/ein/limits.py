# RUN: %python %s %t
"""Each limit admits input at its edge, and refuses what is past it with a place and its name."""

import re
import subprocess
import sys
from pathlib import Path

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)


def parse(source, *options):
    (folder / "main.ein").write_text(source)
    command = ["einkorn", "opt", folder / "main.ein", *options]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def accepts(source, *options):
    done = parse(source, *options)
    assert done.returncode == 0, done.stderr[:500]


def refuses(source, words, *options):
    done = parse(source, *options)
    errors = re.findall(r"\.ein:\d+:\d+: error: (.*)", done.stderr)
    assert done.returncode == 1 and len(errors) == 1 and words in errors[0], done.stderr[:500]


def graph(body, before=""):
    return f"{before}\nexport graph main(x: f32[2]) -> (y) {{ y = x; {body} }}"


def calls(depth, wrap=0):
    """A chain of definitions, each calling the next from inside `wrap` negations."""
    ops = [f"op f{i}(x) -> (y) {{ y = {'-' * wrap}f{i + 1}(x); }}\n" for i in range(1, depth)]
    return graph("y = f1(x);", "".join(ops) + f"op f{depth}(x) -> (y) {{ y = x; }}")


def imports(depth):
    for i in range(1, depth + 1):
        (folder / f"{i}.ein").write_text(f'import "{i + 1}.ein";' if i < depth else "")
    return graph("", 'import "1.ein";')


def consts(first, step, count):
    steps = (f"const c{i + 1} = {step.replace('$', f'c{i}')};" for i in range(count))
    return graph("", f"dim N in 1..4; const c0 = {first};" + "\n".join(steps))


NESTED = [
    lambda n: graph(f"y = {'(' * n}x{')' * n};"),
    lambda n: graph(f"y = {'relu(' * n}x{')' * n};"),
    lambda n: graph(f"y = {'-' * n}x;"),
    lambda n: graph(f"y = x{' + x' * n};"),
    lambda n: graph("if true {" * n + "y = x;" + "}" * n),
    lambda n: graph("if false {} else " * n + "{ y = x; }"),
]
for make in [*NESTED, calls, imports]:
    accepts(make(256))
    refuses(make(257), "the limit on nesting is 256")
for make in NESTED:
    refuses(make(50_000), "the limit on nesting is 256")
refuses(calls(200, wrap=200), "the limit on nesting")

refuses(consts("f32(N)", "exp($)", 300), "the limit on nesting is 256")
refuses(consts("f32(N)", "$ + $", 64), "the limit on an expression's parts")
refuses(consts("1", "[$]", 300), "the limit on nesting is 256")
refuses(consts("1", "[$, $]", 64), "the limit on a list's items")
refuses(consts('"a"', '"{$}{$}"', 64), "the limit on a built string")


def indices(count, stem="i"):
    return ", ".join(f"{stem}{i} < 1" for i in range(count))


accepts(graph(f"y[{indices(16)}] = sum[{indices(48, 'k')}](1);"))
refuses(graph(f"y[{indices(16)}] = sum[{indices(49, 'k')}](1);"), "one statement is 64")
refuses(graph(f"y[{indices(17)}] = 1;"), "the limit on rank is 16")
refuses(graph(f"y[] = x[{'0, ' * 17}];"), "the limit on rank is 16")
refuses(graph(f"weight w: f32[{'1, ' * 17}];"), "the limit on rank is 16")

accepts(graph("for i in 0..9 { y = -y; }"), "--max-nodes", "10")
refuses(graph("for i in 0..10 { y = -y; }"), "too many nodes: the limit is 10", "--max-nodes", "10")
accepts(graph("for i in 0..100 { if i < 9 { y = -y; } }"), "--max-nodes", "10")
refuses(graph("for i in 0..100 { if i < 10 { y = -y; } }"), "too many nodes", "--max-nodes", "10")
refuses(graph("for i in 0..3000 { for j in 0..3000 { y = y + i; } }"), "the limit is 4000000")
accepts(graph("for i in 0..16000000 {}"))
accepts(graph("for i in 0..16000001 {}"), "--max-nodes", "5000000")
for loop in (
    "for i in 0..16000001 {}",
    "for i in 0..5000 { for j in 0..5000 {} }",
    "for i in -9223372036854775808..=9223372036854775807 { y = -y; }",
):
    refuses(graph(loop), "too many loop iterations: the limit is 16000000")

for fault in ("y = missing;", "y = reshape(x, [3]);", "require N * N == 2;"):
    many = parse(graph(f"{fault}\n" * 500, "dim N in 1..4;"), "-p", "shapes")
    assert many.stderr.count("error:") == 51 and "stopping after 50 errors" in many.stderr

(folder / "1.ein").write_text("op idle(x) -> (y) { y = missing; }")
refuses(graph("", 'import "1.ein";'), "unknown name 'missing'")

# Long lists take linear time.
names = ", ".join(f"t{i}" for i in range(50_000))
fan = f"op fan(x) -> ({names}) {{ {names.replace(',', ' = -x;')} = -x; }}"
accepts(graph(f"{names} = fan(x); y = -x @after({names});", fan))
