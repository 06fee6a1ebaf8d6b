# RUN: %python %s %root %t ein 12
# RUN: %python %s %root %t bytecode 60
# RUN: %python %s %root %t onnx 30
# RUN: %python %s %root %t timeloop 60
# RUN: %python %s %root %t chakra 200
# RUN: %python %s %root %t miopen 8
# RUN: %python %s %root %t npy 100
# RUN: %python %s %root %t safetensors 400
# RUN: %python %s %root %t database 1000
"""The quick part of fuzzing: each reader's target survives some mutations of each of its seeds."""

import shutil
import subprocess
import sys
from pathlib import Path

root, folder, reader, rounds = sys.argv[1:]
shutil.rmtree(folder, ignore_errors=True)
subprocess.run([sys.executable, f"{root}/utils/fuzzing/seeds.py", reader, folder], check=True)
seeds = sorted(Path(folder, "corpus").iterdir())
done = subprocess.run(["test-mutate", f"--reader={reader}", rounds, *seeds], cwd=folder)
assert done.returncode == 0, f"the {reader} reader fails on {folder}/mutant"
