"""`--save` never replaces another file."""

import os

import pytest

from localbench.errors import InputError
from localbench.pipeline import saving


@pytest.fixture
def parts(tmp_path):
    paths = [tmp_path / f"m-Q4_0-0000{n}-of-00002.gguf" for n in (1, 2)]
    for n, path in enumerate(paths):
        path.write_text(f"part {n}")
    return paths


@pytest.mark.parametrize(
    "occupy",
    [lambda x: x.write_text("part 9"), lambda x: x.mkdir(), lambda x: x.symlink_to("gone")],
)
def test_a_taken_name_is_left_alone_and_all_parts_get_another(tmp_path, parts, occupy):
    (folder := tmp_path / "kept").mkdir()
    occupy(taken := folder / parts[1].name)
    before = os.lstat(taken)
    saved = saving.save(parts, folder, saving.published_stem(parts[0]) or "m-Q4_0")
    assert [x.name for x in saved] == [f"m-Q4_0-2-0000{n}-of-00002.gguf" for n in (1, 2)]
    assert [x.read_text() for x in saved] == ["part 0", "part 1"]
    assert (os.lstat(taken).st_ino, os.lstat(taken).st_mtime) == (before.st_ino, before.st_mtime)
    assert saving.save(parts, folder, "m-Q4_0") == saved
    assert len(list(folder.iterdir())) == 3


def test_a_file_in_the_folders_place_is_refused(parts):
    for folder in (parts[0], parts[0] / "below"):
        with pytest.raises(InputError, match="is a file"):
            saving.check_folder(folder)


def test_a_built_file_is_named_for_its_model_and_level():
    assert saving.file_stem("org/My Model-GGUF", "UD-Q4_K_XL") == "My-Model-UD-Q4_K_XL"
