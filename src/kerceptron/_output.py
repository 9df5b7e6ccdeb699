"""Writing a file so that a kill or a full disk leaves the earlier one whole."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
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


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` only once the block has succeeded."""
    check_output(path)
    if Path(path).exists() and not Path(path).is_file():
        yield Path(path)  # A pipe or a device must be written to, never replaced.
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(6)}.partial{target.suffix}")
    try:
        draft.touch()
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename in (None, str(draft)):
            # NumPy reports a short write without the system's reason.
            error.strerror = error.strerror or f"The write failed, so the disk may be full ({error})"
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)
