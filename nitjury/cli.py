"""The `nitjury` command. Each subcommand is imported only when it is called, to start fast."""

import sys
from pkgutil import resolve_name
from typing import Any

import click

from common.loading import loading
from common.refusal import Refusal

COMMANDS = {
    "serve": "nitjury.commands.serve:serve",
    "demo": "nitjury.commands.demo:demo",
    "probe": "ingest.cli:probe",
    "ladder": "transcode.cli:ladder",
    "stutter": "transcode.cli:stutter",
    "convert": "transcode.cli:convert",
    "mos": "aggregation.cli.mos:mos",
    "jod": "aggregation.cli.jod:jod",
    "report": "aggregation.cli.report:report",
    "release": "aggregation.cli.release:release",
    "evaluate": "models_eval.cli.evaluate:evaluate",
    "train": "models_eval.cli.train:train",
    "ablate": "models_eval.cli.ablate:ablate",
    "score": "models_eval.cli.score:score",
    "explain": "models_eval.cli.explain:explain",
    "compress": "models_eval.cli.redvqa:compress",
    "export": "models_eval.cli.redvqa:export",
    "user": "nitjury.commands.user:user",
    "doctor": "nitjury.commands.operations:doctor",
    "backup": "nitjury.commands.operations:backup",
    "restore": "nitjury.commands.operations:restore",
    "migrate": "nitjury.commands.database:migrate",
    "web": "nitjury.commands.processes:web",
    "worker": "nitjury.commands.processes:worker",
    "scheduler": "nitjury.commands.processes:scheduler",
}


class OneLineUsageError(click.ClickException):
    exit_code = 2


def _load(name: str) -> click.Command:
    if name.partition(":")[0] in sys.modules:
        return resolve_name(name)
    with loading():
        return resolve_name(name)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(COMMANDS[cmd_name]) if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (BrokenPipeError, click.exceptions.NoArgsIsHelpError):
            raise
        except click.UsageError as error:
            command = (error.ctx or ctx).command_path
            cause = " ".join(error.format_message().split())
            raise OneLineUsageError(f"{cause} See '{command} --help'.") from error
        except (Refusal, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="nitjury")
def main() -> None:
    """From a folder of HDR clips to a rated, published dataset and a model leaderboard."""
