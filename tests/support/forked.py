"""Starts workers as forks of a process that has loaded their code, which saves seconds on each."""

import multiprocessing
import os

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.support.loaded_worker"])


class Forked:
    """A command, with what the tests use of `subprocess.Popen`."""

    def __init__(self, arguments, log):
        log.touch()
        self._process = _CONTEXT.Process(target=_run, args=(arguments, log), daemon=True)
        self._process.start()
        self.kill, self.wait = self._process.kill, self._process.join

    def poll(self):
        return self._process.exitcode


def _run(arguments, log):
    from streamsim_connectors.cli.app import main

    os.dup2(os.open(log, os.O_WRONLY), 2)
    main(arguments)


def load():
    """Start the process that is forked. The first fork would otherwise block until it is ready."""
    (first := _CONTEXT.Process()).start()
    first.join()
