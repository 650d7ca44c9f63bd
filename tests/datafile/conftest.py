import pytest
from openpyxl import Workbook

from mcsim.datafile.columns import read_columns


@pytest.fixture
def read(tmp_path):
    """Reads text, bytes, or a workbook that is given as the rows of each sheet."""

    def read(content, *arguments, name="data.csv", **options):
        path = tmp_path / name
        if isinstance(content, dict):
            book = Workbook()
            for title, rows in content.items():
                sheet = book.create_sheet(title)
                for row in rows:
                    sheet.append(row)
            book.save(path := tmp_path / "data.xlsx")
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_columns(path, *(arguments or [["y"]]), **options)

    return read
