from typing import Literal

ExportFormat = Literal["csv", "jsonl", "xlsx", "parquet"]
