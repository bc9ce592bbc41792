# SPDX-License-Identifier: GPL-2.0
"""Histories for the report's tests, and the report as a browser shows it."""

import json
import shutil

from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from recording import MS, REAL_RECORDS, initcall, phases, profile, record, save, stored_name, unit

HOSTILE = ("</script><script>window.ran=1</script><!--<script>\"'&amp;</noscript></pre>"
           "<img src=x onerror=window.ran=1>{scripts}%s\u05d0")


def boot(n, slow=False, name="net.service"):
    """In a slow one, that unit sleeps for two more seconds. udevd then no longer scans."""
    extra = 2000 if slow else 0
    made = record(n, phases=phases(-10, 1000, 3000, 7000 + n + extra))
    made["units"][2] = unit(name, 5000, 1500 + extra, critical=True, times=(5, 1, 1494 + extra))
    made["system"]["cmdline"] += " debug" * slow
    made["system"]["kernel"] = "6.12.1" if n <= 10 else "6.12.2"
    made["profile"] = profile(*[(*sample, -1, ms * MS) for *sample, ms in [
        ("cpu_clock", "kernel", "swapper/0;kernel_init_[k];pci_init_[k]", "[none]", 280),
        ("cpu_clock", "initrd", "mount;main;do_mount_[k]", "mount.service", 120),
        ("cpu_clock", "userspace", "udevd;main;parse", "udev.service", 500 if slow else 200),
        ("cpu_clock", "userspace", "udevd;main;log", "udev.service", 100 if slow else 250),
        ("cpu_clock", "userspace", "udevd;main;scan;stat", "udev.service", 0 if slow else 50),
        ("off_cpu", "userspace", "net;main;poll_[k]", name, 1494),
        ("off_cpu", "userspace", ["net", "main", name, "do_nanosleep_[k]"], name, extra),
    ] if ms])
    return made


def comparison(home, baseline, candidates, suffix=".tar"):
    """Stores the two sides, and returns the arguments that compare them."""
    for folder, boots in (("old", baseline), ("new", candidates)):
        for n, made in enumerate(boots):
            save(home / folder / stored_name(n, suffix), made)
    return "--baseline", "old", "new"


def regression(home, name="net.service"):
    return comparison(home, [boot(n, name=name) for n in range(1, 21)],
                      [boot(n, True, name) for n in range(21, 24)])


def real_comparison(home, case):
    """The copies are for a pevctl that may not read the checkout."""
    for folder in ("unchanged", case):
        shutil.copytree(REAL_RECORDS / folder, home / folder)
    return "--baseline", "unchanged", case


def large_boot():
    """As on a distribution's kernel, with more stacks than a page can hold."""
    return record(
        initcalls=[initcall(f"init_{i}", i * 0.6, 0.001 * (i % 500), 0) for i in range(1500)],
        units=[unit(f"unit-{i}.service", 3000 + 10 * i, 1 + i) for i in range(300)],
        profile=profile(*[("cpu_clock", "userspace", f"task;f{i % 4};g{i}", "[none]", 0, MS + i)
                          for i in range(12_000)]))


def spelled(ns):
    """A time as docs/report.md has it."""
    if ns <= 0:
        return "-" + spelled(-ns) if ns else "0"
    size, name = (1e9, "s") if ns >= 1e9 else (1e6, "ms") if ns >= 1e6 else (1e3, "us")
    # JavaScript rounds an exact half up.
    return f"{ns / size * (1 + 2**-52) if ns / size * 16 % 2 == 1 else ns / size:.3f} {name}"


class Page:
    def __init__(self, browser):
        self.browser = browser

    def each(self, selector, expression):
        """The JavaScript expression's value for each element `e` that matches."""
        return self.browser.execute_script(
            f"return [...document.querySelectorAll(arguments[0])].map((e) => {expression})",
            selector)

    def texts(self, selector):
        return self.each(selector, "e.textContent")

    def text(self, selector):
        [text] = self.texts(selector)
        return text

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def facts(self, within):
        return dict(self.each(f"{within} dt", "[e.textContent, e.nextSibling.textContent]"))

    def table(self, selector):
        return self.each(selector, "[...e.cells].map((cell) => cell.textContent)")

    def names(self, selector):
        return self.each(selector, "e.getAttribute('aria-label')")

    def item(self, chart, name):
        return self.find(f"{chart} .item[aria-label={json.dumps(name)}]")

    def boxes(self, selector, shape="rect"):
        """Name to left edge and width, in pixels."""
        return dict(self.each(selector, "[e.getAttribute('aria-label'), ((b) => [b.x, b.width])"
                                        f"(e.querySelector('{shape}').getBBox())]"))

    def press(self, within, label):
        [button] = filter(None, self.each(f"{within} button",
                                          f"e.textContent === {json.dumps(label)} && e"))
        button.click()

    def select(self, within, option):
        [menu] = filter(None, self.each(
            f"{within} select", f"[...e].some((o) => o.text === {json.dumps(option)}) && e"))
        Select(menu).select_by_visible_text(option)

    def actions(self):
        return ActionChains(self.browser, duration=0)

    def keys(self, *keys):
        self.actions().send_keys(*keys).perform()

    def focused(self):
        return self.browser.switch_to.active_element.get_attribute("aria-label")

    def tap(self, element):
        """With a finger. Returns the facts in the tooltip."""
        x, y = self.browser.execute_script(
            "arguments[0].scrollIntoView({block: 'center'});"
            "const b = arguments[0].getBoundingClientRect();"
            "return [b.x + b.width / 2, b.y + b.height / 2]", element)
        for step, points in (("touchStart", [{"x": x, "y": y}]), ("touchEnd", [])):
            self.browser.execute_cdp_cmd("Input.dispatchTouchEvent",
                                         {"type": step, "touchPoints": points})
        # The click follows the touch, before the next frame.
        self.browser.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")
        return self.facts("#tip:not([hidden])")

    def hover(self, element):
        """The facts in its tooltip."""
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        self.actions().move_to_element(element).perform()
        return self.facts("#tip:not([hidden])")
