"""Keeps `mmap.mmap(-1, size)` working in the sandbox, which refuses the shared memory that it asks for by default.

A child cannot fork, so it has nobody to share with. Private memory serves as well, and counts towards its limit.
"""

import errno
import mmap
from typing import Any, Self


class _Map(mmap.mmap):
    _stands_in = False  # for a shared map

    def __new__(cls, fileno: int, length: int, flags: int = mmap.MAP_SHARED, *more: Any, **options: Any) -> Self:
        stands_in = fileno == -1 and bool(flags & mmap.MAP_SHARED)
        if stands_in:
            flags = mmap.MAP_PRIVATE
            if options.pop("access", None) == mmap.ACCESS_READ:
                options["prot"] = mmap.PROT_READ
        try:
            self = super().__new__(cls, fileno, length, flags, *more, **options)
        except OSError as error:
            if error.errno == errno.ENOMEM:
                raise MemoryError from None
            raise
        self._stands_in = stands_in
        return self

    def madvise(self, option: int, *span: Any) -> None:
        # A shared map keeps its contents after this advice. A private one would lose them.
        if not (self._stands_in and option == mmap.MADV_DONTNEED):
            super().madvise(option, *span)


def install() -> None:
    vars(mmap)["mmap"] = _Map
