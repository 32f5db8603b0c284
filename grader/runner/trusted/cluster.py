"""The same runner on a Dask cluster. Workers are sent jobs and nothing else, and need no shared disk."""

import ipaddress
import logging
import threading
from collections.abc import Generator, Iterable
from typing import Any
from urllib.parse import urlsplit

from grader.errors import GraderError
from grader.records.run import Job, Run
from grader.runner.trusted import installed
from grader.runner.trusted.pool import Pool, Result, in_turn

log = logging.getLogger(__name__)

_WAIT_SECONDS = 60  # for a first worker, or for another when all have gone
_pools: dict[tuple[frozenset[str], bool, str], Pool] = {}
_lock = threading.Lock()


def fingerprints(address: str) -> list[str]:
    """What is installed on the workers: one fingerprint, unless they differ."""
    with _connect(address) as client:
        replies = client.run(installed.fingerprint, workers=_workers(client, address), on_error="return")
    found = sorted({reply for reply in replies.values() if isinstance(reply, str)})
    if not found:
        raise GraderError(f"{address}: no worker can run the grader ({replies}). Install the same version on each.")
    if len(found) > 1:
        log.warning("The workers do not all have the same packages, so a grade may depend on which one is used.")
    return found


def run_on_cluster(
    jobs: Iterable[tuple[str, Job]], modules: set[str], confined: bool, address: str
) -> Generator[tuple[str, Result, str], None, None]:
    """Yields each job's name, its result, and the fingerprint of the worker that ran it."""
    with _connect(address) as client:
        import distributed

        workers = _workers(client, address)
        # Without TLS, a worker that joins later from another machine must get no job.
        hosts = None if _is_encrypted(address) else sorted({_host(worker) for worker in workers})

        def submit(job: Job) -> Any:
            return client.submit(_run_on_worker, job, modules, confined, pure=False, workers=hosts)

        def first_done(futures: list[Any]) -> Iterable[Any]:
            while True:
                try:
                    return distributed.wait(futures, timeout=10, return_when="FIRST_COMPLETED").done
                except TimeoutError:
                    _workers(client, address)

        for name, future in in_turn(jobs, submit, first_done, 3 * sum(client.nthreads().values())):
            try:
                result, fingerprint = future.result()
            except GraderError:
                raise
            except Exception as error:
                log.info("The cluster failed on a notebook", exc_info=True)
                result, fingerprint = (Run(error=f"the cluster failed: {type(error).__name__}: {error}"), {}), ""
            yield name, result, fingerprint


def _connect(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise GraderError('--cluster needs Dask. In the clone, run: pip install ".[cluster]"') from None
    try:
        _require_private(address, "the scheduler")
        return distributed.Client(address)
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise GraderError(
            f"{address}: no Dask scheduler answers ({error}). Check the address and TLS settings."
        ) from None


def _workers(client: Any, address: str) -> list[str]:
    """Their addresses, once there is at least one, and all can be reached privately."""
    try:
        client.wait_for_workers(1, timeout=_WAIT_SECONDS)
    except (OSError, TimeoutError):
        raise GraderError(f"{address}: the cluster has no worker. Start one, and grade again to resume.") from None
    workers = list(client.nthreads())
    for worker in workers:
        _require_private(worker, "a worker")
    return workers


def _require_private(address: str, role: str) -> None:
    if not _is_encrypted(address) and not _is_this_machine(address):
        raise GraderError(
            f"{address}: {role} is not on loopback, and students' work would reach it unencrypted. "
            "Start the scheduler and the workers with TLS, and give a tls:// address."
        )


def _is_encrypted(address: str) -> bool:
    return address.startswith(("tls://", "wss://"))


def _is_this_machine(address: str) -> bool:
    try:
        return ipaddress.ip_address(_host(address)).is_loopback
    except ValueError:
        return _host(address) == "localhost"


def _host(address: str) -> str:
    return urlsplit("//" + address.rpartition("://")[2]).hostname or ""


def _run_on_worker(job: Job, modules: set[str], confined: bool) -> tuple[Result, str]:
    """A worker's pool outlives the command. It ends with the worker, when it fails, or when a package changes."""
    fingerprint = installed.fingerprint()
    key = frozenset(modules), confined, fingerprint
    with _lock:
        for stale in [other for other in _pools if other[2] != fingerprint]:
            _pools.pop(stale).close()
        if key not in _pools:
            _pools[key] = Pool(modules, confined)
        pool = _pools[key]
    result = pool.run(job)
    with _lock:
        if pool.has_given_up and _pools.get(key) is pool:
            _pools.pop(key).close()
    return result, fingerprint
