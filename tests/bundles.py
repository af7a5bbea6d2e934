"""Changing a bundle as a forger would, with its hashes fixed."""

import json
import zipfile
from hashlib import sha256
from io import BytesIO

import polars as pl

from modaudit.tabular.write import write_csv


class Forgery:
    """`files` holds the members by name, and `index` is `bundle.json`."""

    def __init__(self, source, folder):
        with zipfile.ZipFile(source) as archive:
            self.files = {name: archive.read(name) for name in archive.namelist()}
        self.index = json.loads(self.files.pop("bundle.json"))
        self.manifest = json.loads(self.files["manifest.json"])
        self._folder = folder

    def table(self, name):
        return pl.read_parquet(self.files[f"tables/{name}.parquet"])

    def put(self, name, table):
        table.write_parquet(parquet := BytesIO())
        write_csv(table, csv := self._folder / "copy.csv")
        self.files[f"tables/{name}.parquet"] = parquet.getvalue()
        self.files[f"tables/{name}.csv"] = csv.read_bytes()

    def change(self, name, how):
        self.put(name, how(self.table(name)))

    def remove(self, start):
        self.files = {name: data for name, data in self.files.items() if not name.startswith(start)}

    def replace(self, name, old, new):
        assert old in self.files[name]
        self.files[name] = self.files[name].replace(old, new, 1)

    def save_manifest(self):
        self.files["manifest.json"] = json.dumps(self.manifest).encode()

    def packed(self):
        hashes = {name: sha256(data).hexdigest() for name, data in self.files.items()}
        with zipfile.ZipFile(path := self._folder / "forged.zip", "w") as archive:
            archive.writestr("bundle.json", json.dumps(self.index | {"sha256": hashes}))
            for name, data in self.files.items():
                archive.writestr(name, data)
        return path


def listed(output, heading):
    """The names on the line of `verify`'s output that starts with `heading`."""
    return set(output.partition(f"{heading}: ")[2].partition("\n")[0].split(", ")) - {""}
