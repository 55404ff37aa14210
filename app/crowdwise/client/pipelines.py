"""What a scheduled job needs: updating items, changed labels, and labels as a table."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from crowdwise.client.transport import Transport, batches, project_path, with_query
from crowdwise.schemas.items import ItemCreate, ItemsAdded
from crowdwise.schemas.label_changes import LabelChange, LabelChanges

if TYPE_CHECKING:
    import pyarrow


class Pipelines(Transport):
    def add_or_update_items(self, project_id: int, items: Iterable[ItemCreate]) -> ItemsAdded:
        """As `add_items`, but a known item takes the values that are set, and keeps its answers."""
        path = f"{project_path(project_id)}/items"
        bodies = batches("items", map(ItemCreate.model_validate, items), on_change="update")
        counts = [self._call(ItemsAdded, "POST", path, body) for body in bodies]
        return ItemsAdded(
            added=sum(each.added for each in counts),
            duplicates=sum(each.duplicates for each in counts),
            updated=sum(each.updated or 0 for each in counts),
        )

    def get_label_changes(self, project_id: int, cursor: str | None = None) -> LabelChanges:
        """Each item whose label has changed since `cursor`, once. With none, every label."""
        path = f"{project_path(project_id)}/label-changes"
        by_item: dict[str, LabelChange] = {}
        while True:
            page = self._call(LabelChanges, "GET", with_query(path, cursor=cursor))
            by_item |= {change.id: change for change in page.results}
            cursor = page.cursor
            if not page.has_more:
                return LabelChanges(results=list(by_item.values()), cursor=cursor, has_more=False)

    def label_table(self, project_id: int) -> "pyarrow.Table":
        """The exported labels. Call its `to_pandas()`, or give it to `datasets.Dataset`."""
        import pyarrow.parquet

        with self._fetched(f"{project_path(project_id)}/export/labels?format=parquet") as file:
            return pyarrow.parquet.ParquetFile(file).read()
