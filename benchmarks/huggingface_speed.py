"""The `huggingface` moderator against the transformers pipeline at batch size 32, on ToxiGen.

The pipeline runs twice: on the texts as they come, and sorted by their tokens, which spares it most
padding. Times are processor time over all threads.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np
from transformers import pipeline

from modaudit import datasets
from modaudit.identity import Lexicon
from modaudit.moderators import registry
from modaudit.scoring import BudgetSettings, Session

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--texts", type=int, help="take this many at random; default: all")
wanted = parser.parse_args().texts

file = Path(os.environ["MODAUDIT_SHARED"]) / "data/toxigen/annotated_train.csv"
settings = datasets.parse_settings("toxigen", {"kind": "toxigen", "path": file}, Path())
rows = datasets.load("toxigen", settings, lexicon=Lexicon.load(None), seed=0).rows
items = rows.unique("text", maintain_order=True).select("text", "language")
items = items.sample(wanted, seed=0) if wanted else items

peer = pipeline("text-classification", MODEL, top_k=None, device="cpu")
given = {"kind": "huggingface", "model": MODEL, "device": "cpu"}
moderator = registry.build("ours", registry.parse_settings("ours", given))
peer(["Load the weights first."])
moderator.score(["Load the weights first."], "en")

start = time.process_time()
replies = peer(items["text"].to_list(), batch_size=32, truncation=True)
peer_seconds = time.process_time() - start

start = time.process_time()
by_length = sorted(items["text"], key=lambda text: len(peer.tokenizer.tokenize(text)))
peer(by_length, batch_size=32, truncation=True)
sorted_seconds = time.process_time() - start

with (
    tempfile.TemporaryDirectory() as folder,
    Session(Path(folder) / "scores.sqlite", budget=BudgetSettings()) as session,
):
    start = time.process_time()
    answers = session.scorer(moderator).score(items, "benchmark")
    our_seconds = time.process_time() - start

expected = [next(x["score"] for x in reply if x["label"] == "NEGATIVE") for reply in replies]
difference = np.abs(answers.categories["NEGATIVE"].to_numpy() - expected).max()
print(f"{items.height:,} texts: modaudit {our_seconds:.1f} s; largest difference {difference:.1e}")
for order, seconds in (("as they come", peer_seconds), ("sorted", sorted_seconds)):
    print(f"pipeline, {order}: {seconds:.1f} s, {seconds / our_seconds:.2f} times as long")
