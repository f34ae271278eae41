import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

FLAGS = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs chromium on the PATH")
    expect.set_options(timeout=40_000)  # the first view imports Plotly, which is slow on a busy machine
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def page(browser, request):
    """It fails the test if a script raises, or the page asks for anything that is not on this machine.

    With PATTERNSTREAM_SCREENSHOTS set to a folder, it leaves its last state there at two widths.
    """
    page, problems = browser.new_page(viewport={"width": 1280, "height": 900}), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: problems.append(dialog.message))
    page.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
    page.on(
        "request",
        lambda sent: sent.url.startswith(("file:", "http://127.0.0.1:")) or problems.append(sent.url),
    )
    yield page
    for width in (1280, 390) if (folder := os.environ.get("PATTERNSTREAM_SCREENSHOTS")) else ():
        page.set_viewport_size({"width": width, "height": 900})
        page.wait_for_timeout(700)
        page.screenshot(path=f"{folder}/{request.node.name[5:40]}-{width}.png", full_page=True)
    page.close()
    assert not problems
