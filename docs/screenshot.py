"""python docs/screenshot.py PICTURE.jpg: the web page's Tune screen on the demo's sample, for the README."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from demo import write_sample
from playwright.sync_api import sync_playwright

if __name__ == "__main__":
    (picture,) = sys.argv[1:]
    with tempfile.TemporaryDirectory() as home, sync_playwright() as playwright:
        (video := Path(home, "Tapes", "Summer 1994.mkv")).parent.mkdir()
        write_sample(video)
        command = [Path(sys.executable).with_name("upreel"), "serve", video.parent, "--local", "--port", "0"]
        environment = os.environ | {"UPREEL_HOME": home}
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
            try:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page(viewport={"width": 1280, "height": 900}, color_scheme="dark")
                page.set_default_timeout(120_000)
                page.goto(server.stdout.readline())
                page.get_by_role("link", name=video.name).click()
                for amount in ("0.25", "0.75"):
                    page.get_by_label("Noise removal slider").fill(amount)
                    page.get_by_role("button", name="Pin to compare").click()
                for _ in range(5):
                    page.locator(".handle").press("ArrowRight")
                page.locator(".handle").blur()
                page.locator("#cost", has_text="About").wait_for()
                page.screenshot(path=picture, quality=90)
            finally:
                server.terminate()
