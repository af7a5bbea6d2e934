"""Runs in the environment of sliceline: for each audit, the rows of its top three slices."""

import sys

import numpy as np
from sliceline.slicefinder import Slicefinder

given, found = np.load(sys.argv[1]), {}
for audit in range(len(given.files) // 2):
    met, errors = given[f"met{audit}"].astype(np.int8), given[f"errors{audit}"].astype(float)
    finder = Slicefinder(alpha=float(sys.argv[3]), k=3, max_l=2, min_sup=0.01, verbose=False)
    slices = finder.fit(met, errors).top_slices_[:3]
    masks = [
        np.all([met[:, at] == v for at, v in enumerate(s) if v is not None], 0) for s in slices
    ]
    found[f"slices{audit}"] = np.array(masks, dtype=bool).reshape(-1, len(errors))
np.savez(sys.argv[2], **found)
