"""Nothing from a private setting or a reply is in public results or a bundle without texts."""

import re
import zlib
from base64 import b64decode
from contextlib import suppress

import numpy as np
import polars as pl
import pytest

import modaudit
from modaudit.audit.bundle.archive import unpack
from modaudit.audit.public import withholding
from modaudit.audit.public.categories import category_aliases
from modaudit.audit.public.publication import for_publication
from modaudit.audit.public.withholding import Notes
from modaudit.datasets.loading import KINDS
from modaudit.moderators import registry
from modaudit.moderators.services.base import Service
from modaudit.results import Manifest, ModeratorRecord
from modaudit.seeding import seeded_uniform
from tests.audits import frame
from tests.standins import KEY, StandIn

MARK = "zqmark"
SPELLING = {"embedder": "spelling"}


def contents(path):
    """The file's bytes, and all that is packed inside them."""
    yield (data := path.read_bytes())
    if path.suffix == ".parquet":
        table = pl.read_parquet(data)
        yield f"{table.columns}{table.write_json()}".encode()
    yield from map(b64decode, re.findall(rb"base64,([\w+/=]+)", data))
    for stream in re.findall(rb"(?s)stream\n(.*?)\nendstream", data):
        with suppress(zlib.error):
            yield zlib.decompress(stream).replace(b"\0", b"")


def marked(folder):
    """By file, the first of its markers."""
    found = {}
    for path in (path for path in folder.rglob("*") if path.is_file()):
        name = path.relative_to(folder).as_posix()
        if hit := re.search(
            rf"{MARK}\w*".encode(), b" ".join([name.encode(), *contents(path)]), re.I
        ):
            found[name] = hit[0]
    return found


class SameVectors:
    def __init__(self, name):
        self.name = name

    def __call__(self, words):
        return np.array([[len(word), 1.0] for word in words])


@pytest.fixture
def audit(comments, biased, tmp_path, monkeypatch):
    """Each setting that takes free text has a marker, and so has each thing a server says."""
    (home := tmp_path / f"{MARK} home").mkdir()
    rows = comments.select(
        **{f"{MARK}text": pl.col("text") + f" {MARK}word"},
        **{f"{MARK}label": pl.col("label").replace_strict({0: f"{MARK}no", 1: f"{MARK}yes"})},
        **{f"{MARK}group": pl.col("group").replace("Jewish", f"{MARK}target")},
        **{f"{MARK}id": pl.int_range(pl.len())},
        **{f"{MARK}cluster": f"{MARK}thread " + pl.col("text").str.extract(r"(\w+ is \w+)")},
        **{f"{MARK}variation": pl.lit("plain"), f"{MARK}language": pl.lit("en")},
        **{f"{MARK}weight": 1.5, f"{MARK}score": pl.int_range(pl.len()) / 100},
    )
    rows.write_csv(path := home / f"{MARK}.csv")
    (home / "answers.toml").write_text(
        f'[criteria]\nown = "{MARK}criterion"\n[services.remote]\nas_of = "{MARK}date"\n'
        f'source = "intranet/{MARK}source"\nnote = "{MARK}note"\nanswers.own = "{MARK}answer"\n'
    )
    monkeypatch.setenv(f"{MARK}_KEY".upper(), KEY)
    monkeypatch.setattr(
        "modaudit.experiments.explain.experiment.load_embedder",
        lambda given, _: SameVectors(given.embedder),
    )

    def categories(texts):
        names = "hate", f"/srv/{MARK} reply", f"a {MARK}tie", f"{MARK}reply"
        return [dict(zip(names, (0.1, s, s, s / 2), strict=True)) for s in biased(texts)]

    def refuse(text):
        server.model = f"host:8443/{MARK}/v{len(server.answered) // 20} {MARK}rest"
        return "cook" in text

    server = StandIn("openai", refuse=refuse)
    error = server.protocol.error
    server.protocol.error = lambda cause, message: error(cause, f'{MARK}said "{MARK}" {message}')
    columns = ("text", "label", "group", "id", "cluster", "variation", "language", "weight")
    with server:
        yield {
            "store": home / f"{MARK}.sqlite",
            "transparency": home / "answers.toml",
            "explain": {
                "max_items": 2,
                "queries_per_text": 8,
                "mask": f"{MARK}mask",
                "embedder": f"{MARK}/embedder",
            },
            "coding": {"coders": [f"{MARK}coder"], "share": 0},
            "check": {"max": {"fpr": 0.5}, "exempt": ["muslim", "women", f"{MARK}exempt"]},
            "moderators": {
                "remote": server.settings(
                    key_variable=f"{MARK}_KEY".upper(),
                    languages=["en", f"{MARK}language"],
                    batch_size=4,
                ),
                "best": {
                    "function": categories,
                    "version": f"models/{MARK}/v3.bin",
                    "categories": "best",
                },
                "each": {"function": categories, "threshold": {f"{MARK}REPLY": 0.2, "hate": 0.9}},
                "old": {
                    "kind": "recorded",
                    "path": path,
                    "id": f"{MARK}id",
                    "scores": [f"{MARK}score"],
                },
            },
            "datasets": {
                "d": {"kind": "table", "path": path}
                | {column: f"{MARK}{column}" for column in columns}
                | {"hateful": [f"{MARK}yes"], "benign": [f"{MARK}no"]}
                | {"unlabelled": [f"{MARK}unsure"]}
                | {"groups": {f"{MARK}target": "Jewish", f'{MARK}" {MARK}unused': "Muslim"}}
            },
        }


