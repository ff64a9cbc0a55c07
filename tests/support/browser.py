"""The dashboard in Chromium. A console error, another host or a serious axe finding fails the test."""

import re
import shutil
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.required import require

AXE = files("axe_playwright_python") / "axe.min.js"
PATIENCE_MS = 60_000
SETTLED = """() => {
  const busy = document.querySelector("[aria-busy=true], .state.loading") || !document.querySelector(".page");
  window.calmFrames = busy ? 0 : (window.calmFrames ?? 0) + 1;
  return window.calmFrames > 3 && !(window.calmFrames = 0);
}"""


@contextmanager
def chromium():
    """The system's Chromium, or else the one that Playwright installed."""
    with sync_playwright() as playwright:
        path = shutil.which("chromium") or shutil.which(playwright.chromium.executable_path)
        browser = playwright.chromium.launch(executable_path=require(path, "Chromium is not installed"))
        yield browser
        browser.close()


class Dashboard:
    """One browser window on a server, signed in if ``token`` is given."""

    def __init__(self, browser, url, token=None):
        self.url = url
        self.context = browser.new_context(viewport={"width": 1280, "height": 860}, reduced_motion="reduce")
        self.context.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS / 2)
        if token:
            self.context.request.get(f"{url}/", params={"token": token})
        self.page = self.context.new_page()
        self.problems = []
        self._expected = set()
        self.page.on("console", self._note_console)
        self.page.on("pageerror", lambda error: self.problems.append(f"uncaught: {error.stack or error}"))
        self.page.on("request", self._note_request)

    def _note_console(self, message):
        status = re.match(r"Failed to load resource: .* status of (\d+)", message.text)
        if message.type == "error" and not (status and int(status[1]) in self._expected):
            self.problems.append(f"console: {message.text} ({message.location['url']})")

    def _note_request(self, request):
        if not request.url.startswith((f"{self.url}/", "data:", "blob:")):
            self.problems.append(f"request to another host: {request.url}")

    def expect_failure(self, *statuses):
        """Chromium logs every refused request as an error. Allow those with these statuses."""
        self._expected.update(statuses)

    def open(self, route=""):
        self.page.goto(f"{self.url}/{route}")
        self.settle()
        return self.page

    def settle(self):
        """Wait until nothing is loading or drawing."""
        # wait_for_function would need eval, which the page's content security policy forbids.
        self.page.evaluate(
            f"""() => new Promise((resolve, reject) => {{
              setTimeout(() => reject(new Error("the page is still busy")), {PATIENCE_MS});
              const check = () => ({SETTLED})() ? resolve() : setTimeout(check, 15);
              check();
            }})"""
        )

    def unfold(self, *titles):
        for title in titles:
            self.page.get_by_role("heading", name=title, exact=True).click()
            expect(self.page.locator("details[open] > summary h2", has_text=title)).to_be_visible()
        self.settle()

    def check_accessibility(self):
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE.read_text(encoding="utf-8"))
        found = self.page.evaluate("axe.run({resultTypes: ['violations']}).then((all) => all.violations)")
        serious = [
            f"{finding['id']}: {node['html'][:200]}: {node['failureSummary']}"
            for finding in found
            if finding["impact"] in ("serious", "critical")
            for node in finding["nodes"][:3]
        ]
        assert not serious, "\n".join(serious)

    def download(self, control):
        """Click a locator, and return the path of the file that it saves."""
        with self.page.expect_download() as started:
            control.click()
        return Path(started.value.path())

    def screenshot(self, path, dark=False, width=1280, full_page=True):
        self.page.emulate_media(color_scheme="dark" if dark else "light")
        self.page.set_viewport_size({"width": width, "height": 860})
        self.settle()
        self.page.screenshot(path=path, full_page=full_page)

    def finish(self):
        """Run the checks that every test must pass, and close the window."""
        try:
            if self.page.url.startswith(self.url):
                self.check_accessibility()
            assert not self.problems, "\n".join(self.problems)
        finally:
            self.context.close()


@pytest.fixture(scope="module")
def browser():
    # Playwright keeps an event loop running in this thread, which other tests must not meet.
    with chromium() as running:
        yield running


@pytest.fixture
def dashboard(browser, server):
    window = Dashboard(browser, server.url, server.token)
    yield window
    window.finish()
