"""The logger `pairflow`: a few lines of progress, and then the finding or the failure.

Snakemake starts its logger before the Snakefile chooses which clone of pairflow to import. So this
package imports nothing of pairflow, and learns all that it shows from the log records.
"""

import logging
import sys

from snakemake_interface_logger_plugins.base import LogHandlerBase


class LogHandler(LogHandlerBase):
    # Snakemake's own filter and formatter serve for the messages that are passed on.
    has_filter = has_formatter = writes_to_file = needs_rulegraph = False

    def __post_init__(self) -> None:
        self.narrator = None
        if self.writes_to_stream:
            # Every start of Snakemake imports this file, and few of them need rich.
            from snakemake_logger_plugin_pairflow.narrator import Narrator
            from snakemake_logger_plugin_pairflow.screens import screen_for

            screen = screen_for(sys.stderr, self.common_settings.nocolor)
            self.narrator = Narrator(screen, self.format)

    @property
    def writes_to_stream(self) -> bool:
        """If not, Snakemake prints its own output: in a dry run, or when a flag asks about it."""
        asked = self.common_settings
        details = asked.verbose or asked.printshellcmds or asked.debug_dag or asked.show_failed_logs
        return not (asked.dryrun or asked.quiet or details)

    def emit(self, record: logging.LogRecord) -> None:
        try:
            if self.narrator:
                self.narrator.hear(record)
        except Exception:  # a closed terminal must not end the thread that serves all loggers
            self.handleError(record)

    def close(self) -> None:
        narrator, self.narrator = self.narrator, None  # `logging` closes handlers again at exit
        if narrator:
            narrator.finish()
        super().close()