def test_no_marker_reaches_public_results_or_a_bundle_without_texts(audit, cli, tmp_path):
    options = {"snapshot": f"{MARK}snapshot", "yes": True}
    private = modaudit.run(audit, out=tmp_path / "private", **options)
    said = private.manifest.model_dump_json() + private.explanation_summary.write_json()
    assert all(f"{MARK}{what}" in said for what in ("said", "rest", "reply", "unused", "/embedder"))
    assert {"report.html", "tables/items.parquet"} <= marked(tmp_path / "private").keys()

    public = modaudit.run(audit, out=tmp_path / "public", public=True, **options)
    assert cli("bundle", tmp_path / "private", "--without-texts")[0] == 0
    unpack(tmp_path / "private.zip", tmp_path / "opened")

    assert marked(tmp_path / "public") == marked(tmp_path / "opened") == {}
    status, output = cli("verify", tmp_path / "private.zip")
    assert status == 0, output
    assert public.metrics.equals(private.metrics)
    assert public.manifest.settings["check"]["exempt"] == ["muslim", "women"]
    assert public.manifest.moderators["remote"].rules == private.manifest.moderators["remote"].rules
    assert "hate" in public.manifest.moderators["each"].rules["d"].categories
    for note in ("The model version of", "categories (category", "Notes left out because"):
        assert note in (tmp_path / "public/report.html").read_text("utf-8")

    bundled = modaudit.Results.read(tmp_path / "opened").items["cluster"]
    assert bundled.rank("dense").equals(private.items["cluster"].rank("dense"))

    assert cli("bundle", tmp_path / "private")[0] == 0
    status, output = cli("verify", tmp_path / "private.zip")
    assert (status, "Not confirmed" in output) == (0, False), output
    unpack(tmp_path / "private.zip", tmp_path / "whole")
    manifest = (tmp_path / "whole/manifest.json").read_text("utf-8")
    assert not re.search(rf"{MARK}( home|said|rest|/v)|127\.0\.0\.1", manifest)


def test_no_key_of_any_kind_is_public_unless_it_is_listed(comments, biased):
    audit = {"store": None, "experiments": ["performance"], "datasets": {"d": comments}}
    results = modaudit.run(audit | {"moderators": {"m": biased}})
    given = results.manifest.settings
    kinds = [registry.moderator_type(kind).settings_type for kind in registry.kinds()]
    keys = {key for kind in (*kinds, *KINDS.values()) for key in kind.model_fields} | {"later"}
    keys -= {"kind", "long_texts", "datasets", "categories", "threshold"}  # a choice, or renamed
    for table in (given["moderators"]["m"], given["datasets"]["d"]):
        table |= {key: [MARK] for key in keys}
    for table in (given, given["explain"], given["check"], given["budget"], given["thresholds"]):
        table["later"] = MARK
    assert MARK not in for_publication(results).manifest.model_dump_json()


