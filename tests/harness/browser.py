"""Headless Chromium, for pages that are files."""
import json
import re

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By

# It resolves no name, so neither it nor a page reaches another host.
ARGUMENTS = ["--headless", "--no-sandbox", "--disable-gpu", "--hide-scrollbars", "--disable-dev-shm-usage",
             "--host-resolver-rules=MAP * ~NOTFOUND"]
READ_TABLE = """
    const table = [...document.querySelectorAll("th")].find((th) => th.textContent === arguments[0]).closest("table");
    const titles = [...table.tHead.rows[0].cells].map((cell) => cell.textContent);
    return [...table.tBodies[0].rows].filter((row) => row.checkVisibility()).map(
        (row) => Object.fromEntries([...row.cells].map((cell, i) => [titles[i], cell.textContent])));"""


class Browser(webdriver.Chrome):
    def __init__(self):
        options = webdriver.ChromeOptions()
        for argument in ARGUMENTS:
            options.add_argument(argument)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        super().__init__(service=Service("/usr/bin/chromedriver"), options=options)

    def show(self, file, width=1280, height=900):
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                             {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
        self.get("about:blank")
        self.complaints()
        self.get(file.as_uri())

    def show_page(self, text, folder, *size):
        (folder / "page.html").write_text(text)
        self.show(folder / "page.html", *size)

    def point_at(self, element):
        """Returns the tooltip."""
        self.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        ActionChains(self, duration=0).move_to_element(element).perform()
        return self.one("#tooltip").text

    def table(self, title):
        """The visible rows of the first table that has this column, by their titles."""
        return self.execute_script(READ_TABLE, title)

    def all(self, selector):
        return self.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        return self.find_element(By.CSS_SELECTOR, selector)

    def complaints(self):
        """Since the last call: what was written to the console, and what was requested besides the page."""
        events = (json.loads(entry["message"])["message"] for entry in self.get_log("performance"))
        requests = [event["params"]["request"]["url"] for event in events
                    if event["method"] == "Network.requestWillBeSent"]
        return [entry["message"] for entry in self.get_log("browser")] + [
            url for url in requests if url != self.current_url and not url.startswith("data:")]


def nanoseconds(text):
    """Of `1.50 ms`, or of `1.50 ms/s` in each second. People are shown three digits."""
    number, unit = re.match(r"([\d.]+) ?(\w*)", text).groups()
    return float(number) * {"": 1, "ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}[unit]
