"""A workbench as its own process, and a coder at its keyboard."""

import re
import subprocess
import sys

from tests.coding.audits import opinion

READING_MS = 650  # any sooner, the page takes the same key for a slip


class Workbench:
    def __init__(self, folder, name, *options, group="code"):
        who = "--coder" if group == "code" else "--rater"
        command = [sys.executable, "-m", "modaudit", group, "serve", folder, who, name, *options]
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
        )
        self.printed = ""

    @property
    def link(self):
        while not (found := re.search(r"http://\S+", self.printed)):
            line = self.process.stdout.readline()
            assert line, f"the workbench ended before it gave a link: {self.printed}"
            self.printed += line
        return found[0]

    def wait(self):
        """The exit status, once it has ended."""
        self.printed += self.process.communicate(timeout=120)[0]
        return self.process.returncode

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()


class Keyboard:
    def __init__(self, browser, coder, link, **options):
        self.coder = coder
        self.last_key = None
        self.page = browser.new_page(**options)
        self.given, self.faults, self.requests = {}, [], []
        self.page.on("pageerror", lambda error: self.faults.append(error))
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.open(link)

    def open(self, link):
        self.page.goto(link)
        self.page.wait_for_selector("[data-view=welcome]")

    @property
    def view(self):
        return self.page.get_attribute("main", "data-view")

    @property
    def item(self):
        return self.page.get_attribute("main", "data-item")

    def go(self, key):
        """Press a key that leads to another screen, and wait for that."""
        if key == self.last_key and len(key) == 1:
            self.page.wait_for_timeout(READING_MS)
        self.last_key = key
        self.page.evaluate("void (window.shown = main.firstChild)")
        self.page.keyboard.press(key)
        self.page.wait_for_function("() => main.firstChild !== window.shown")

    def show(self):
        self.page.keyboard.press("Space")
        self.last_key = "Space"

    def give(self, code):
        self.show()
        button = self.page.locator(".code", has=self.page.get_by_text(code, exact=True))
        self.go(button.locator("kbd").inner_text().lower())

    def code(self, most=None):
        """Code to the end of the round, or `most` items. Returns the items."""
        items = []
        while self.view == "item" and len(items) != most:
            items.append(item := self.item)
            self.given[item] = opinion(self.coder, item, item[:2])
            self.give(self.given[item])
        return items
