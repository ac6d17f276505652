"""Where progress is shown: in place at a terminal, or as a few lines in a file."""

import logging
import re
import textwrap
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import TextIO

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from snakemake_logger_plugin_pairflow.progress import Job, Progress, Stage

SECONDS_BETWEEN_LINES = 60
MOST_JOBS_SHOWN = 4
LOG_BYTES = 4096
TIME_IN_A_LOG = re.compile(r"^[\d-]{10} [\d:]{8} ", re.MULTILINE)


class LogFile:
    """A line when a stage ends or has its first failure, and at most ten more for a long one."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self.told: set[tuple[str, int | str]] = set()  # of a stage: tenths done, or "failed"
        self.told_at = float("-inf")

    def show(self, progress: Progress, now: float) -> None:
        stages = progress.stages()
        current = next((stage for stage in stages if not stage.is_done), None)
        for stage in stages:
            news: set[tuple[str, int | str]] = {(stage.name, "failed")} if stage.failed else set()
            if stage.is_done or (stage is current and now - self.told_at >= SECONDS_BETWEEN_LINES):
                news.add((stage.name, 10 * stage.done // stage.total))
            if news - self.told:
                clock = time.strftime("%H:%M:%S", time.localtime(now))
                self.say(f"{clock} {stage.name}: {stage.count}", logging.INFO)
                self.told |= news
                self.told_at = now

    def say(self, text: str, level: int) -> None:
        print(_printable(text), file=self.stream, flush=True)

    def stop(self) -> None:
        pass


class Terminal:
    """A bar for each stage, and below them the last words of the jobs that are under way."""

    def __init__(self, console: Console) -> None:
        self.console, self.began = console, time.time()
        self.stages: list[Stage] = []
        self.jobs: list[Job] = []
        self.live = Live(
            console=console, get_renderable=self._draw, refresh_per_second=2, redirect_stdout=False
        )

    def show(self, progress: Progress, now: float) -> None:
        # These are copies, since rich draws them from a thread of its own.
        self.stages, self.jobs = progress.stages(), list(progress.running.values())
        if self.stages and not self.live.is_started:
            self.live.start()
            self.console.show_cursor()  # or a kill or Ctrl-Z would leave the shell without one

    def say(self, text: str, level: int) -> None:
        for line in _printable(text).split("\n"):
            # Paths stay whole, so that they can be clicked and copied.
            wrapped = textwrap.fill(
                line, min(self.console.width, 100), break_long_words=False, break_on_hyphens=False
            )
            styled = Text(wrapped)
            styled.highlight_regex("^Warning:", "yellow")
            styled.highlight_regex("^pairflow:.*", "bold red" if level >= logging.ERROR else "")
            self.console.print(styled, soft_wrap=True)

    def stop(self) -> None:
        self.jobs = []
        self.live.stop()

    def _draw(self) -> RenderableType:
        table = Table.grid(padding=(0, 2))
        for stage in self.stages:
            bar = ProgressBar(stage.total, stage.done, width=20)
            table.add_row(_line(stage.name), bar, _line(stage.count, "red" * bool(stage.failed)))
        elapsed = timedelta(seconds=round(time.time() - self.began))
        return Group(table, *self._jobs(), _line(f"{elapsed} since the start", "dim"))

    def _jobs(self) -> Iterator[Text]:
        """Jobs that take less than a second would only flicker."""
        jobs = [job for job in self.jobs if time.time() - job.began > 1]
        logs = {job: _ends_of(job.log) for job in jobs[:MOST_JOBS_SHOWN]}
        for job, lines in logs.items():
            state = "waiting to start" if lines is None else lines[-1] if lines else "running"
            yield _line(f"  {job.name}: {state}", "dim")
        if more := len(jobs) - len(logs):
            yield _line(f"  and {more:,} more, running or waiting", "dim")
        # A run that falls back to the CPU says so at its start, when stopping it still saves hours.
        said = (line for lines in logs.values() for line in lines or [])
        for warning in dict.fromkeys(line for line in said if line.startswith("Warning:")):
            yield Text(_printable(warning), "yellow")


Screen = LogFile | Terminal


def screen_for(stream: TextIO, no_color: bool) -> Screen:
    console = Console(file=stream, no_color=no_color or None, highlight=False)
    return Terminal(console) if stream.isatty() and console.is_interactive else LogFile(stream)


def _line(text: str, style: str = "") -> Text:
    return Text(_printable(text), style, no_wrap=True, overflow="ellipsis")


def _printable(text: str) -> str:
    """A user's text may hold codes that control a terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)


def _ends_of(log: str | None) -> list[str] | None:
    """The first and the last lines of a job's log, or None if the job has not yet begun it."""
    if log is None:
        return []
    with suppress(OSError), Path(log).open("rb") as file:
        head = file.read(LOG_BYTES)
        file.seek(max(len(head), Path(log).stat().st_size - LOG_BYTES))
        return TIME_IN_A_LOG.sub("", (head + file.read()).decode(errors="replace")).splitlines()
    return None
