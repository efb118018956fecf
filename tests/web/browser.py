"""Headless Chromium, used as a person would: by the words on the page."""

import os
import shutil
from contextlib import contextmanager

from selenium import webdriver
from selenium.common.exceptions import WebDriverException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1100,900"
)


def find_programs():
    """Chromium and its driver, or None."""
    names = ("chromium", "chromium-browser", "google-chrome")
    found = next(filter(None, map(shutil.which, names)), None), shutil.which("chromedriver")
    return found if all(found) else None


@contextmanager
def open_browser(profile):
    # Selenium's manager would download a driver, and report that it was used.
    os.environ.update(SE_OFFLINE="true", SE_AVOID_STATS="true")
    options = webdriver.ChromeOptions()
    options.binary_location, driver = find_programs()
    for flag in [*_FLAGS.split(), f"--user-data-dir={profile}"]:
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield Browser(chrome)


class Browser:
    def __init__(self, driver):
        self.driver = driver

    @property
    def text(self):
        return self.driver.execute_script("return document.body.innerText")

    def find(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def wait(self, condition):
        waiting = WebDriverWait(self.driver, 120, 0.05, [WebDriverException])
        return waiting.until(lambda _: condition())

    def wait_for(self, words):
        self.wait(lambda: words in self.text)

    def press(self, words):
        """Press the first link or button that begins with these words, and wait for its page."""
        begins = f'starts-with(normalize-space(), "{words}") or @aria-label="{words}"'
        self.leave_by(self._first(f"//main//*[self::a or self::button][{begins}]").click)

    def leave_by(self, action):
        self.driver.execute_script("window.left = true")
        action()
        arrived = "return !window.left && document.readyState === 'complete'"
        self.wait(lambda: self.driver.execute_script(arrived))

    def control(self, label):
        named = f'//label[normalize-space()="{label}"]/@for'
        return self._first(f'//*[@id={named} or @aria-label="{label}"]')

    def fill(self, label, text):
        self.control(label).clear()
        self.control(label).send_keys(str(text))

    def select(self, label, value):
        Select(self.control(label)).select_by_value(value)

    def tick(self, value):
        self._first(f'//input[@type="checkbox"][@value="{value}"]').click()

    def go_to_folder(self, folder):
        self.fill("Folder", folder)
        self.press("Go")

    def complaints(self):
        """What the console holds, such as violations of the content security policy."""
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def _first(self, xpath):
        found = self.driver.find_elements(By.XPATH, xpath)
        assert found, f"No {xpath} on this page:\n{self.text}"
        return found[0]
