"""Installations for benchmarks: one the size of Beyond8Bits and a small one, with simulated votes.

Each is filled once, and kept in the temporary folder until the migrations or the filler change.
"""

import hashlib
import multiprocessing
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.installation import CHECKOUT, NITJURY, environment


@dataclass(frozen=True)
class Size:
    sources: int
    clips: int
    raters: int
    rating_now: int


SIZES = {"full": Size(6861, 44_276, 6000, 2400), "small": Size(40, 260, 40, 4)}
CACHE = Path(tempfile.gettempdir(), f"nitjury-benchmarks-{os.getuid()}")
CONDITIONS = ["360p", "480p", "720p_low", "720p", "1080p_low", "1080p", "reference"]
RELEASE = "simulated"


def cached_home(size: str) -> Path:
    fillers = [CHECKOUT / f"benchmarks/scale_{name}.py" for name in ("fill", "extras")]
    recipe = [*sorted(CHECKOUT.glob("*/migrations/0*.py")), *fillers]
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, recipe))).hexdigest()[:12]
    home = CACHE / f"{size}-{digest}"
    if not home.exists():
        print(f"Filling the {size} database, once, in {home}", file=sys.stderr)
        CACHE.mkdir(mode=0o700, exist_ok=True)
        for outdated in CACHE.glob(f"{size}-*"):
            shutil.rmtree(outdated)
        draft = CACHE / f"{size}-draft"
        fill = [sys.executable, "-m", "benchmarks.scale_fill", size]
        subprocess.run(fill, env=environment(draft), check=True)
        draft.rename(home)
    return home


@contextmanager
def installation(size: str = "full", engine: str = "sqlite") -> Iterator[dict[str, str]]:
    """A copy to work on. Gives the environment in which a process uses it."""
    with tempfile.TemporaryDirectory() as folder:
        source, home = cached_home(size), Path(folder, "home")
        if engine == "sqlite":
            shutil.copytree(source, home)
            with (home / "nitjury.sqlite3").open("rb") as copy:
                os.fsync(copy)  # Or the first commits would wait for it to reach the disk.
            yield environment(home)
            return
        from tests.support.servers import postgres

        shutil.copytree(source, home, ignore=shutil.ignore_patterns("*.sqlite3*"))
        with postgres() as server:
            variables = environment(home, DATABASE_URL=server.url)
            subprocess.run([*NITJURY, "migrate"], env=variables, check=True)
            _copy_rows(source / "nitjury.sqlite3", server.url)
            yield variables


def _copy_rows(file: Path, url: str) -> None:
    """`nitjury restore` does this through the models, which takes many times as long."""
    import psycopg

    with closing(sqlite3.connect(file)) as lite, psycopg.connect(url, autocommit=True) as target:
        listed = target.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        tables = [name for (name,) in listed]
        indexes = target.execute(
            "SELECT indexname, indexdef FROM pg_indexes WHERE schemaname = 'public' "
            "AND indexname NOT IN (SELECT conname FROM pg_constraint)"
        ).fetchall()
        target.execute("SET session_replication_role = replica")  # Foreign keys go unchecked.
        with target.transaction():
            target.execute(f"DROP INDEX {', '.join(name for name, _ in indexes)}")
            target.execute(f"TRUNCATE {', '.join(tables)}")
            for table in tables:
                rows = lite.execute(f"SELECT * FROM {table}")
                names = [column[0] for column in rows.description]
                columns = ", ".join(f'"{name}"' for name in names)
                with target.cursor().copy(f"COPY {table} ({columns}) FROM STDIN (FREEZE)") as copy:
                    for row in rows:
                        copy.write_row(row)
                if "id" in names:
                    sequence = f"pg_get_serial_sequence('{table}', 'id')"
                    target.execute(f"SELECT setval({sequence}, max(id)) FROM {table}")
            for _, definition in indexes:
                target.execute(definition)
        target.execute("VACUUM ANALYZE")
        target.execute("CHECKPOINT")


def wake_sessions() -> None:
    """Make the open sessions recent, with their clips played, however old the copy is."""
    from datetime import timedelta

    from django.utils import timezone

    from annotation.models import Session

    now = timezone.now()
    active = Session.objects.filter(state=Session.State.ACTIVE)
    active.update(last_seen_at=now, turn_started_at=now - timedelta(seconds=12))


@contextmanager
def opened(size: str = "full", engine: str = "sqlite") -> Iterator[None]:
    """Start Django in this process, on a copy."""
    from nitjury.commands.database import load_django

    with installation(size, engine) as variables:
        os.environ.clear()
        os.environ.update(variables)
        load_django()
        wake_sessions()
        yield


def apart(work: Callable[..., None], *arguments: object) -> None:
    """Run in a process of its own, with its own settings, time and peak memory."""
    process = multiprocessing.get_context("fork").Process(target=work, args=arguments)
    process.start()
    process.join()
    if process.exitcode:
        sys.exit(process.exitcode)
