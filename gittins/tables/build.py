"""Running a build, on this machine's cores or on a Dask cluster, so that a killed one can resume.

Each finished task is saved in `OUTPUT.partial/` under a hash of its call and of the solvers' source. The
output appears only when it is whole, and the folder then goes.
"""

import hashlib
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from pathlib import Path

import filelock
import numpy as np

from gittins._base.arrays import Floats
from gittins._base.files import replacing
from gittins._base.jit import CORES
from gittins._base.kernel_cache import sources_digest
from gittins.errors import ConflictError, GittinsError, InputError, UnavailableError
from gittins.tables import format, plan
from gittins.tables.grid import Grid
from gittins.tables.specs import SURFACES


class Build:
    """A planned build. `seconds` (on one core) and `size` (in bytes, before compression) are forecasts."""

    def __init__(self, grid: Grid, output: Path) -> None:
        if output.is_dir():
            raise InputError(f"{output} is a folder; name a file, such as {output / 'tables.h5'}", "output")
        self.grid, self.output = grid, output
        self._folder = output.with_name(output.name + ".partial")
        self._lattice_tasks = [plan.lattice_tasks(lattice) for lattice in grid.lattices]
        self._surface_tasks = [plan.surface_tasks(name) for name in grid.surfaces]
        self.tasks = [task for tasks in self._lattice_tasks + self._surface_tasks for task in tasks]
        self.seconds = sum(task.seconds for task in self.tasks)
        self.size = sum(g.entries * np.dtype(plan.storage_type(g)).itemsize for g in grid.lattices) + sum(
            8 * SURFACES[name].nodes for name in grid.surfaces
        )

    def _saved(self, task: plan.Task) -> Path:
        """Named for the call and for the code that makes it, so that no build resumes from another's results."""
        code = sources_digest(__name__).hex()
        call = f"{code} {task.function.__name__} {task.arguments!r}"
        return self._folder / f"{hashlib.sha256(call.encode()).hexdigest()[:32]}.npy"

    def pending(self) -> list[plan.Task]:
        """The tasks that no earlier run finished."""
        return [task for task in self.tasks if not self._saved(task).exists()]

    def run(
        self,
        workers: int | None = None,
        scheduler: str | None = None,
        on_done: Callable[[plan.Task], object] = lambda task: None,
    ) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self._folder / "lock").acquire(blocking=False)
        except filelock.Timeout:
            raise ConflictError(f"another build is writing {self.output}") from None
        with lock:
            with _executor(workers, scheduler) as executor:
                longest_first = sorted(self.pending(), key=lambda task: -task.seconds)
                running = {executor.submit(task.function, *task.arguments): task for task in longest_first}
                for future in as_completed(running):
                    task = running.pop(future)
                    with replacing(self._saved(task)) as draft, draft.open("wb") as file:
                        np.save(file, future.result())
                    on_done(task)
            self._write()
        shutil.rmtree(self._folder)

    def _write(self) -> None:
        def results(tasks: list[plan.Task]) -> Iterator[tuple[plan.Task, Floats]]:
            return ((task, np.load(self._saved(task))) for task in tasks)

        lattices = list(map(plan.assemble_lattice, self.grid.lattices, map(results, self._lattice_tasks)))
        fitted = list(map(plan.assemble_surface, self.grid.surfaces, map(results, self._surface_tasks)))
        if not all(table.is_sound() for table in lattices) or not all(table.is_sound() for table in fitted):
            raise GittinsError(f"the results are incomplete, so nothing was written; remove {self._folder} and retry")
        format.write(self.output, lattices, fitted)


@contextmanager
def _executor(workers: int | None, scheduler: str | None) -> Iterator[Executor]:
    if scheduler is None:
        pool = ThreadPoolExecutor(workers or CORES)
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)
        return
    try:
        import distributed
    except ImportError:
        raise InputError('needs Dask: install this package with its extra, ".[cluster]"', "scheduler") from None
    try:
        client = distributed.Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UnavailableError(f"no Dask scheduler answers at {scheduler}: {error}") from None
    with client:
        yield client.get_executor(pure=False)
