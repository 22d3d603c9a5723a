import subprocess
import sys

import pytest

from nitjury.cli import COMMANDS
from tests.support.installation import CHECKOUT


def test_help_lists_every_command_without_loading_django_or_torch():
    heavy = "{'django', 'torch', 'numba'}"
    script = (
        "import sys; from nitjury.cli import main; main(['--help'], standalone_mode=False);"
        f"sys.exit(', '.join({heavy} & set(sys.modules)) or 0)"
    )
    shown = subprocess.run(
        [sys.executable, "-c", script], cwd=CHECKOUT, capture_output=True, text=True
    )
    assert (shown.returncode, shown.stderr) == (0, "")
    assert all(f"  {name} " in shown.stdout for name in COMMANDS)


@pytest.mark.parametrize(
    "words", [("serve", "--port", "x"), ("demo", "--clips", "nowhere"), ("mos",), ("mso",)]
)
def test_a_mistake_in_a_command_gets_one_line(nitjury, words):
    result = nitjury(*words)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
