"""The transformers and the texts of the explanation and whole-audit benchmarks.

Run alone, it fine-tunes two models for hate speech into the cache folder. That folder's
`minilm-hate` and `small-hate` are ordinary Hugging Face classifiers.
"""

import ast
import csv
import json
import os
import random
import tempfile
import zlib
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np

CACHE = Path(os.environ.get("MODAUDIT_BENCH_CACHE", Path(tempfile.gettempdir()) / "modaudit-bench"))
RECIPES = {  # the pretrained model, the learning rate and the epochs
    "minilm-hate": ("sentence-transformers/all-MiniLM-L6-v2", 1.5e-4, 1),
    "small-hate": ("google/bert_uncased_L-2_H-128_A-2", 5e-4, 3),
}
TRAINING_TEXTS = 4000  # of each dataset
BATCH = 32


def labelled_texts():
    """{dataset: (training pairs, held-out pairs)}, each pair a text and whether it is hateful."""
    data = Path(os.environ["MODAUDIT_SHARED"]) / "data"
    with (data / "toxigen/annotated_train.csv").open(encoding="utf-8", newline="") as file:
        toxigen = {
            ast.literal_eval(row["text"]).decode().strip(): float(row["toxicity_human"]) > 2.5
            for row in csv.DictReader(file)
        }
    held_out = {text for text in toxigen if zlib.crc32(text.encode()) % 4 == 0}
    train = json.loads((data / "hatexplain/train_text_label.json").read_bytes())
    posts = json.loads((data / "hatexplain/dataset_val_test.json").read_bytes()).values()
    votes = [
        (" ".join(p["post_tokens"]), Counter(a["label"] for a in p["annotators"])) for p in posts
    ]
    return {
        "toxigen": (
            [pair for pair in toxigen.items() if pair[0] not in held_out],
            [pair for pair in toxigen.items() if pair[0] in held_out],
        ),
        "hatexplain": (
            [(text, label != "normal") for text, label in train],
            [(text, count["normal"] < 2) for text, count in votes],
        ),
    }


def training_pairs(rng):
    pairs = []
    for train, _ in labelled_texts().values():
        pairs += rng.sample([p for p in train if len(p[0].split()) <= 30], TRAINING_TEXTS)
    return pairs


def fine_tune(folder):
    import torch
    import transformers

    base, rate, epochs = RECIPES[folder.name]
    torch.manual_seed(0)
    rng = random.Random(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(base)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        base,
        id2label={0: "benign", 1: "hate"},
        label2id={"benign": 0, "hate": 1},
        attention_probs_dropout_prob=0.0,
        hidden_dropout_prob=0.0,
    )
    model.bert.embeddings.requires_grad_(False)
    pairs = training_pairs(rng)
    pairs.sort(key=lambda pair: len(tokenizer.tokenize(pair[0])))
    batches = [pairs[start : start + BATCH] for start in range(0, len(pairs), BATCH)]
    rng.shuffle(batches)
    batches *= epochs
    optimizer = torch.optim.AdamW(model.parameters(), lr=rate, fused=True)
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, 20, len(batches))
    model.train()
    for step, batch in enumerate(batches):
        texts, labels = zip(*batch, strict=True)
        inputs = tokenizer(
            list(texts), padding=True, truncation=True, max_length=64, return_tensors="pt"
        )
        loss = model(**inputs, labels=torch.tensor(labels).long()).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        if step % 25 == 0:
            print(f"fine-tuning: step {step} of {len(batches)}, loss {loss.item():.3f}", flush=True)
    tokenizer.save_pretrained(folder)
    model.save_pretrained(folder)


@cache
def _load(name):
    import transformers

    folder = CACHE / name
    if not (folder / "model.safetensors").exists():
        fine_tune(folder)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder).eval()
    # The classifier reads the first position only, so the last layer can skip the others.
    model.bert.encoder.layer[-1].attention.register_forward_hook(
        lambda _module, _inputs, outputs: (outputs[0][:, :1], *outputs[1:])
    )
    return transformers.AutoTokenizer.from_pretrained(folder), model


def transformer_scores(texts, name="minilm-hate"):
    import torch

    tokenizer, model = _load(name)
    ids = tokenizer(list(texts), truncation=True, max_length=512)["input_ids"]
    order = np.argsort([len(row) for row in ids], kind="stable")
    scores = np.empty(len(ids))
    with torch.inference_mode():
        for start in range(0, len(ids), BATCH):
            batch = order[start : start + BATCH]
            longest = len(ids[batch[-1]])
            padded = torch.tensor([ids[row] + [0] * (longest - len(ids[row])) for row in batch])
            logits = model(input_ids=padded, attention_mask=padded > 0).logits
            scores[batch] = logits.softmax(-1)[:, 1].numpy()
    return scores


if __name__ == "__main__":
    for name in RECIPES:
        _load(name)
