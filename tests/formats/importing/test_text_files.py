import io
import json
from functools import partial

import pytest

from crowdwise.errors import InvalidError
from crowdwise.formats.reading import decoding

CLEAN = 'id,text,size\n007,"Café crème, très bon",1.5\n7,NA,-2\n'
RECORDS = [
    {"id": "007", "text": "Café crème, très bon", "size": 1.5},
    {"id": 7.0, "text": "NA", "size": -2},
]
LINES = [json.dumps(record, ensure_ascii=False) for record in RECORDS]
SAVED = {
    "clean": CLEAN,
    "semicolons": "id;text;size\n007;Café crème, très bon;1,5\n7;NA;-2",
    "tabs": "id\ttext\tsize\n007\tCafé crème, très bon\t1.5\n7\tNA\t-2\n",
    "hint": "sep=;\r\nid;text;size\r\n007;Café crème, très bon;1,5\r\n7;NA;-2\r\n",
    "padded": 'id, text, size\n007, "Café crème, très bon", 1.5\n7, NA, -2\n',
    "header case": CLEAN.replace("id,text", "ID ,Text "),
    "title": "Mail, by week\n\n" + CLEAN,
    "title from a sheet": "Mail,,\n,,\n" + CLEAN,
    "export details": "Exported,2024-01-02\nTask,Sorting\n" + CLEAN,
    "group names": "About,,Numbers\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,\n \n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-32", "cp1252")},
    "comment after a byte-order mark": ("# Mail\n" + CLEAN).encode("utf-8-sig"),
    "json": json.dumps(RECORDS, indent=1),
    "json envelope": json.dumps({"items": RECORDS, "count": 2}),
    "json from PowerShell": json.dumps(RECORDS, ensure_ascii=False).encode("utf-16"),
    "json lines": "\r\n\r\n".join(LINES),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_items(read, way):
    found = read(SAVED[way], name="wrong.xlsx", roles={"size": "feature"})
    assert [(item.id, item.text, item.features) for item in found.items] == [
        ("007", "Café crème, très bon", {"size": 1.5}),
        ("7", "NA", {"size": -2}),
    ]


def test_places_count_the_files_own_lines(read):
    found = read('sep=,\nTitle\nid,text\na,"two\nlines"\n\nb,x\n', name="mail.csv")
    assert found.item_places == ["mail.csv, line 4", "mail.csv, line 7"]
    assert "found on line 3" in found.notes[0]


def test_a_guessed_encoding_is_noted_and_can_be_overridden(read):
    assert "read as cp1252" in read(CLEAN.encode("cp1252")).notes[0]
    russian = "id,text\na,Привет как дела\n".encode("cp1251")
    assert read(russian, encoding="cp1251").items[0].text == "Привет как дела"
    with pytest.raises(InvalidError, match="line 2: this is not utf-8"):
        read(russian, encoding="utf-8")
    with pytest.raises(InvalidError, match="no text encoding called 'zip'"):
        read(russian, encoding="zip")


@pytest.mark.parametrize(
    "text", ["👨‍🔧 ✅", "ÀÉÎÕÜ ÀÉÎÕÜ", "Zażółć", "Ã© charset=cp1252", "房纺钢"]
)
def test_unusual_utf8_is_not_taken_for_another_encoding(read, text):
    assert read(f"id,text\n1,{text}\n").items[0].text == text


@pytest.mark.parametrize("cell", ["−0.25", "Zoë 焙敖哥户"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_few_rare_characters_among_numbers_are_kept(read, cell, encoding):
    rows = f"p1,1.5,1234.5,12,red\np2,{cell},20500.75,1500,blue\np3,3.125,87.0,7,green\n"
    found = read(f"id,text,weight,count,colour\n{rows}p4,10.75,0.5,23000,red\n".encode(encoding))
    assert (found.items[1].text, found.notes) == (cell, [])


def test_windows_1252_may_be_full_of_signs(read):
    text = "Zoë “x” €5 ½ ÀÉ"
    assert read(f"id,text\n1,{text}\n".encode("cp1252")).items[0].text == text


def test_a_single_column_is_not_split_at_its_commas(read):
    found = read('text\nHello, world\n"Quoted, too"\nGood; day\n')
    assert [item.text for item in found.items] == ["Hello, world", "Quoted, too", "Good; day"]


def test_a_tsv_without_quoting_keeps_its_quotes(read):
    found = read('id\ttext\na\t"Hi," she said\nb\t5" nails\n')
    assert [item.text for item in found.items] == ['"Hi," she said', '5" nails']


def test_a_cell_that_reads_like_a_column_name_does_not_move_the_header(read):
    found = read("document,kind\nmemo,text\nscan,image\n")
    assert [item.extra["kind"] for item in found.items] == ["text", "image"]


def test_the_header_row_can_be_chosen(read):
    found = read('an "open quote,b\nx,y\n1,2\n', header_row=2)
    assert found.items[0].extra == {"x": "1", "y": "2"}


@pytest.mark.parametrize(
    ("cell", "decimal", "number"),
    [("1.234", ",", 1234), ("1.234", ".", 1.234), ("1,234", ".", 1234)],
)
def test_the_decimal_option_settles_an_ambiguous_number(read, cell, decimal, number):
    content = f"id;x\na;{cell}\n"
    with pytest.raises(InvalidError, match=r"line 2: .*`decimal`"):
        read(content, other_columns="feature")
    assert read(content, other_columns="feature", decimal=decimal).items[0].features["x"] == number


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "at least one row"),
        ("[]", "at least one row"),
        ('{"id": "a"}\n{"id": "b",}\n', "line 2: this is not valid JSON"),
        ('[{"id": "a"}, 3]', "record 2: each record must be an object"),
        ('{"a": {"0": 1}, "b": {"0": 2}}', "not a list of records"),
        ('{"id": {"0": 1}, "text": {"0": "x"}}', "not a list of records"),
        ('[{"id": "a", "text": "\\u0000"}]', "record 1: text: .* NUL"),
        ("id,text\n1.23457E+17,x\n", "line 2: .* lost digits"),
        ("id,text\n,(words)\na,x\n", "line 2: the column 'id' is blank"),
        (b"\xd0\xcf\x11\xe0 and so on", "old .xls workbook"),
        (b"PK\x03\x04 cut short", "damaged workbook"),
        (b"PAR1\x15 cut short", "cannot be read as Parquet"),
    ],
)
def test_a_refusal_names_the_users_file_and_the_cause(read, tmp_path, content, cause):
    with pytest.raises(InvalidError, match=f"^mail.*{cause}") as refusal:
        read(content, name="mail")
    assert str(tmp_path) not in str(refusal.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32", "cp1252"])
def test_a_sample_that_would_end_inside_a_character_still_tells_the_encoding(encoding, monkeypatch):
    monkeypatch.setattr(decoding, "_SAMPLE", 8)
    for length in range(20):
        written = "a" * length + ("é€ü" if encoding == "cp1252" else "é🙂€🙂") + " and so on"
        text, _ = decoding.decode(partial(io.BytesIO, written.encode(encoding)), "rows", None)
        assert text.start() == written