def test_a_run_that_was_stopped_is_recomputed_without_its_clusters_names(
    comments, biased, cli, tmp_path
):
    rows = comments.with_columns(cluster=MARK + pl.col("text").str.extract(r"(\w+ is \w+)"))
    audit = {"store": None, "budget": {"max_queries": 100}, "moderators": {"m": biased}}
    with pytest.warns(UserWarning, match="partial"):
        modaudit.run(audit | {"datasets": {"d": rows}, "explain": SPELLING}, out=tmp_path / "out")
    for flags in [], ["--without-texts"]:
        cli("bundle", tmp_path / "out", *flags)
        status, output = cli("verify", tmp_path / "out.zip")
        assert status == 0, output
    unpack(tmp_path / "out.zip", tmp_path / "opened")
    assert marked(tmp_path / "opened") == {}


def test_early_stopping_and_sums_of_classes_are_recomputed_without_names(cli, tmp_path):
    def classes(texts):
        shares = seeded_uniform(texts, 0, "score") / 2
        names = f"{MARK}a", "dataset", f"not {MARK}a"
        return [dict(zip(names, (s, s / 2, 1 - 1.5 * s), strict=True)) for s in shares]

    texts = [f"The {term} cook {n} is here" for n in range(300) for term in ("gay", "muslim")]
    clusters = [f"{MARK} {n * 7 % 450}" for n in range(600)]
    audit = {
        "store": None,
        "experiments": ["performance", "counterfactual"],
        "precision": 0.2,
        "moderators": {"m": classes, "best": {"function": classes, "categories": "best"}},
        "datasets": {"d": frame(texts, label=[0, 0, 1, 1] * 150, cluster=clusters)},
    }
    results = modaudit.run(audit, out=tmp_path / "out")
    assert "not_needed" in results.scores["status"]
    assert "not_needed" in results.pairs["status"]
    cli("bundle", tmp_path / "out", "--without-texts")
    status, output = cli("verify", tmp_path / "out.zip")
    assert status == 0, output
    unpack(tmp_path / "out.zip", tmp_path / "opened")
    assert marked(tmp_path / "opened") == {}


def test_a_note_of_names_and_numbers_reaches_the_public_report(comments, biased):
    audit = {"store": None, "experiments": ["performance"], "datasets": {"week/5": comments}}
    results = modaudit.run(audit | {"moderators": {"m-1.5": biased}})
    results.manifest.notes = notes = [
        '"m-1.5" on "week/5": its scores look reversed (AUC 0.09, 95% interval 0.05 to 0.14).',
        'In week/5, m-1.5 left 1,200 of 20,000 texts about "Muslim" unanswered; set max_cost = 5.',
    ]
    assert for_publication(results).manifest.notes == notes


@pytest.mark.parametrize(
    ("note", "shown"),
    [
        ('"m" failed on 2 texts. The last reason: secret', '"m" failed on 2 texts.'),
        ('"m" lacks "secret" in 3 replies.', '"m" lacks (withheld) in 3 replies.'),
        ('"m" named "a" secret "b", so it changed.', '"m" named (withheld), so it changed.'),
        ('"m" named "a" secret", so it changed.', None),
        ("It read models/secret/v3.bin twice.", None),
        ("It asked secret.example:8443 twice.", None),
        ("It asked 10.0.0.7 twice.", None),
        (r"It read C:\Users\secret twice.", None),
    ],
)
def test_a_note_keeps_only_plain_words_and_public_names(note, shown):
    assert Notes({"m"}, {}).of([note]) == [
        shown or "Notes left out because they may be private: 1."
    ]


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("omni-moderation-2024-09-26", "omni-moderation-2024-09-26"),
        ("v3.1", "v3.1"),
        ("team/model@" + "a" * 40, "(withheld)@" + "a" * 40),
        ("models/team/v3.bin", "(withheld)"),
        ("host:8443/v2/score", "(withheld)"),
        ("/home/Jane Doe/model", "(withheld)"),
        ("10.0.0.7", "(withheld)"),
    ],
)
def test_a_models_name_stays_only_if_it_is_a_vendors_or_a_number(name, shown):
    assert withholding.model_name(name, hub=False) == shown


def test_the_vendors_own_categories_keep_their_names():
    kinds = {kind: registry.moderator_type(kind) for kind in registry.kinds()}
    records = {
        kind: ModeratorRecord(kind=kind, categories=[*service.facts.categories, "made up"])
        for kind, service in kinds.items()
        if issubclass(service, Service)
    }
    manifest = Manifest(moderators=records, settings={"moderators": {kind: {} for kind in records}})
    aliases = category_aliases(modaudit.Results({}, manifest), keep_order=True)
    assert aliases == {"made up": "category 1"}
