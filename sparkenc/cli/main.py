"""The entry point: run a job, print its summary or error message, and return an exit code."""

from __future__ import annotations

import json
import signal
import sys
import time
from collections.abc import Sequence
from importlib import import_module

from sparkenc.cli.console.errors import format_user_error
from sparkenc.cli.console.progress import show_progress
from sparkenc.cli.console.summary import format_summary
from sparkenc.cli.interrupts import handle_interrupts
from sparkenc.cli.options.arguments import parse_job

_FAILED_EXIT_CODE = 1
_INTERRUPTED_EXIT_CODE = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv`, or in the process's arguments, and return its exit code."""
    job, start_time = None, time.monotonic()
    try:
        job = parse_job(argv)
        with handle_interrupts(signal.default_int_handler), show_progress(bool(job.quiet), bool(job.verbose)):
            result = import_module(f"sparkenc.cli.commands.{job.command}").run_command(job)
        result = {"command": job.command, **result, "seconds": round(time.monotonic() - start_time, 1)}
        summary = json.dumps(result, indent=2) if job.json else format_summary(result)
        # A column name that the console cannot encode must not fail a finished job.
        encoding = sys.stdout.encoding or "utf-8"
        print(summary.encode(encoding, "backslashreplace").decode(encoding))
    except KeyboardInterrupt:
        print("sparkenc: interrupted.", file=sys.stderr)
        return _INTERRUPTED_EXIT_CODE
    except Exception as error:
        message = format_user_error(error)
        if message is None or (job and job.verbose):
            raise
        print(f"sparkenc: error: {message}", file=sys.stderr)
        return _FAILED_EXIT_CODE
    return 0


def run_job_script(command: str) -> None:
    """Run `command` with the process's arguments. Exit only on failure: Databricks fails a task on `sys.exit(0)`."""
    if exit_code := main([command, *sys.argv[1:]]):
        sys.exit(exit_code)
