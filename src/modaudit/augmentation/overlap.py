"""Training rows that would spoil an audit's test: the same sentence, or the same cluster."""

from collections.abc import Sequence

import polars as pl

from modaudit.identity import Lexicon
from modaudit.results import Results
from modaudit.results.tables import TWIN_PREFIX
from modaudit.tabular.texts import decode_bytes_literals, unescape_html

_NO_WORDING = r"[\s\p{Cf}[\p{P}--_]]+"


class AuditedTexts:
    """A sentence is the same whatever its identity terms, capitals, spacing and punctuation."""

    def __init__(self, audits: Sequence[Results], lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._keys = pl.Series(dtype=pl.String)
        self.clusters: dict[str, set[str]] = {}  # by the user's column that gave them
        for results in audits:
            if "items" in results.tables:
                self._add(results)

    def hold(self, texts: pl.Series, languages: pl.Series) -> pl.Series:
        if self._keys.is_empty() or texts.is_empty():
            return pl.repeat(False, len(texts), eager=True)
        plain, blanked = self._keys_of(texts, languages)
        return plain.is_in(self._keys.implode()) | blanked.is_in(self._keys.implode())

    def _add(self, results: Results) -> None:
        items = results["items"]
        parts = [
            items.select(text=pl.col(name), language="language")
            for name in items.columns
            if name == "text" or name.startswith(TWIN_PREFIX)
        ]
        if "rewrite_pairs" in results.tables:
            pairs = results["rewrite_pairs"].join(items, ["dataset", "item_id"])
            parts.append(pairs.select(text="twin", language="language"))
        texts = pl.concat(parts).drop_nulls("text").unique()
        keys = pl.concat([self._keys, *self._keys_of(texts["text"], texts["language"])])
        self._keys = keys.filter(keys != "").unique()
        for name, settings in results.manifest.settings.get("datasets", {}).items():
            if column := settings.get("cluster"):
                self.clusters.setdefault(column, set()).update(
                    items.filter(dataset=name)["cluster"]
                )

    def _keys_of(self, texts: pl.Series, languages: pl.Series) -> list[pl.Series]:
        """The plain one matches where the two sides give a text different languages."""
        # The benchmarks' readers decode these, and a copy of their files that is trained on is not.
        texts = unescape_html(decode_bytes_literals(texts)).fill_null("").str.normalize("NFKC")
        forms = texts.str.to_lowercase(), self._lexicon.blanked(texts, languages)
        return [form.str.replace_all(_NO_WORDING, "") for form in forms]
