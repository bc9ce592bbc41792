# SPDX-License-Identifier: GPL-2.0
import json

import pytest

from recording import Program, save
from reporting import Page, regression


@pytest.fixture
def home(tmp_path):
    """The folder that the programs run in, and may write to."""
    tmp_path.chmod(0o777)
    return tmp_path


@pytest.fixture
def pevctl(build_dir, home):
    return Program(build_dir / "pevd/cli/pevctl", home)


@pytest.fixture
def tool(build_dir, home):
    return Program(build_dir / "tests/history/record-tool", home)


@pytest.fixture
def show(browser, pevctl, home):
    """Opens a report. It must leave the console empty, and request nothing but itself."""
    path = home / "page.html"

    def show(*arguments, edit=str):
        path.write_text(edit(pevctl("report", *arguments, "-o", "-")))
        browser.get(path.as_uri())
        return Page(browser)

    yield show
    messages = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    assert browser.get_log("browser") == []
    assert {m["params"]["request"]["url"] for m in messages
            if m["method"] == "Network.requestWillBeSent"
            and m["params"]["documentURL"] == path.as_uri()} == {path.as_uri()}


@pytest.fixture
def show_one(show, home):
    return lambda made, *more: show(save(home / "one.json.gz", made), *more)


@pytest.fixture
def page(show, home):
    return show(*regression(home))


@pytest.fixture
def scheme(browser):
    """Sets the browser's colour scheme for one test."""
    def scheme(name):
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia",
                                {"features": [{"name": "prefers-color-scheme", "value": name}]})

    yield scheme
    scheme("")
