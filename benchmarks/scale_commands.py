"""Each command as a whole process, in CPU seconds with start-up."""

import os
import subprocess
import tempfile
from pathlib import Path
from random import Random

from benchmarks.evaluation import write_files
from benchmarks.scale_data import RELEASE, installation
from benchmarks.scoring import write_votes
from tests.support.clips import write_clip
from tests.support.installation import NITJURY

ON_FILES = [
    "--help",
    "probe clips/0.mp4",
    "ladder clips/0.mp4 --out ladder",
    "stutter clips/0.mp4 --out stutter",
    "convert clips/0.mp4 --to sdr --out sdr.mp4",
    "mos votes.csv",
    "jod pairs.csv",
    "report votes.csv --out report.html",
    "release import l.csv --out labels",
    "release verify labels",
    "evaluate p.csv --labels l.csv",
    "train flunet --preset tiny --clips clips --out model",
]
ON_INSTALLATIONS = [
    "migrate",
    "user newcomer",
    "doctor",
    f"release verify releases/{RELEASE}",
    f"mos releases/{RELEASE}/ratings.csv",
    "backup ../backup",
]


def cpu_seconds(command, folder, variables=None):
    process = subprocess.Popen(
        [*NITJURY, *command.split()],
        cwd=folder,
        env=variables,
        stdout=subprocess.DEVNULL,
        stderr=(errors := tempfile.TemporaryFile()),  # noqa: SIM115
    )
    _, status, usage = os.wait4(process.pid, 0)
    with errors:
        errors.seek(0)
        # With no scheduler running, the doctor has a fault to report.
        assert not status or command == "doctor", errors.read().decode()
    return f"{usage.ru_utime + usage.ru_stime:.2f} s"


def write_inputs(folder):
    (folder / "clips").mkdir()
    for seed in range(4):
        write_clip(folder / f"clips/{seed}.mp4", frames=30, seed=seed)
    write_votes(str(folder / "votes.csv"), "140", "60")
    write_files(folder, 140)
    random, lines = Random(0), ["rater,content,condition_a,condition_b,winner"]
    for answer in range(1000):
        a, b = random.sample(range(5), 2)
        winner = a if a - b > random.gauss(0, 2) else b
        lines.append(f"r{answer % 23},source{answer % 5},c{a},c{b},c{winner}")
    (folder / "pairs.csv").write_text("\n".join(lines))


def print_commands():
    print("\n| Command on small files | CPU time |\n| --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        write_inputs(Path(folder))
        # The first run after installing compiles the colour kernels, and keeps them.
        cpu_seconds("convert clips/0.mp4 --to sdr --out first.mp4", folder)
        for command in ON_FILES:
            print(f"| `nitjury {command}` | {cpu_seconds(command, folder)} |", flush=True)
    print("\n| Command on an installation | Full | Small |\n| --- | --- | --- |")
    with installation("full") as full, installation("small") as small:
        for command in ON_INSTALLATIONS:
            costs = (cpu_seconds(command, one["NITJURY_HOME"], one) for one in (full, small))
            print(f"| `nitjury {command}` | {' | '.join(costs)} |", flush=True)
        costs = map(restore_seconds, (full, small))
        print(f"| `nitjury restore ../backup` | {' | '.join(costs)} |", flush=True)


def restore_seconds(variables):
    home = variables["NITJURY_HOME"]
    return cpu_seconds("restore ../backup", home, variables | {"NITJURY_HOME": f"{home}-restored"})
