"""Writing a file so that a kill or a full disk leaves the earlier one whole."""

import os
import secrets
import shutil
import tempfile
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


def _descriptor(path: Path) -> int | None:
    """Return the open file that a name such as /dev/stdout or /dev/fd/3 stands for, if it is such a name."""
    while not (path.name.isdecimal() and path.parent.resolve() == Path("/dev/fd").resolve()):
        if not path.is_symlink():
            return None
        path = path.parent / path.readlink()
    return int(path.name)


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
    try:
        draft.touch()
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        with draft.open("rb+") as whole:
            os.fsync(whole.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename in (None, str(draft)):
            # NumPy reports a short write without the system's reason.
            error.strerror = error.strerror or f"The write failed, so the disk may be full ({error})"
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)
