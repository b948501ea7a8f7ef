"""Which copy counts, where the input has one object more than once."""

from collections.abc import Callable

from webhook.objects.index import IndexedObject

# The folder and the file that one looks from. An empty one is none in particular.
View = tuple[str, str]


class Copies:
    """One object that the input has more than once, as overlays do."""

    def __init__(self, first: IndexedObject, folder_of: Callable[[str], str]) -> None:
        self._folder_of = folder_of
        self._by_folder: dict[str, dict[str, IndexedObject]] = {}
        self.add(first)

    def add(self, entry: IndexedObject) -> list[View]:
        """As on apply, a file's last one counts. Returns the views that now see a copy of their own."""
        file = entry.origin.file if entry.origin else ""
        files = self._by_folder.setdefault(folder := self._folder_of(file), {})
        files[file] = entry
        views = [(each, "") for each in {next(iter(self._by_folder)), folder} if len(self._by_folder) > 1]
        return views + [(folder, each) for each in {next(iter(files)), file} if len(files) > 1]

    def nearest(self, folder: str, file: str) -> IndexedObject | None:
        """The one in this file, else the only one in its folder, else the only one."""
        everywhere = next(iter(self._by_folder.values())) if len(self._by_folder) == 1 else {}
        nearby = self._by_folder.get(folder) or everywhere
        return nearby.get(file) or (next(iter(nearby.values())) if len(nearby) == 1 else None)
