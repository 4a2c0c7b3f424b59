"""`save` never deletes a file that sparkenc did not write."""

import pytest

import sparkenc
from sparkenc import LabelEncoder
from sparkenc.exceptions import SparkencError
from tests.frames import create_frame


@pytest.fixture(scope="module")
def model(spark):
    return LabelEncoder(inputCol="c").fit(create_frame(spark, c=["a", "b"]))


def create_file(path, text="the user's data"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize(
    "name", ["a/mine.csv", "b/mine.csv", "metadata/schema.json", "a/part-numbers.xlsx", "a/0/values/part-0.parquet"]
)
def test_save_refuses_directory_with_foreign_file(model, tmp_path, name, overwrite):
    create_file(tmp_path / name)
    expected = read_files(tmp_path)
    with pytest.raises((FileExistsError, SparkencError), match=str(tmp_path)):
        (model.write().overwrite() if overwrite else model.write()).save(str(tmp_path))
    assert read_files(tmp_path) == expected


@pytest.mark.parametrize("name", ["a/mine.csv", "a/0/values/mine.csv"])
def test_overwrite_refuses_model_with_added_foreign_file(model, tmp_path, name):
    model.save(tmp_path)
    create_file(tmp_path / name)
    expected = read_files(tmp_path)
    with pytest.raises((FileExistsError, SparkencError), match=name.split("/")[-1]):
        model.write().overwrite().save(tmp_path)
    assert read_files(tmp_path) == expected
    assert sparkenc.load(tmp_path).uid == model.uid


def test_hidden_foreign_files_survive_save_and_overwrite(model, tmp_path):
    """Spark's listing omits these names, so `save` cannot refuse them."""
    for name in ("_notes.txt", "a/.env", "b/_drafts/mine.csv", "metadata/_schema.json"):
        create_file(tmp_path / name)
    expected = read_files(tmp_path)
    for _ in range(3):
        model.write().overwrite().save(tmp_path)
    assert expected.items() <= read_files(tmp_path).items()
    assert sparkenc.load(tmp_path).uid == model.uid
