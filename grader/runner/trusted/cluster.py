"""The same runner on a Dask cluster. Workers are sent jobs and nothing else, and need no shared disk."""

import threading
from collections.abc import Generator, Iterable
from typing import Any

from grader.errors import GraderError
from grader.records.run import Job, Run
from grader.runner import sandbox
from grader.runner.trusted.pool import Pool, Result, in_turn

_WAIT_SECONDS = 60  # for a first worker, or for another when all have gone
_pools: dict[tuple[frozenset[str], bool], Pool] = {}
_lock = threading.Lock()


def run_on_cluster(
    jobs: Iterable[tuple[str, Job]], modules: set[str], confined: bool, address: str
) -> Generator[tuple[str, Result], None, None]:
    try:
        import distributed
    except ImportError:
        raise GraderError('--cluster needs Dask. In the clone, run: pip install ".[cluster]"') from None
    try:
        client = distributed.Client(address)
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise GraderError(
            f"{address}: no Dask scheduler answers ({error}). Check the address and TLS settings."
        ) from None

    def submit(job: Job) -> Any:
        return client.submit(_run_on_worker, job, modules, confined, pure=False)

    def require_worker() -> None:
        try:
            client.wait_for_workers(1, timeout=_WAIT_SECONDS)
        except (OSError, TimeoutError):
            raise GraderError(f"{address}: the cluster has no worker. Start one, and grade again to resume.") from None

    def first_done(futures: list[Any]) -> Iterable[Any]:
        while True:
            try:
                return distributed.wait(futures, timeout=10, return_when="FIRST_COMPLETED").done
            except TimeoutError:
                require_worker()

    with client:
        require_worker()
        for id_, future in in_turn(jobs, submit, first_done, 3 * sum(client.nthreads().values())):
            try:
                result = future.result()
            except GraderError:
                raise
            except Exception as error:
                result = Run(error=f"the cluster failed: {type(error).__name__}: {error}"), {}
            yield id_, result


def _run_on_worker(job: Job, modules: set[str], confined: bool) -> Result:
    """A worker's pool outlives the command. It ends with the worker, or when it fails."""
    key = frozenset(modules), confined
    with _lock:
        if key not in _pools:
            sandbox.require_support(confined)
            _pools[key] = Pool(modules, confined)
        pool = _pools[key]
    result = pool.run(job)
    with _lock:
        if result[0].error and _pools.get(key) is pool:
            _pools.pop(key).close()
    return result
