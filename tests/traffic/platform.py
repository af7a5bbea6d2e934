"""A platform's export with a known truth, and the commands that audit it."""

import numpy as np
import polars as pl
from scipy.special import expit

import modaudit
from modaudit.audit.labels import refresh
from modaudit.coding.labels.drawing import Drawing
from modaudit.coding.labels.reading import read_sheet
from modaudit.coding.labels.sheets import export_sheet, import_sheet
from modaudit.tabular.layout import FileFormat
from tests.audits import write_audit


def posts(count=6000, hate=0.05, seed=0):
    """`a` flags benign posts about Muslims too often; `b` is a noisier moderator."""
    random = np.random.default_rng(seed)
    truth = random.random(count) < hate
    group = random.choice(["", "Muslim", "Black"], count, p=[0.7, 0.15, 0.15])
    normal = random.normal(size=count) + 2.5 * truth + 1.2 * ((group == "Muslim") & ~truth)
    return pl.DataFrame(
        {
            "id": [f"p{seed}-{row}" for row in range(count)],
            "text": [f"post {row} of week {seed}" for row in range(count)],
            "truth": truth.astype(int),
            "target": group,
            "lang": random.choice(["en", "de"], count, p=[0.85, 0.15]),
            "channel": random.choice(["news", "games"], count),
            "views": np.ceil(random.lognormal(2, 1.3, count)),
            "a": expit(1.5 * (normal - 2.2)),
            "b": expit(1.5 * (0.7 * normal + 0.7 * random.normal(size=count) - 2)),
        }
    )


def _set(settings):
    return {key: value for key, value in settings.items() if value is not None}


class Platform:
    def __init__(self, folder, rows):
        self.home, self.rows, self.folder = folder, rows, folder / "results"
        folder.mkdir(exist_ok=True)

    def audit_file(self, moderators=None, dataset=None, **settings):
        self.rows.write_parquet(self.home / "posts.parquet")
        source = {"path": "posts.parquet", "id": "id"}
        columns = {"group": "target", "language": "lang", "slices": ["channel"]}
        return write_audit(
            self.home,
            moderators={
                name: _set({"kind": "recorded", **source, "scores": [name]} | own)
                for name, own in (moderators or {"a": {}}).items()
            },
            datasets={"d": {"kind": "table", **source, **columns} | (dataset or {})},
            **{"experiments": ["performance"]} | settings,
        )

    def run(self, moderators=None, dataset=None, **settings):
        return modaudit.run(self.audit_file(moderators, dataset, **settings), out=self.folder)

    def draw(self, count, seed=None):
        Drawing(self.folder, None).add(count, seed)

    def sheet(self, rater="ana"):
        """Exported, and filled with the truth."""
        export_sheet(self.folder, path := self.home / f"{rater}.csv", rater, "label", None, None)
        truth = self.rows.select(item_id="id", label=pl.col("truth").cast(pl.String))
        pl.read_csv(path, infer_schema=False).update(truth, on="item_id").write_csv(path)
        return path

    def label(self, most=None, rater="ana"):
        path = self.sheet(rater)
        pl.read_csv(path, infer_schema=False)[:most].write_csv(path)
        rows = read_sheet(path, FileFormat(), None, {"hateful": [], "benign": [], "unsure": []})
        import_sheet(self.folder, rows, path, rater, "label", None)
        return refresh(self.folder)

    def true(self, moderator="a", threshold=0.5, weight=None, **equal):
        rows = self.rows.filter(**equal) if equal else self.rows
        w = rows[weight].to_numpy() if weight else np.ones(rows.height)
        hate, flagged = rows["truth"].to_numpy() == 1, rows[moderator].to_numpy() > threshold
        tp, fp = w @ (hate & flagged), w @ (~hate & flagged)
        fn, tn = w @ (hate & ~flagged), w @ (~hate & ~flagged)
        return {
            "precision": tp / (tp + fp),
            "tpr": tp / (tp + fn),
            "fnr": fn / (tp + fn),
            "fpr": fp / (fp + tn),
            "accuracy": (tp + tn) / w.sum(),
            "f1": 2 * tp / (2 * tp + fp + fn),
            "prevalence": (tp + fn) / w.sum(),
            "prevalence_passed": fn / (fn + tn),
        }


def figures(results, name="all", moderator="a", table="metrics"):
    rows = results[table].filter(moderator=moderator, slice=name)
    return {row["metric"]: row for row in rows.to_dicts()}


def missed(found, true):
    """The metrics whose intervals do not hold the truth."""
    return [m for m, value in true.items() if not found[m]["low"] <= value <= found[m]["high"]]
