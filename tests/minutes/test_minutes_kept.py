# SPDX-License-Identifier: GPL-2.0
"""What stays, and how coarse it becomes."""

import pytest

from folders import DAY, HOUR, NEW_YEAR, SECOND, boot_id, chunk

BUSY_BOOT = "b" + "0" * 30 + "1"


def day(boot, n, **more):
    return chunk(boot, n * DAY, (n + 1) * DAY, step=6 * HOUR, **more) + f"tidy {boot_id(boot)}"


def hour_a_day(boot, wall):
    return chunk(boot, 0, HOUR, wall=wall, step=HOUR) + f"tidy {boot_id(boot)}"


def test_a_week_is_kept_and_at_most_a_day_more(folder):
    folder.write(*(day(1, n) for n in range(12)))
    assert folder.times() == [(NEW_YEAR + 4 * DAY, NEW_YEAR + 12 * DAY)]


def test_the_nights_count_on_a_machine_that_is_turned_off(folder):
    folder.write(*(hour_a_day(n, NEW_YEAR + n * DAY) for n in range(12)))
    assert folder.boots() == list(range(4, 12))


@pytest.mark.parametrize("wrong", [0, NEW_YEAR - 400 * DAY, NEW_YEAR + 30 * DAY, 2**32])
def test_a_wrong_clock_removes_nothing(folder, wrong):
    folder.write(*(day(1, n) for n in range(6)),
                 chunk(1, 6 * DAY, 6 * DAY + 60, clocks=[(6 * DAY, wrong)]), f"tidy {boot_id(1)}",
                 hour_a_day(2, wrong), hour_a_day(3, NEW_YEAR + 6 * DAY + 2 * HOUR))
    assert folder.seconds() == 6 * DAY + 60 + 2 * HOUR


def test_data_with_a_wrong_date_goes_in_its_turn(folder):
    folder.write(hour_a_day(1, 2**32), *(day(2, n) for n in range(8)))
    assert set(folder.boots()) == {2}


def test_a_boot_that_is_added_late_does_not_age_the_running_one(folder):
    folder.write(f"limits {HOUR} {1 << 20}", chunk(2, 0, 60), chunk(1, 0, 2 * HOUR),
                 f"tidy {boot_id(2)}")
    assert folder.boots() == [2, 1]


def test_old_data_becomes_coarser_and_smaller_with_the_same_totals(folder):
    def totals():
        answer = folder.ask(f"boot={BUSY_BOOT} detail=stacks entries=no")
        return answer["units"], answer["sums"], folder.ask("detail=tasks cpu=5 entries=no")["units"]

    units = folder.busy("hours=2 hz=1")
    before, size = totals(), folder.files()[0].stat().st_size
    (folder.path / f".#{folder.files()[0].name}.77").write_text("left by a power cut")
    folder.write(day(2, 0, wall=NEW_YEAR - DAY))
    assert folder.files()[0].stat().st_size == size

    folder.write(day(2, 1), day(2, 2))
    after = folder.ask(f"boot={BUSY_BOOT} detail=stacks entries=no")

    assert totals() == before and before[0] == units
    assert [part["grain"] for part in after["stretches"]] == [600 * SECOND]
    assert after["folded"] < after["weight"]
    assert folder.files()[0].stat().st_size < size / 4
    assert sorted(folder.path.iterdir()) == folder.files()


def test_the_size_limit_removes_the_oldest(folder):
    folder.write(f"limits {7 * DAY} {64 << 10}", *(hour_a_day(n, NEW_YEAR) for n in range(20)))
    assert folder.boots() == list(range(4, 20))


def test_over_the_size_limit_data_becomes_coarser_before_any_goes(folder):
    units = folder.busy("hours=2 hz=1")
    folder.write(f"limits {7 * DAY} {256 << 10}", hour_a_day(2, NEW_YEAR))
    assert folder.ask(f"boot={BUSY_BOOT} detail=tasks entries=no")["units"] == units
    assert sum(file.stat().st_blocks * 512 for file in folder.files()) <= 256 << 10
