"""A Python script in a process that is forked with Lightning already imported, which is most of a short run's time.

Nothing of ours is imported beforehand. All such processes share one hash seed, and Lightning has read the environment.
"""

import json
import multiprocessing
import os
import runpy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

FORK_SERVER = multiprocessing.get_context("forkserver")
FORK_SERVER.set_forkserver_preload(["lightning", "matplotlib.pyplot"])


class PreloadedProcess:
    """What the tests use of `subprocess.Popen`."""

    def __init__(self, args, env, cwd=None):
        self.args, command = args, args[1:] if args[0] == sys.executable else args
        readers, writers = zip(*(FORK_SERVER.Pipe(duplex=False) for _ in range(2)), strict=True)
        self._process = FORK_SERVER.Process(target=_run_script, args=(command, env, cwd, _import_path(), writers))
        self._process.start()
        self.pid, self.terminate, self.wait = self._process.pid, self._process.terminate, self._process.join
        for writer in writers:
            writer.close()
        pool = ThreadPoolExecutor(2)
        self._outputs = [pool.submit(_read_all, reader) for reader in readers]
        pool.shutdown(wait=False)

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def communicate(self, timeout=None):
        outputs = [each.result(timeout) for each in self._outputs]
        self.wait(timeout)
        return outputs


def _run_script(command, env, cwd, import_path, writers):
    os.setsid()
    for number, writer in enumerate(writers, 1):
        os.dup2(writer.fileno(), number)
        writer.close()
    sys.stdout, sys.stderr = os.fdopen(1, "w", closefd=False), os.fdopen(2, "w", buffering=1, closefd=False)
    os.chdir(cwd or os.curdir)
    os.environ.clear()
    os.environ.update(env)
    sys.argv, sys.path = command, [str(Path(command[0]).parent), *import_path]
    runpy.run_path(command[0], run_name="__main__")


def _read_all(reader):
    with reader, os.fdopen(reader.fileno(), closefd=False) as text:
        return text.read()


@cache
def _import_path():
    """That of a new interpreter, without what pytest has added to this one's."""
    return json.loads(
        subprocess.check_output([sys.executable, "-I", "-c", "import json,sys;print(json.dumps(sys.path))"])
    )
