"""A progress bar that shares the terminal with a command's output."""

import os
import stat
import sys
from typing import TYPE_CHECKING, Self

from streamsim_connectors.terminal.output import write_out

if TYPE_CHECKING:
    from rich.progress import Progress


class ProgressBar:
    """Shows on a terminal's standard error, and leaves nothing behind."""

    def __init__(self, wanted: bool = True) -> None:
        self._progress: Progress | None = None
        self._stage = ""
        # Whatever reads a pipe may write to this terminal too, and would tear the bar.
        wanted = wanted and sys.stderr.isatty()
        self._shown = wanted and not stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode)

    def __enter__(self) -> Self:
        if self._shown:
            from rich import progress
            from rich.console import Console

            self._progress = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.TaskProgressColumn(),
                progress.TimeRemainingColumn(),
                console=Console(stderr=not sys.stdout.isatty()),
                transient=True,
                redirect_stdout=False,
            )
            self._task = self._progress.add_task("Starting", total=None)
            self._progress.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._progress:
            self._progress.stop()

    def update(self, stage: str, done: int = 0, total: int | None = None) -> None:
        """Without a total, the bar only shows that work goes on."""
        if progress := self._progress:
            if total is None and progress.tasks[0].total is None:
                progress.update(self._task, description=stage)
            elif stage == self._stage:
                progress.update(self._task, completed=done, total=total)
            else:
                progress.remove_task(self._task)
                self._task = progress.add_task(stage, completed=done, total=total)
            self._stage = stage

    def write(self, text: str) -> None:
        """Write whole lines to standard output, above the bar."""
        if self._progress and sys.stdout.isatty():
            self._progress.console.out(text, end="", highlight=False)
        else:
            write_out(text)
