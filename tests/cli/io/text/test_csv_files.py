import gzip

import pytest

from sparkenc._config.command_line import FILE_THRESHOLDS
from sparkenc.cli.io.raw_table import ROW_ORDER
from sparkenc.exceptions import InvalidDataError, SparkencError

CLEAN = 'id,city,price\n1,"Zürich, ""old"" town",1234.5\n2,"two\nlines",2.25\n3,,\n'
EXPECTED_ROWS = [(1, 'Zürich, "old" town', 1234.5), (2, "two\nlines", 2.25), (3, None, None)]
SEMICOLONS = 'id;city;price\n1;"Zürich, ""old"" town";1.234,5\n2;"two\nlines";2,25\n3;;\n'
VARIANTS = {
    "clean": CLEAN,
    "semicolons and decimal commas": SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n").replace("two\r", "two"),
    "spaces after commas": 'id, city, price\n1, "Zürich, ""old"" town", 1234.5\n2, "two\nlines", 2.25\n3, , \n',
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "empty rows": CLEAN.replace("\n2", "\n\n  \n,,\n2") + "\n\n",
    "trailing separators": 'id,city,price,\n1,"Zürich, ""old"" town",1234.5,\n2,"two\nlines",2.25,\n3,,,\n',
}
LOCAL_VARIANTS = {
    "title": "Sales of 2024,,\n\n" + CLEAN,
    "Excel's separator line": "sep=;\n" + SEMICOLONS,
    "separate accents and no-break spaces": CLEAN.replace("ü", "u\u0308").replace(" town", "\xa0town"),
}


def collect_rows(file):
    table = file.read_input(normalizes_categories=True)
    assert table.column_names == ["id", "city", "price"]
    return [
        tuple(row[name] for name in table.column_names)
        for row in sorted(table.frame.collect(), key=lambda row: row[ROW_ORDER])
    ]


@pytest.mark.parametrize("variant", VARIANTS | LOCAL_VARIANTS)
def test_each_dialect_gives_the_same_rows(create_input, variant):
    assert collect_rows(create_input((VARIANTS | LOCAL_VARIANTS)[variant])) == EXPECTED_ROWS


@pytest.mark.parametrize("variant", ["semicolons and decimal commas", "byte-order mark and CRLF", "empty rows"])
def test_a_cluster_reads_the_same_rows(create_input, variant):
    assert collect_rows(create_input(VARIANTS[variant], on_cluster=True)) == EXPECTED_ROWS


def test_flags_describe_what_is_not_detected(create_input):
    text = 'a,b,c\nid~city~price\n1~"Zürich, \\"old\\" town"~1234.5\n2~"two\nlines"~2.25\n3~?~?\nThe end\n'
    options = {"delimiter": "~", "escape": "\\", "skip_rows": 1, "footer_rows": 1, "missing": ["?"]}
    assert (
        collect_rows(create_input(gzip.compress(text.encode("utf-16")), "in.CSV.gz", encoding="utf-16", **options))
        == EXPECTED_ROWS
    )


@pytest.mark.parametrize("name", ["parts [1]", "parts*/*.csv"])
def test_the_files_of_a_directory_or_glob_are_matched_by_column_name(create_input, tmp_path, name):
    directory = tmp_path / "parts [1]"
    directory.mkdir()
    (directory / "_SUCCESS").touch()
    (directory / "a.csv").write_text("id,city,price\n1,Oslo,2.5\n")
    (directory / "b.csv").write_text("PRICE;id;city\n3.5;2;Lima\n")
    assert collect_rows(create_input(None, name)) == [(1, "Oslo", 2.5), (2, "Lima", 3.5)]


def test_no_row_is_lost_between_batches(create_input):
    text = "id,city,price\n" + "".join(f"{i},c{i},{i}.5\n" for i in range(20)) + "End of\nthe report\n"
    with FILE_THRESHOLDS.override(csv_batch_cells=12):
        assert collect_rows(create_input(text, footer_rows=2)) == [(i, f"c{i}", i + 0.5) for i in range(20)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "4,Oslo\n", r"Line 6 .* should have 3 fields but has 2: '4,Oslo'"),
        ("Title\n" + CLEAN + "4,Oslo,1,5\n", r"Line 7 .* but has 4: '4,Oslo,1,5'"),
        (CLEAN + '4,Oslo,"1\n5,Lima,2\n', r"Line 6 .* invalid quoting .*4,Oslo"),
        (CLEAN + "Total,,1236.75\n", "looks like totals.*--footer-rows 1"),
        (CLEAN.encode("cp1252"), r"not utf-8 text, near .*Z\\xfcrich.*--encoding"),
        ('id,"city"x\n1,Oslo\n', "Line 1 .* invalid quoting"),
        ("id,ID\n1,2\n", "'ID' twice"),
        ("\n\n", "no header and no rows"),
    ],
)
def test_a_malformed_file_is_rejected_with_the_cause(create_input, content, message):
    with pytest.raises(InvalidDataError, match=message):
        create_input(content).open_table()


def test_a_cluster_shows_a_malformed_row(create_input):
    with pytest.raises(InvalidDataError, match="4,Oslo"):
        create_input(CLEAN + "4,Oslo\n", on_cluster=True).open_table()


def test_a_malformed_json_line_is_shown(create_input):
    with pytest.raises(InvalidDataError, match='"city": Oslo'):
        create_input('{"city": "Lima"}\n{"city": Oslo}\n', "in.jsonl").open_table()


@pytest.mark.parametrize(
    "options", [{"encoding": "hex"}, {"encoding": "utf-16"}, {"delimiter": "\n"}, {"delimiter": '"'}, {"quote": "''"}]
)
def test_an_invalid_dialect_option_is_a_user_error(create_input, options):
    with pytest.raises(SparkencError, match=r"--(encoding|delimiter|quote)"):
        create_input("id,city\n1,Oslo\n", **options).open_table()


def test_a_cluster_keeps_the_text_of_each_cell(create_input):
    cells = [" a ", "a\r\nb", "a\nb", "a\rb", "#a", 'a\\"', "a\\", "null", "\ta"]
    lines = ["text,id", *('"{}",{}'.format(cell.replace('"', '""'), index) for index, cell in enumerate(cells))]
    table = create_input("\n".join(lines), on_cluster=True).read_input()
    assert [row.text for row in table.frame.orderBy("id").collect()] == cells
