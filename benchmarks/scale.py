"""Time every page, API endpoint, periodic job and command, on a full and a small installation.

`python -m benchmarks.scale [pages] [jobs] [commands] [--all] [--postgres]`. Pages are found from
the admin's registry, the API's routes and the links of each page. Without `--all`, only the slowest
are listed.
"""

import argparse
import json
import tempfile
from pathlib import Path

from benchmarks.scale_data import apart, opened

PAGE_MS, LISTED = 300, 12


def measure(size, engine, parts, file):
    with opened(size, engine):
        from benchmarks import scale_jobs, scale_pages

        found = {}
        if "pages" in parts:
            found["pages"] = scale_pages.walk()
        if "jobs" in parts:
            found["jobs"] = scale_jobs.run_all()
        file.write_text(json.dumps(found))


def cell(cost):
    if not cost:
        return " | "
    return f"{cost['ms']:,.0f} ms | {cost['queries']}"


def print_pages(full, small, everything):
    pages = {name: cost for name, cost in full.items() if not cost["download"]}
    slow = [name for name, cost in pages.items() if cost["ms"] >= PAGE_MS]
    growing = [n for n in pages if n in small and pages[n]["queries"] > small[n]["queries"]]
    ranked = sorted(pages, key=lambda name: -pages[name]["ms"])
    print(f"\n{len(pages)} pages: median {pages[ranked[len(ranked) // 2]]['ms']:.0f} ms, ", end="")
    print(f"{len(slow)} over {PAGE_MS} ms, {len(growing)} with more queries when full.\n")
    print("| Page | Full | Queries | Small | Queries |\n" + "| --- " * 5 + "|")
    for place, name in enumerate(ranked):
        if everything or place < LISTED or name in slow + growing:
            print(f"| `{name}` | {cell(full[name])} | {cell(small.get(name))} |")
    for name in sorted(full.keys() - pages.keys()):
        if everything or full[name]["ms"] >= PAGE_MS:
            print(f"| `{name}`, a download | {cell(full[name])} | {cell(small.get(name))} |")


def print_jobs(full, small):
    print("\n| Job | Full | Queries | Longest write | Small | Queries |\n" + "| --- " * 6 + "|")
    for name, cost in full.items():
        print(f"| {name} | {cell(cost)} | {cost['write_ms']:,.0f} ms | {cell(small[name])} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["pages", "jobs", "commands"])
    parser.add_argument("--all", action="store_true", help="List every page.")
    parser.add_argument("--postgres", action="store_true", help="In place of SQLite.")
    options = parser.parse_args()
    found = {"full": {}, "small": {}}
    for size in found if {"pages", "jobs"} & set(options.parts) else ():
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "costs.json")
            apart(measure, size, "postgres" if options.postgres else "sqlite", options.parts, file)
            found[size] = json.loads(file.read_text())
    if "pages" in options.parts:
        print_pages(found["full"]["pages"], found["small"]["pages"], options.all)
    if "jobs" in options.parts:
        print_jobs(found["full"]["jobs"], found["small"]["jobs"])
    if "commands" in options.parts:
        from benchmarks.scale_commands import print_commands

        print_commands()


if __name__ == "__main__":
    main()
