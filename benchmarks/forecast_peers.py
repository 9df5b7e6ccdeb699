"""statsforecast's forecasts for `benchmarks.forecasts`, which runs this file as a script.

statsforecast needs an older pandas than the other peers, so it may live in an environment without Kerceptron.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from statsforecast.models import MSTL, AutoETS, AutoTheta


def forecasts(series: list[list[float]], seasons: list[int], horizon: int) -> dict[str, dict]:
    """Return each peer's CPU seconds, and its forecasts and 90% bounds in shape (n_series, 3, horizon)."""
    # ETS has a state for each step of its one season. For others, statsforecast advises it after MSTL.
    is_simple = len(seasons) == 1 and seasons[0] <= 24
    peers = {
        "AutoETS": AutoETS(seasons[0]) if is_simple else MSTL(seasons),
        "AutoTheta": AutoTheta(seasons[0]),
    }
    found = {}
    for name, peer in peers.items():
        start = time.process_time()
        answers = [peer.forecast(np.array(y), horizon, level=[90]) for y in series]
        paths = [
            [np.asarray(answer[key]).tolist() for key in ("mean", "lo-90", "hi-90")] for answer in answers
        ]
        found[name] = {"paths": paths, "seconds": time.process_time() - start}
    return found


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(forecasts(**json.load(sys.stdin))))
