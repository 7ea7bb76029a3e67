"""A real browser, which fails a test on any console error, and checks pages as a user would find them."""

import os
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

WIDE, NARROW = {"width": 1360, "height": 850}, {"width": 390, "height": 800}
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# Name a folder to get a picture of every page that is checked.
_PICTURES = os.environ.get("SCREENSHOTS")
expect.set_options(timeout=30_000)


@contextmanager
def chromium():
    if not (program := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is not on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_QUIET)
        yield browser
        browser.close()


def sign_in_link(user):
    return user.call("POST", "/sessions/links")["url"]


class Tab:
    """`page` is Playwright's."""

    def __init__(self, browser, url):
        self.context = browser.new_context(
            base_url=url, viewport=WIDE, permissions=["clipboard-read", "clipboard-write"]
        )
        self.page, self.errors = self.context.new_page(), []
        self.page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on(
            "dialog", lambda dialog: dialog.accept() if dialog.type != "alert" else self.errors.append("alert")
        )

    def sign_in(self, user):
        self.context.request.post(sign_in_link(user), max_redirects=0)
        return self

    def open(self, path):
        self.page.goto(path)
        self._await_scripts()
        return self.page

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=name).locator("visible=true").last.click()
        self._await_scripts()

    def _await_scripts(self):
        self.page.wait_for_load_state()
        expect(self.page.locator(":not(:defined)")).to_have_count(0)

    def fill(self, **values):
        """By the fields' names."""
        for name, value in values.items():
            self.page.locator(f"main [name={name}]").locator("visible=true").last.fill(value)

    def sees(self, text):
        expect(self.page.get_by_text(text).locator("visible=true").first).to_be_visible()

    @contextmanager
    def refusal(self):
        """The browser logs each 4xx answer, which here is what the test wants."""
        yield
        self.errors[:] = [each for each in self.errors if "responded with a status of 4" not in each]

    def check(self, name):
        """Wide and light, then narrow and dark: nothing is too wide, and axe-core finds nothing serious."""
        self.page.wait_for_load_state()
        expect(self.page.locator("fd-fragment[aria-busy]:visible, :not(:defined)")).to_have_count(0)
        for shape, size, scheme in (("wide", WIDE, "light"), ("narrow", NARROW, "dark")):
            self.page.set_viewport_size(size)
            self.page.emulate_media(color_scheme=scheme)
            if _PICTURES:
                self.page.screenshot(path=Path(_PICTURES) / f"{name}-{shape}.png", full_page=True, caret="initial")
            assert self.page.evaluate("document.documentElement.scrollWidth") <= size["width"], (name, shape)
            found = (
                Axe().run(self.page, options={"resultTypes": ["violations"], "preload": False}).response["violations"]
            )
            serious = [
                (each["id"], each["nodes"][0]["html"]) for each in found if each["impact"] in ("serious", "critical")
            ]
            assert serious == [], (name, shape)
        self.page.set_viewport_size(WIDE)
        self.page.emulate_media(color_scheme="light")
        assert not self.errors, self.errors


class Visitor:
    """Signed in over plain HTTP, for what needs no browser. It posts as the portal's scripts do."""

    def __init__(self, user):
        self.http = httpx.Client(base_url=user.url, timeout=120, trust_env=False)
        self.http.post(sign_in_link(user))
        self.csrf_token = re.search(r'name="csrf-token" content="(\w+)"', self.http.get("/sign-in").text)[1]

    def get(self, path, **parameters):
        return self.http.get(path, params=parameters or None)

    def post(self, path, json=None, **fields):
        return self.http.post(path, data=fields or None, json=json, headers={"X-CSRF-Token": self.csrf_token})
