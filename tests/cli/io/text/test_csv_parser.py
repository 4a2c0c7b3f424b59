import random

from sparkenc._config.command_line import FILE_THRESHOLDS
from sparkenc.cli.io.file_systems import LocalPath
from sparkenc.cli.io.text.arrow_parser import parse_regular_block
from sparkenc.cli.io.text.csv_parser import parse_batches
from sparkenc.cli.io.text.dialect import Dialect
from sparkenc.exceptions import InvalidDataError

DIALECT = Dialect("utf-8-sig", ",", '"', None, header=("a", "b"))
VALID_CELLS = ["", " ", "x", "NA", "é", "\xa0", "\ufeffx", 'x"y', '""', '"x,y"', '"x""y"', '"x\ny"', '"x\r\n\ry"', "\\"]
INVALID_CELLS = ['"x"y', '"x', "x,y", "x\ny", '"x" ']


def parse_file(path, **thresholds):
    """Return the rows of the file, or its error message."""
    with FILE_THRESHOLDS.override(**thresholds):
        try:
            batches = list(parse_batches(LocalPath(path), DIALECT, None))
        except InvalidDataError as error:
            return str(error)
    return [row for batch in batches for row in zip(*(column.to_pylist() for column in batch), strict=True)]


def test_arrow_takes_well_formed_blocks_only():
    columns = parse_regular_block('1,"x ""y""\nz"\r\n , \n\n2,\n', DIALECT)
    assert [column.to_pylist() for column in columns] == [["1", "2"], ['x "y"\nz', ""]]
    for block in ['1,"x"y\n', '1,"x\n', "1\n", "1,2,3\n"]:
        assert parse_regular_block(block, DIALECT) is None


def test_rows_and_errors_do_not_depend_on_the_parser(tmp_path):
    generator, path, error_count = random.Random(0), tmp_path / "in.csv", 0
    for _ in range(300):
        rows = [generator.choices(VALID_CELLS, k=2) for _ in range(40)]
        if generator.random() < 0.5:
            generator.choice(rows)[generator.randrange(2)] = generator.choice(INVALID_CELLS)
        line_end = generator.choice(["\n", "\r\n", "\r"])
        footer = generator.choice(["", "", "", f"Total,{line_end * 3}"])
        path.write_bytes((line_end.join(["a,b", *map(",".join, rows), footer])).encode())
        expected = parse_file(path)  # The file is one block, so Arrow gets none of it.
        assert parse_file(path, csv_block_characters=generator.randint(10, 60)) == expected
        error_count += isinstance(expected, str)
    assert 50 < error_count < 250
