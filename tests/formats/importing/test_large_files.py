import gc
import json
import tracemalloc

import pytest

from crowdwise.errors import InvalidError, TooLargeError
from crowdwise.formats.importing import intake
from crowdwise.formats.reading import decoding, delimited, groups, spool
from crowdwise.schemas.imports import ImportOptions

SIZES = (
    *("spool._CHUNK_BYTES", "spool._BLOCK_BYTES", "spool._UNWRITTEN_BYTES"),
    *("groups._RUN_BYTES", "decoding._BLOCK", "decoding._SAMPLE", "parquet._BATCH_BYTES"),
)


@pytest.fixture
def tiny_pieces(monkeypatch):
    monkeypatch.setattr(decoding, "_BLOCK", 7)
    monkeypatch.setattr(spool, "_MOST_IN_CHUNK", 2)
    monkeypatch.setattr(groups, "_MOST_IN_RUN", 3)


@pytest.mark.parametrize("kind", ["csv", "jsonl", "envelope", "parquet"])
def test_a_file_is_read_in_less_memory_than_it_fills_and_reports_as_it_goes(
    kind, tmp_path, parquet, monkeypatch
):
    for size in SIZES:
        monkeypatch.setattr(f"crowdwise.formats.reading.{size}", 2**17)
    ids = [str(number % 500) for number in range(1000)]
    texts = [name.ljust(10_000, "x") for name in ids]
    records = [{"id": name, "text": text} for name, text in zip(ids, texts, strict=True)]
    content = {
        "csv": lambda: "\n".join(["id,text", *(",".join(each.values()) for each in records)]),
        "jsonl": lambda: "\n".join(map(json.dumps, records)),
        "envelope": lambda: json.dumps({"count": 1000, "items": records}),
        "parquet": lambda: parquet(id=ids, text=texts),
    }[kind]()
    path, reports = tmp_path / "upload", []
    path.write_bytes(content.encode() if isinstance(content, str) else content)

    monkeypatch.setattr(delimited, "_CHARACTERS_SAMPLED", 2**16)

    def peak():
        reports.clear()
        tracemalloc.start()
        try:
            found = intake.read(path, "data", ImportOptions(), report=reports.append)
            assert [len(item.text) for item in found.items] == [10_000] * 500
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    # The whole process is traced, and now and then one of the interpreter's own tables grows.
    assert min(peak(), peak()) < sum(map(len, texts)) / 2
    assert reports == sorted(reports)
    assert len({done for done in reports if done < 0.3}) > 2


def test_the_temporary_files_go_with_the_reading(read):
    gc.collect()
    gc.disable()
    try:
        found = read("item,annotator,label\na,ann,x\nb,ann,y\na,bob,x\n")
        assert spool._by_process
        del found
        assert not spool._by_process
    finally:
        gc.enable()


def test_rows_of_one_item_find_each_other_across_chunks(read, tiny_pieces):
    rows = ["b,,ann,x,1", "a,Aa,ann,x,1", "c,Cc,ann,y,1", "b,Bb,bob,y,1", "a,,bob,y,1"]
    rows = [f"{row[:-1]}2024-01-0{row[-1]}" for row in (*rows, "b,,ann,y,2", "c,,bob,x,1")]
    header = "item,text,annotator,label,answered_at"

    found = read("\n".join([header, *rows]))

    assert [(item.id, item.text) for item in found.items] == [("b", "Bb"), ("a", "Aa"), ("c", "Cc")]
    assert found.item_places[1:] == ["data, line 3", "data, line 4"]
    assert [each.item_id + each.label for each in found.answers] == [
        "by",
        "ax",
        "cy",
        "by",
        "ay",
        "cx",
    ]
    assert found.answer_places[0] == "data, line 7"
    with pytest.raises(InvalidError, match="line 9: the id 'c' is also on line 4"):
        read("\n".join([header, *rows, "c,Other,cy,x,", "b,Other,cy,x,"]))


@pytest.mark.parametrize("ending", ['"b" "c"]}', '"b"] "n": 1}', '"b"], n}', '"b"], "n" 1}', '"b'])
def test_a_fault_in_json_is_named_wherever_the_text_is_cut(read, tiny_pieces, ending):
    text = '{"items": [\n' + '"Some text",\n' * 20 + ending
    with pytest.raises(json.JSONDecodeError) as whole:
        json.loads(text)
    with pytest.raises(InvalidError) as refusal:
        read(text)
    near = text[whole.value.pos - 20 :]
    cause = f"this is not valid JSON ({whole.value.msg.lower()}, near {near!r})"
    assert str(refusal.value) == f"data, line 22: {cause}"


def test_an_open_quote_is_told_from_a_long_cell_without_reading_on(read, monkeypatch):
    monkeypatch.setattr(delimited, "_LONGEST_CELL", 100)
    monkeypatch.setattr(delimited, "_CHARACTERS_SAMPLED", 50)
    with pytest.raises(InvalidError, match="line 2: a quoted cell is not closed"):
        read('id,text\na,"Hello\n' + "b,Hi\n" * 50)
    with pytest.raises(TooLargeError, match="line 2: a cell is longer"):
        read("id,text\na," + "x" * 101)
