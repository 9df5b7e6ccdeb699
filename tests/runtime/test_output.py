"""Writing over an earlier file keeps its owner, and survives a power cut."""

import errno
import os
import shutil
import stat

import pytest

from kerceptron._runtime.output import atomic_path

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs owners, and folders that can be synced")


@pytest.fixture
def theirs(tmp_path):
    (path := tmp_path / "model").write_text("earlier, and longer")
    path.chmod(0o664)
    try:
        os.chown(path, os.getuid() + 1, os.getgid() + 1)
    except OSError:
        pytest.skip("only the superuser can make another user's file")
    return path


def write(path):
    with atomic_path(path) as draft:
        draft.write_text("new")


def failing(number):
    def fail(*arguments):
        raise OSError(number, os.strerror(number))

    return fail


@pytest.mark.parametrize("may_give_away", [True, False])
def test_another_users_file_stays_theirs(theirs, may_give_away, monkeypatch):
    before = theirs.stat()
    if not may_give_away:
        monkeypatch.setattr(os, "chown", failing(errno.EPERM))
    write(theirs)
    after = theirs.stat()
    assert (after.st_uid, after.st_gid, after.st_mode) == (before.st_uid, before.st_gid, before.st_mode)
    assert [path.read_text() for path in theirs.parent.iterdir()] == ["new"]


def test_a_copy_into_another_users_file_that_fails_leaves_the_whole_output(theirs, monkeypatch):
    monkeypatch.setattr(os, "chown", failing(errno.EPERM))
    monkeypatch.setattr(shutil, "copyfileobj", failing(errno.ENOSPC))
    with pytest.raises(OSError, match="The whole output is in") as raised:
        write(theirs)
    [draft] = theirs.parent.glob(".*")
    assert draft.name in str(raised.value)
    assert draft.read_text() == "new"


def test_the_file_is_synced_before_it_is_renamed_and_the_folder_after(tmp_path, monkeypatch):
    path, synced = tmp_path / "model", []
    monkeypatch.setattr(
        os, "fsync", lambda file: synced.append((stat.S_ISDIR(os.fstat(file).st_mode), path.exists()))
    )
    write(path)
    assert synced == [(False, False), (True, True)]
