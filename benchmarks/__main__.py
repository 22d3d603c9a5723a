"""Run the named benchmarks, or all of them, each in a process of its own."""

import subprocess
import sys
from pathlib import Path

scripts = sorted(Path(__file__).parent.glob("[a-z]*.py"))
runnable = [script.stem for script in scripts if '"__main__"' in script.read_text()]
failed = []
for name in sys.argv[1:] or runnable:
    print(f"\n## {name}\n", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
