"""run.py PEER REQUEST: times one peer on the files and options in a JSON object.

It prints the seconds of the call alone, and saves any map as the request's "kept_map".
"""

import json
import sys

import numpy as np

import common
from peers import PEERS

if __name__ == "__main__":
    peer, request = PEERS[sys.argv[1]], json.loads(sys.argv[2])
    seconds, result = common.best_of(peer.prepare, request)
    print(seconds)
    if peer.makes_map:
        np.save(request["kept_map"], np.asarray(result, np.float32))
