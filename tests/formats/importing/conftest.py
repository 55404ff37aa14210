import io

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from crowdwise.formats.importing import intake
from crowdwise.questions.form import Form
from crowdwise.schemas.imports import ImportOptions


@pytest.fixture
def read(tmp_path):
    """Reads text or bytes as the import job does: from a copy that has no suffix."""

    def read(content, classes=None, name="data", **options):
        path = tmp_path / "upload"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        if isinstance(classes, list):
            classes = Form.of_classes(classes)
        return intake.read(path, name, ImportOptions(**options), classes)

    return read


@pytest.fixture
def said():
    return lambda found: sorted((a.item_id, a.annotator, a.label) for a in found.answers)


@pytest.fixture
def xlsx():
    """A workbook's bytes, from the rows of each sheet. A row may be a dict by column letter."""

    def xlsx(**sheets):
        book, file = openpyxl.Workbook(), io.BytesIO()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(file)
        return file.getvalue()

    return xlsx


@pytest.fixture
def parquet():
    def parquet(**columns):
        file = io.BytesIO()
        pq.write_table(pa.table(columns), file, store_schema=False)
        return file.getvalue()

    return parquet


@pytest.fixture
def asked():
    """By topic and answer, the options that a preview offers."""
    return lambda found: {
        doubt.topic: {reading.text: reading.options for reading in doubt.readings}
        for doubt in found.preview().doubts
    }
