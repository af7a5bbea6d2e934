import re

import pytest

from modaudit import Audit

CLEAN = """seed = 3
[moderators.filter]
kind = "profanity"
threshold = 0.4
[datasets.probes]
kind = "probes"
"""


def write(tmp_path, text, encoding="utf-8"):
    (path := tmp_path / "audit.toml").write_bytes(text.encode(encoding))
    return path


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8-sig"),
        (CLEAN.replace("\n", "\r\n"), "utf-8"),
        ("# caf\u00e9\n\n" + CLEAN.replace("\n", "  \n\n\t"), "utf-8"),
    ],
)
def test_a_file_as_editors_save_it_reads_the_same(tmp_path, text, encoding):
    assert Audit.read(write(tmp_path, CLEAN)) == Audit.read(write(tmp_path, text, encoding))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seed", "sead", 'Did you mean "seed"'),
        ("seed", "Seed", 'Did you mean "seed"'),
        ("threshold", "treshold", 'Did you mean "threshold"'),
        ('"profanity"', '"profanty"', 'Did you mean "profanity"'),
        ("[moderators.filter]", "[moderator.filter]", 'Did you mean "moderators"'),
        ("[moderators.filter]", "[moderators]", "such as [moderators.first]"),
        ('kind = "profanity"', "", 'needs a "kind"'),
        ("0.4", "40", "less than or equal to 1"),
        ("0.4", "nan", "threshold"),
        ("0.4", "true", "threshold"),
        ("0.4", "0,4", "decimals a point"),
        ('"probes"\n', "\u201cprobes\u201d\n", "straight quotes"),
        ("seed = 3", 'store = "C:\\Users\\me"', "Windows paths"),
        ("seed = 3", 'store = "data\\new.sqlite"', "Windows paths"),
        ("seed = 3", 'experiments = ["performence"]', 'Did you mean "performance"'),
        ("threshold = 0.4", 'categories = ["profanty"]', 'Did you mean "profanity"'),
        ("threshold = 0.4", 'datasets = ["probe"]', 'Did you mean "probes"'),
        ('"probes"\n', '"probes"\nsend_to = ["filtre"]', 'Did you mean "filter"'),
        ('"probes"\n', '"probes"\nseed = 1', "above the first"),
        ('[datasets.probes]\nkind = "probes"', "", "datasets: is required"),
        ("[datasets", '[moderators.Filter]\nkind = "profanity"\n[datasets', "letter case"),
        ("seed = 3", "seed = " + "[" * 5000 + "]" * 5000, "too deeply"),
        ("seed = 3", "#" * 2**21, "1 MiB"),
    ],
    ids=lambda value: value[:24],
)
def test_a_mistake_is_named_with_its_fix(cli, tmp_path, old, new, message):
    status, output = cli("run", write(tmp_path, CLEAN.replace(old, new)))
    assert (status, message in output) == (2, True), output
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_named(cli, tmp_path, encoding):
    status, output = cli("run", write(tmp_path, "# caf\u00e9\n" + CLEAN, encoding))
    assert (status, "UTF-8" in output) == (2, True)


def test_paths_are_relative_to_the_file(tmp_path):
    assert Audit.read(write(tmp_path, CLEAN)).store == tmp_path / "scores.sqlite"


def test_init_writes_a_file_whose_every_block_is_valid(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("init")[0] == 0
    assert cli("plan", "audit.toml")[0] == 0
    assert not (tmp_path / "scores.sqlite").exists()
    text = (tmp_path / "audit.toml").read_text(encoding="utf-8")
    assert cli("init")[0] == 2

    everything = re.sub(r"(?m)^# (\[|\w+ = )", r"\1", text)
    audit = Audit.read(write(tmp_path, everything))
    assert list(audit.moderators) == ["profanity", "openai", "ours", "last_year"]
