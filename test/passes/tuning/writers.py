# RUN: %python %s %t
"""Eight tuners share a database that is also being rewritten, and half of them are killed."""

import random
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from commands import call, enter
from tuning import einkorn_json, write_maps

TUNERS, KERNELS = 8, 8
enter(sys.argv[1])


def tune(number):
    """The kernels that a tuner said it had finished."""
    first = 100 + number * KERNELS
    write_maps(f"{number}.ein", range(first, first + KERNELS))
    lifetime = random.Random(number).randrange(1, KERNELS - 1) if number % 2 else None
    command = ["einkorn", "tune", f"{number}.ein", "--db", "shared.db", "--first", "1"]
    command += ["--budget", "1h", "--threads", "1", *(["--retune"] if number % 4 < 2 else [])]
    finished = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as tuner:
        assert tuner.stdout
        for line in tuner.stdout:
            finished += re.findall(r"\((.*)\): tuned", line)
            if len(finished) == lifetime:
                tuner.kill()
    assert lifetime or (tuner.returncode == 0 and len(finished) == KERNELS)
    return finished


with ThreadPoolExecutor(TUNERS) as pool:
    finished = {summary for summaries in pool.map(tune, range(TUNERS)) for summary in summaries}

assert finished <= {record["summary"] for record in einkorn_json("db", "list", "shared.db")}
call("einkorn", "db", "clean", "shared.db", says="removed 0")
