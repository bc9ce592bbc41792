# SPDX-License-Identifier: GPL-2.0
"""pevctl check over whole histories: what lasts, what drifts, and what is accepted."""

import json
import random
import shutil

import pytest

from histories import UNIT, History, real
from pevdev import judging
from recording import REAL_RECORDS, boot_id, initcall, stored_name, unit
from test_check_verdicts import culprits, made, sleeper


@pytest.fixture
def history(pevctl, home):
    return History(pevctl, home)


@pytest.fixture
def real_history(pevctl, home):
    return History(pevctl, home, real)


def first_finding(history):
    result = history.check()
    assert result["verdict"] == "regression"
    return result["findings"][0]


def test_a_regression_is_reported_until_it_is_gone_and_again_when_it_returns(history):
    history.add(25)
    assert history.verdicts(45, **sleeper()) == "ii" + "r" * 43

    result = history.check()
    assert culprits(result) == [("u3.service", ["userspace"])]
    assert result["baseline"] == [boot_id(n) for n in range(6, 26)]
    assert result["findings"][0]["since"]["boot_id"] == boot_id(26)
    assert not result["findings"][0]["drift"]

    assert history.verdicts(14) == "p" * 14
    assert history.verdicts(4, **sleeper()) == "iirr"
    assert first_finding(history)["since"]["boot_id"] == boot_id(85)


def test_a_regression_of_real_boots_lasts_though_they_were_never_checked(real_history):
    real_history.add(25)
    real_history.add(70, slower=3000)
    finding = first_finding(real_history)
    assert (finding["culprit"], finding["since"]["boot_id"]) == (UNIT, boot_id(26))
    assert finding["change_ns"] == pytest.approx(3e9, rel=0.1)


def test_a_boot_that_is_named_gets_the_verdict_that_it_had(history):
    history.add(25)
    history.add(30, **sleeper())
    history.add(1)
    for boots, verdict in ([], "pass"), ([-1], "regression"), ([-3, -2, -1], "regression"):
        assert history.check(*boots)["verdict"] == verdict


def test_a_gain_that_is_lost_again_is_a_lasting_regression(history):
    history.add(30, **sleeper())
    history.add(25)
    history.add(40, **sleeper())
    assert first_finding(history)["since"]["boot_id"] == boot_id(56)


def test_a_second_regression_outlasts_the_first(history):
    second = {"initcalls": [initcall("new_init", 850, 200, 200)]}
    history.add(25)
    history.add(10, **sleeper())
    history.add(3, **sleeper(), **second)
    assert [name for name, _ in culprits(history.check())] == ["u3.service", "new_init"]

    history.add(30, **second)
    assert [name for name, _ in culprits(history.check())] == ["new_init"]


def test_one_lucky_boot_does_not_make_the_slow_ones_usual(history):
    history.add(25)
    for _ in range(8):
        history.add(4, **sleeper())
        history.add(1)
    assert history.verdicts(2, **sleeper()) == "rr"


def test_what_was_slow_now_and_then_never_passes_once_it_stays_slow(history):
    for n in range(25):
        history.add(1, **(sleeper() if n in (12, 17, 21) else {}))
    verdicts = history.verdicts(30, **sleeper())
    assert "p" not in verdicts[2:] and set(verdicts[8:]) == {"r"}


@pytest.mark.parametrize("good", [3, 5, 8, 9, 10])
@pytest.mark.parametrize("baseline", [10, 20])
def test_three_plainly_slow_boots_never_pass_however_short_the_history(history, good, baseline):
    history.config.write_text(f"[Check]\nBaselineBoots={baseline}\n")
    history.add(good)
    verdicts = history.verdicts(16, **sleeper())
    assert "p" not in verdicts and set(verdicts[2 if good >= 9 else 8:]) == {"r"}


