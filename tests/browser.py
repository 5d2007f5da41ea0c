"""Chromium, as a person would use it."""

import io
import os
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from tests.needs import lacking

HOSTILE_NAME = "<!--<script><img src=x onerror=alert(1)> [red] \x1b[2J $(id) 'a' {{7}}"
if os.name != "posix":
    HOSTILE_NAME = "[red] $(id) %PATH% & 'a' {{7}}"  # Windows allows no worse.
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True}

expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def open_page():
    """Gives a page in a fresh profile. A dialog or an uncaught error in any of them fails the module."""
    if not (chromium := shutil.which("chromium")):
        lacking("chromium is not installed")
    faults = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])

        def open_page(url, **settings):
            page = browser.new_page(permissions=["clipboard-read"], **settings)
            page.set_default_timeout(90_000)
            page.on("dialog", faults.append)
            page.on("pageerror", faults.append)
            page.goto(url)
            return page

        yield open_page
        browser.close()
    assert faults == []


def picture_in(page):
    """What the viewer shows, below its labels and inside its rounded corners."""
    expect(page.locator(".viewer:not(.blank):not(.busy)")).to_be_visible()
    return np.array(Image.open(io.BytesIO(page.locator(".stage").screenshot())))[45:-15, 32:-32]


def fits_its_width(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
