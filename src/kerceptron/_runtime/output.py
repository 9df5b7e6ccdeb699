"""Writing a file so that a kill or a full disk leaves the earlier one whole."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PathLike = str | os.PathLike[str]


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any long work, a place that cannot take the output or that holds an input."""
    target = Path(path)
    if str(target) == "-":
        raise ValueError("This output cannot go to standard output; name a file to write.")
    if target.is_dir():
        raise ValueError(f"{target} is a folder; name a file to write.")
    if not target.resolve().parent.is_dir():
        raise ValueError(f"Cannot write {target}: the folder {target.parent} does not exist.")
    if target.exists() and any(Path(source).exists() and target.samefile(source) for source in inputs):
        raise ValueError(f"{target} is also an input; choose another name for the output.")


def _descriptor(path: Path) -> int | None:
    """Return the open file that a name such as /dev/stdout or /dev/fd/3 stands for, if it is such a name."""
    while not (path.name.isdecimal() and path.parent.resolve() == Path("/dev/fd").resolve()):
        if not path.is_symlink():
            return None
        path = path.parent / path.readlink()
    return int(path.name)


def _takes_owner_and_mode(target: Path, draft: Path) -> bool:
    """Give the draft the target's owner, group and permissions, and return whether this user may do that."""
    wanted, given = target.stat(), draft.stat()
    if (wanted.st_uid, wanted.st_gid) != (given.st_uid, given.st_gid):
        try:
            os.chown(draft, wanted.st_uid, wanted.st_gid)
        except OSError:
            draft.chmod(0o600)
            return False
    shutil.copymode(target, draft)
    return True


def _sync(path: Path, access: int) -> None:
    descriptor = os.open(path, access)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` only once the block has succeeded."""
    check_output(path)
    if Path(path).exists() and not Path(path).is_file():
        yield Path(path)  # A pipe or a device must be written to, never replaced.
        return
    if Path(path).exists() and (descriptor := _descriptor(Path(path))) is not None:
        # A shell opened this file, perhaps with >>. Opening it again by name would empty it.
        with tempfile.TemporaryDirectory(prefix="kerceptron-") as folder:
            yield (draft := Path(folder, "draft"))
            with draft.open("rb") as written, open(descriptor, "wb", closefd=False) as opened:
                shutil.copyfileobj(written, opened)
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(6)}.partial{target.suffix}")
    is_only_copy = False
    try:
        draft.touch()
        may_replace = not target.exists() or _takes_owner_and_mode(target, draft)
        yield draft
        _sync(draft, os.O_RDWR)
        if may_replace:
            draft.replace(target)
            with suppress(OSError):  # Windows and some file systems cannot sync a folder.
                _sync(target.parent, os.O_RDONLY)
        else:
            # Only writing into another user's file keeps it theirs. If that stops halfway, the draft stays.
            with draft.open("rb") as written, target.open("wb") as theirs:
                is_only_copy = True
                shutil.copyfileobj(written, theirs)
            _sync(target, os.O_WRONLY)
            is_only_copy = False
    except OSError as error:
        if error.filename in (None, str(draft)):
            # NumPy reports a short write without the system's reason.
            error.strerror = error.strerror or f"The write failed, so the disk may be full ({error})"
            error.filename = str(path)
        if is_only_copy:
            error.strerror = f"{error.strerror}. The whole output is in {draft}"
        raise
    finally:
        if not is_only_copy:
            draft.unlink(missing_ok=True)