@pytest.mark.parametrize("pattern", ["sssg", "ssg", "sg"])
def test_a_regression_that_misses_some_boots_lasts_too(history, pattern):
    history.add(25)
    for letter in pattern * (72 // len(pattern)) + "s":
        history.add(1, **(sleeper() if letter == "s" else {}))
    finding = first_finding(history)
    assert (finding["culprit"], finding["since"]["boot_id"]) == ("u3.service", boot_id(26))

    history.add(14)
    assert history.verdicts(1, **sleeper()) == "i"


def test_two_steps_are_no_drift_and_are_dated_by_the_first(real_history):
    for slower in 0, 2000, 10_000:
        real_history.add(20, slower=slower)
    finding = first_finding(real_history)
    assert (finding["drift"], finding["since"]["boot_id"]) == (False, boot_id(21))


def test_a_baseline_of_ten_passes_good_boots_and_a_smaller_one_is_refused(history):
    history.config.write_text("[Check]\nBaselineBoots=10\n")
    history.add(30)
    result = history.check()
    assert (result["verdict"], len(result["baseline"])) == ("pass", 10)

    history.config.write_text("[Check]\nBaselineBoots=9\n")
    assert "BaselineBoots= takes a number from 10" in history.pevctl.error(
        "check", "--config", history.config, "-D", history.folder)


def number_of(since):
    return next(n for n in range(1000) if boot_id(n) == since["boot_id"])


@pytest.mark.parametrize("steady", [0, 25])
def test_real_boots_that_each_take_two_percent_longer_have_drifted(real_history, steady):
    real_history.add(steady)
    for step in range(1, 41):
        real_history.add(1, pace=1.02**step)

    finding = first_finding(real_history)
    assert (finding["culprit"], finding["drift"]) == ("everything", True)
    assert abs(number_of(finding["since"]) - max(steady, 5)) <= 6
    assert "drifted" in real_history.check()["reason"]


def test_a_unit_that_drifts_too_slowly_for_the_baseline_is_named(real_history):
    real_history.add(30)
    for step in range(1, 121):
        real_history.add(1, slower=300 * (1.012**step - 1))

    finding = first_finding(real_history)
    assert (finding["culprit"], finding["drift"]) == (UNIT, True)
    assert 15 <= number_of(finding["since"]) <= 60
    assert real_history.verdicts(1) == "p"


def test_a_unit_that_grows_fast_from_the_first_boot_is_not_taken_for_a_noisy_one(real_history):
    for step in range(1, 15):
        real_history.add(1, slower=1000 * step)
    assert first_finding(real_history)["culprit"] == UNIT


def test_slow_first_boots_hide_no_later_drift(real_history):
    real_history.add(12, slower=12_000)
    real_history.add(20)
    for step in range(1, 61):
        real_history.add(1, slower=80 * step)
    finding = first_finding(real_history)
    assert (finding["culprit"], finding["drift"]) == (UNIT, True)


def test_the_boot_before_a_damaged_last_record_does_not_pass_for_it(history):
    history.add(15)
    path = history.folder / stored_name(15)
    path.write_bytes(path.read_bytes()[:100])
    done = history.pevctl.run("check", "boots")
    assert done.returncode == 3 and "latest boot's record cannot be read" in done.stdout


def test_a_unit_whose_start_was_missed_in_the_baseline_is_not_new(history):
    history.add(20, faults={"initcalls_missed": 0, "initrd_units_missed": 1})
    assert history.verdicts(3, units=[unit("cryptsetup.service", 1200, 900, "initrd")]) == "ppp"


def test_accepting_the_last_boot_starts_anew_and_the_next_regression_is_caught(history):
    history.add(25)
    history.add(5, **sleeper())
    assert history.accept() == {"boot_id": boot_id(30), "boots_needed": 10}

    result = history.check()
    assert (result["verdict"], result["accepted"]) == ("inconclusive", boot_id(30))
    assert history.verdicts(12, **sleeper()) == "i" * 9 + "ppp"
    assert history.verdicts(3, units=[unit("u3.service", 3900, 5000)]) == "iir"


def test_an_earlier_boot_can_be_accepted_and_the_last_word_holds(history, home):
    history.add(25)
    history.add(15, **sleeper())
    assert history.accept(boot_id(26))["boots_needed"] == 0
    assert history.check()["verdict"] == "pass"

    shutil.copytree(history.folder, home / "copy")
    (home / "copy" / stored_name(26)).unlink()
    for path in (home / "copy").rglob("*"):
        path.chmod(0o755)
    assert history.pevctl.json("check", "--config", "conf", "copy")["verdict"] == "pass"
    assert len(history.pevctl.json("boots", "-D", "copy")["boots"]) == 39

    history.accept(1)
    assert history.check()["verdict"] == "regression"


def test_accepting_lifts_no_budget(history):
    history.config.write_text("[Budget]\nUnit=u3 1s\n")
    history.add(3, **sleeper())
    history.accept()
    assert history.check()["verdict"] == "regression"


def test_what_cannot_be_accepted_is_an_error_that_says_why(history, home):
    def error(*arguments):
        return history.pevctl.error("accept", "-D", history.folder, *arguments)

    history.add(2)
    history.add(1, end="deadline")
    (home / "other.json").write_text(json.dumps(made(9)))

    assert "unfinished at the deadline" in error()
    assert "is not in boots" in error("other.json")
    assert "one boot" in error(1, 2)
    history.folder.chmod(0o555)
    assert "Permission denied" in error(1)


class Store(History):
    """Its boots go through the store, which keeps few."""

    def __init__(self, pevctl, tool, home, limit):
        super().__init__(pevctl, home)
        self.tool, self.limit = tool, limit

    def put(self, boot):
        (self.folder.parent / "new").write_text(json.dumps(boot))
        self.tool("store", "new", self.folder, self.limit, 1 << 30)

    def fill(self, count, **how):
        """Many boots at once, as if the limit had been lowered before the last."""
        for _ in range(count - 1):
            self.n += 1
            super().put(self.make(self.n, **how))
        self.add(1, **how)

    def kept(self):
        return sorted(int(path.name[:8]) for path in (self.folder / ".pevd").glob("0*"))


@pytest.mark.parametrize("limit", [3, 30])
def test_what_a_regression_is_measured_from_does_not_rotate_away(pevctl, tool, home, limit):
    store = Store(pevctl, tool, home, limit)
    store.fill(30, **sleeper())
    store.fill(30)
    store.add(12, **sleeper())
    store.fill(60, **sleeper())

    result = store.check()
    assert result["baseline"] == [boot_id(n) for n in range(41, 61)]
    assert result["findings"][0]["since"]["boot_id"] == boot_id(61)
    assert result["findings"][0]["stack"]["task"] == "sleep"
    assert len(pevctl.json("boots", "-D", store.folder)["boots"]) == limit
    assert len(store.kept()) <= 10 + 20 + 8 + 8

    store.accept(boot_id(61))
    assert store.check()["verdict"] == "pass"

    store.accept()
    store.fill(31, **sleeper())
    assert store.check()["verdict"] == "pass" and min(store.kept()) == 132


def test_a_healthy_store_keeps_its_first_ten_boots_and_drift_is_measured_from_them(
        pevctl, tool, home):
    store = Store(pevctl, tool, home, 30)
    store.fill(60)
    store.add(2)
    assert store.kept() == [*range(1, 11), 31, 32], "up to a tenth wait to be sorted out"
    store.add(1)
    assert store.kept() == list(range(1, 11))

    for step in range(1, 11):
        store.fill(20, pace=1 + 0.02 * step)
    result = store.check()
    assert result["verdict"] == "regression"
    assert result["baseline"][:10] == [boot_id(n) for n in range(1, 11)]


def false_alarms(pevctl, orders):
    verdicts = [judging.follow(pevctl.path, order) for order in orders]
    assert not any("rrrr" in history for history in verdicts)
    return "".join(verdicts).count("r") / len("".join(verdicts))


def test_unchanged_boots_in_their_real_order_raise_no_alarm(pevctl):
    assert false_alarms(pevctl, [judging.records(REAL_RECORDS / "unchanged")]) == 0


@pytest.mark.slow
def test_at_most_one_verdict_in_two_hundred_on_unchanged_boots_is_a_regression(pevctl):
    boots = judging.records(REAL_RECORDS / "unchanged")
    assert false_alarms(pevctl, [random.Random(seed).sample(boots, len(boots))
                                 for seed in range(30)]) <= 0.005


def test_a_false_alarm_clears_itself_and_leaves_the_check_as_sharp_as_before(history):
    history.add(25)
    assert history.verdicts(3, **sleeper()) + history.verdicts(3) == "iirppp"
    assert history.verdicts(3, **sleeper()) == "iir"
