"""A lock between processes, also on a disk that has no file locks, as some network disks do."""

import errno
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, SoftFileLock, Timeout

from models.errors import InputError

UNSUPPORTED = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP)


@contextmanager
def locked(path: Path, timeout: float = 60, busy: str = "") -> Iterator[None]:
    """Hold the lock at `path`. If it is not free within `timeout` seconds, the error is `busy`."""
    busy = busy or f"Another podium command is writing in {path.parent}. Let it finish."
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(path, timeout, fallback_to_soft=False))
        except Timeout:
            raise InputError(busy) from None
        except OSError as error:
            if error.errno not in UNSUPPORTED:
                raise
            # Here the lock is a file's existence, so it can outlast a process that was killed.
            marker = path.with_name(f"{path.name}.held")
            try:
                stack.enter_context(SoftFileLock(marker, timeout))
            except Timeout:
                raise InputError(f"{busy} If none is running, delete {marker}.") from None
        yield
