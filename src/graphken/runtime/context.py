"""Where and with what a run works. None of it is learned."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike

from graphken.runtime import cluster, devices, progress, threads, workspace


@dataclass(frozen=True)
class RunContext:
    """The resources of one call to `fit` or `predict`.

    Parameters
    ----------
    threads
        The most threads or processes at work at once. None uses the cores that this process may use.
    device
        Where networks and propagation run: "cpu", "cuda", "cuda:N" or "mps".
    memory
        The budget for large arrays, such as "8G". Arrays beyond it go to the disk.
    work
        The folder for those arrays and for checkpoints. None uses the user's cache folder.
    distributed
        Whether to share the work among the processes that torchrun started.
    """

    threads: int | None = None
    device: str = "cpu"
    memory: str | int | None = None
    work: str | PathLike[str] | None = None
    distributed: bool = False

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Put these settings in force for the code inside, and draw its progress."""
        with (
            workspace.opened(self.memory, self.work),
            cluster.joined(self.distributed),
            threads.limited(self.threads),
            devices.using(self.device),
            progress.shown(),
        ):
            yield
