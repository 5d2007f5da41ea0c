"""python docs/screenshot.py VIDEO PICTURE.jpg: the web page's Tune screen on a video, for the README."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

if __name__ == "__main__":
    video, picture = map(Path, sys.argv[1:])
    command = [Path(sys.executable).with_name("upreel"), "serve", video.parent, "--local", "--port", "0"]
    with tempfile.TemporaryDirectory() as home, sync_playwright() as playwright:
        environment = os.environ | {"UPREEL_HOME": home}
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
            try:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page(viewport={"width": 1280, "height": 940}, color_scheme="dark")
                page.set_default_timeout(300_000)
                page.goto(server.stdout.readline())
                page.get_by_role("link", name=video.name).click()
                page.locator("#cost", has_text="About").wait_for()
                page.screenshot(path=picture, quality=90)
            finally:
                server.terminate()
