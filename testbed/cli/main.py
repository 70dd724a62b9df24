"""The `testbed` command. Its commands import what they need when they run, so that help is instant."""

import itertools
import os
import runpy
import signal
import stat
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand, TyperGroup

from testbed.base import machine, progress
from testbed.base.errors import BadFile, UserError
from testbed.base.owner import end_with_owner
from testbed.base.spelling import program
from testbed.cli import comparing, concepts, data, experiments, games, nets, probe, runs, system, training
from testbed.cli.overview import GroupedCommands
from testbed.files.mounts import guarding_outputs, why_unseen

INTERRUPTED = 130


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuses a flag that is given twice, where the parser would keep only the last."""
        flags = [word.partition("=")[0] for word in itertools.takewhile("--".__ne__, args)]
        for parameter in self.params:
            name = parameter.opts[0]
            if not parameter.multiple and name.startswith("--") and flags.count(name) > 1:
                raise UserError(f"{name} is given twice; give it once, with a comma-separated list if it takes several")
        return super().parse_args(ctx, args)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib import metadata

        print(metadata.version("nnue-concept-testbed"))
        raise typer.Exit


def _app(help_text: str, commands: Iterable[Callable[..., None]], kind: type[TyperGroup] = TyperGroup) -> typer.Typer:
    group = typer.Typer(
        cls=kind,
        help=help_text,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for command in commands:
        group.command(command.__name__.rstrip("_").replace("_", "-"), cls=_Command)(command)
    return group


_COMMANDS = (
    *(experiments.gauntlet, experiments.study, nets.worth, comparing.diagnose, comparing.explain),
    *(games.match, games.elo),
    *(training.train, nets.eval_, probe.probe, nets.edit, nets.erase, nets.export, concepts.concepts),
    *(experiments.planned_study, experiments.autoencoder, runs.status, runs.compare, runs.report, runs.verify),
    *(system.doctor, training.gpu_check, system.images),
)
_DATA_COMMANDS = (data.stats, data.convert, data.filter_, data.generate, data.book)

app = _app("Measure how much a chess concept matters to a Stockfish 15.1 net, in Elo.", _COMMANDS, GroupedCommands)
app.add_typer(_app("Inspect and write position files.", _DATA_COMMANDS), name="data")


@app.callback()
def _top(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None: ...


def _fail(message: str, status: int = 1) -> NoReturn:
    progress.note(f"error: {message}")
    sys.exit(status)


def _discard_output_to(descriptor: int) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def _open_closed_streams() -> None:
    """Lets a command that was started without standard output or standard error write to nothing instead."""
    for descriptor, name in ((1, "stdout"), (2, "stderr")):
        if getattr(sys, name) is None:
            _discard_output_to(descriptor)
            setattr(sys, name, os.fdopen(descriptor, "w", errors="backslashreplace"))


def _drop_unwritable_output() -> None:
    """Python flushes both streams as it ends. If that failed, it would print a traceback and change the status."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            _discard_output_to(stream.fileno())


def _in_words(error: OSError) -> str:
    if not error.filename:
        return error.strerror or str(error)
    message = f"{error.filename}: {error.strerror}"
    if machine.is_on_way_to_cache(Path(str(error.filename))):
        return f"{message}; {machine.MOVING_THE_CACHE}"
    return _about_file(message, error.filename)


def _about_file(message: str, path: object) -> str:
    """Adds the likely cause if the file is one that a container cannot see."""
    cause = why_unseen(Path(str(path)))
    return f"{message}. {cause}" if cause else message


def _on_hangup(*_: object) -> None:
    """The terminal has gone. Both it and the shell may say so, and the second signal must not cut the saving short."""
    signal.signal(signal.SIGHUP, lambda *_: None)
    for descriptor in (1, 2):
        if stat.S_ISCHR(os.fstat(descriptor).st_mode):
            _discard_output_to(descriptor)
    raise KeyboardInterrupt


def _save_when_stopped() -> None:
    """A batch system's request to stop, a closed terminal and the death of a container's owner act like Ctrl-C."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        signal.signal(signal.SIGHUP, _on_hangup)
    end_with_owner()


def _run_script(script: str = "", *arguments: str) -> None:
    """Runs `docker/run python SCRIPT` in this process, so that it ends with its owner and its outputs are guarded."""
    if not Path(script).is_file():
        _fail(_about_file(f"{script}: is not a file", script) if script else "name a script, as in `python mine.py`")
    sys.argv = [script, *arguments]
    sys.path.insert(0, str(Path(script).resolve().parent))
    with guarding_outputs():
        runpy.run_path(script, run_name="__main__")


def main() -> None:
    _save_when_stopped()
    # BLAS threads that spin at start-up would take time from the engines.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _open_closed_streams()
    # With line buffering, a reader that has gone or a full disk is noticed while it can still be reported.
    sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)  # type: ignore[union-attr]
    if machine.is_in_image() and sys.argv[1:2] == ["python"]:
        return _run_script(*sys.argv[2:])
    try:
        with guarding_outputs():
            app(prog_name=program())
    except BadFile as error:
        _fail(_about_file(str(error), error.args[0]))
    except UserError as error:
        _fail(str(error), INTERRUPTED if getattr(error, "was_interrupted", False) else 1)
    except OSError as error:
        _fail(_in_words(error))
    except MemoryError:
        _fail("out of memory; use fewer --jobs or a smaller sample")
    except SystemExit as stop:
        if stop.code == INTERRUPTED:
            _fail("interrupted; the same command carries on", INTERRUPTED)
        raise
    finally:
        _drop_unwritable_output()
