"""What the long-lived peers share."""

import json
import statistics
import sys
import time


def timed(work):
    """The milliseconds that `work` takes, and its result."""
    started = time.perf_counter()
    result = work()
    return 1000 * (time.perf_counter() - started), result


def race(candidates, repeats):
    """Each candidate's median cost as a multiple of the best one's, best first. A first turn warms them up.

    A candidate is a function that does its work and returns the amount done. They take turns, since speeds drift.
    """
    costs = {name: [] for name in candidates}
    for _ in range(repeats + 1):
        for name, work in candidates.items():
            milliseconds, amount = timed(work)
            costs[name].append(milliseconds / amount)
    medians = sorted((statistics.median(each[1:]), name) for name, each in costs.items())
    return [{"name": name, "cost": median / medians[0][0]} for median, name in medians]


def serve(worker):
    """Answers each line of stdin, [method, arguments], with one of stdout: the result and the time that it took."""
    answers, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin.buffer:
        method, arguments = json.loads(line)
        milliseconds, result = timed(lambda: getattr(worker, method)(*arguments))
        print(json.dumps({"milliseconds": milliseconds, "result": result}), file=answers, flush=True)
