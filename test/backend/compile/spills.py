# RUN: %python %s > %t.ein
# RUN: einkorn explain %t.ein --target gfx1100 | FileCheck %s --check-prefix=PINNED

# The same plan, as if the model had chosen it.
# RUN: einkorn opt %t.ein --target gfx1100 -p shapes,lower,fuse,deps,solvers | \
# RUN:   sed 's/@solver([^)]*) @source("pin")/@source("model")/' | \
# RUN:   einkorn explain - --target gfx1100 | FileCheck %s --check-prefix=CHOSEN
"""A plan whose code spills is excluded and another is chosen, unless it is pinned."""

# PINNED: resources {{.*}}, {{[1-9][0-9.]*}} {{B|KiB}} of scratch
# PINNED-NOT: spills {{[0-9]+}} bytes
# CHOSEN: resources {{.*}}, 0 B of scratch
# CHOSEN: width=4{{.*}}spills {{[0-9]+}} bytes a thread

# Each value is needed again after the sum, so at four to a thread they outgrow 256 registers.
values = [f"x[{row}, i]" for row in range(72)]
print(f"""export graph crowded(x: f32[72, 1048576]) -> (y) {{
  y[i] = ({" + ".join(values)}) * {" * ".join(values)} @solver("rows-thread", width=4);
}}""")
