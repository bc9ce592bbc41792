# SPDX-License-Identifier: GPL-2.0
"""How often pevctl check is right, over many real boots."""

import json
import random
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from .. import image, judging, planted, proc, product, qemu
from ..ui import say
from .request import Request, Run

SPLITS = 1000
MAX_FALSE_ALARMS = 10
BASELINES = 20
HISTORIES = 30
MAX_FALSE_SHARE = 0.005


def _pevctl() -> Path:
    return product.build() / "pevd/cli/pevctl"


def _boot(wanted: Sequence[tuple[planted.Case, int]], folder: Path, icount: bool) -> None:
    """Take the boots that are missing, in random order, so that drift favours no case."""
    queue = [case for case, n in wanted
             for _ in range(n - len(judging.records(folder / case.name)))]
    random.shuffle(queue)
    if not queue:
        return

    built = image.build("patched")
    with ExitStack() as stack:
        commands = {case.name: planted.bench_command(
            case, built, stack.enter_context(qemu.scratch_folder())) for case, _ in wanted}

        def boot(number: int, case: planted.Case) -> None:
            say(f"boot {number} of {len(queue)}: {case.name}")
            proc.output([*commands[case.name], *["--icount"] * icount, "--boots", "1",
                         "-o", folder / case.name])

        # A guest that counts instructions has one thread, and does not mind a busy host.
        with ThreadPoolExecutor(proc.JOBS if icount else 1) as pool:
            list(pool.map(boot, range(1, len(queue) + 1), queue))


def _count(results: Sequence[judging.Result], verdict: str) -> int:
    return sum(result["verdict"] == verdict for result in results)


def _false_alarms(request: Request, icount: bool) -> bool:
    folder = request.records / ("icount" if icount else "timed")
    _boot([(planted.UNCHANGED, request.boots)], folder, icount)
    records, pevctl = judging.records(folder / planted.UNCHANGED.name), _pevctl()
    splits = judging.check_all(pevctl, judging.random_splits(records, SPLITS))
    windows = judging.check_all(pevctl, judging.windows(records))
    singles = judging.check_all(pevctl, judging.random_splits(records, SPLITS // 5, candidates=1))
    verdicts = "".join(judging.follow(pevctl, random.Random(seed).sample(records, len(records)))
                       for seed in range(HISTORIES))

    print(f"{len(records)} unchanged boots, instruction counting {'on' if icount else 'off'}:")
    for name, results in ("random splits", splits), ("consecutive windows", windows):
        print(f"  {_count(results, 'regression')} false alarms in {len(results)} {name}")
    print(f"  {verdicts.count('r')} false alarms and {verdicts.count('i')} inconclusive in "
          f"{len(verdicts)} verdicts, boot after boot")
    print(f"  {len(singles) - _count(singles, 'pass')} of {len(singles)} single boots had suspects",
          flush=True)
    return (_count(splits, "regression") <= MAX_FALSE_ALARMS
            and verdicts.count("r") <= MAX_FALSE_SHARE * len(verdicts))


def _planted(request: Request) -> bool:
    folder, boots = request.records / "timed", request.boots
    _boot([(planted.UNCHANGED, boots), *((case, judging.CANDIDATES) for case in planted.CASES)],
          folder, icount=False)
    unchanged, pevctl = judging.records(folder / planted.UNCHANGED.name), _pevctl()
    chance, good = random.Random(0), True

    print(f"Each cause against {BASELINES} baselines drawn from {len(unchanged)} unchanged boots:")
    for case in planted.CASES:
        candidates = judging.records(folder / case.name)[:judging.CANDIDATES]
        baselines = [sorted(chance.sample(unchanged, judging.BASELINE)) for _ in range(BASELINES)]
        results = judging.check_all(pevctl, [(baseline, candidates) for baseline in baselines])
        singles = judging.check_all(pevctl, [(baseline, [candidates[i % len(candidates)]])
                                             for i, baseline in enumerate(baselines)])
        right = [result for result in results if not case.faults(result)]
        suspected = sum(result["findings"][0]["culprit"] == case.culprit
                        for result in singles if result["findings"])

        print(f"  {case.name}: {len(right)} right, "
              f"{sum(len(result['findings']) == 1 for result in right)} with no other finding; "
              f"first suspect of a single boot in {suspected}", flush=True)
        for fault, n in Counter(f for result in results for f in case.faults(result)).items():
            print(f"    {n} times {fault}")
        good &= len(right) == len(results)
    return good


def _new_sleep(request: Request) -> bool:
    folder, pevctl = request.records / "timed", _pevctl()
    _boot([(planted.UNSTEADY, request.boots), (planted.NEW_SLEEP, 2 * judging.CANDIDATES)], folder,
          icount=False)
    usual, slow = (judging.records(folder / case.name)
                   for case in [planted.UNSTEADY, planted.NEW_SLEEP])
    chance = random.Random(0)
    results = judging.check_all(pevctl, [
        (chance.sample(usual, judging.BASELINE), chance.sample(slow, judging.CANDIDATES))
        for _ in range(SPLITS // 10)])
    n_found = sum(result["verdict"] == "regression"
                  and "unsteady.service" in json.dumps(result["findings"][0]) for result in results)
    splits = judging.check_all(pevctl, judging.random_splits(usual, SPLITS // 5))
    n_false = _count(splits, "regression")

    print(f"A new sleep of 200 ms is the first finding in {n_found} of {len(results)} draws. "
          f"Without it there are {n_false} false alarms in {len(splits)}.")
    return n_found >= 0.9 * len(results) and n_false <= MAX_FALSE_ALARMS // 5


RUNS: dict[str, Run] = {
    "new-sleep": _new_sleep,
    "planted": _planted,
    "unchanged": lambda request: _false_alarms(request, icount=False),
    "unchanged-icount": lambda request: _false_alarms(request, icount=True),
}
