"""Times scikit-learn's TSNE at its defaults, on all cores: time_scikit_learn.py POINTS MAP."""

import json
import sys
import time

import numpy as np
import sklearn
from sklearn.manifold import TSNE


def main() -> None:
    points = np.load(sys.argv[1]).astype(np.float32)
    started = time.perf_counter()
    embedding = TSNE(n_jobs=-1, random_state=0).fit_transform(points)
    seconds = time.perf_counter() - started
    np.save(sys.argv[2], embedding)
    print(json.dumps({"started": seconds, "version": sklearn.__version__}))


if __name__ == "__main__":
    main()
