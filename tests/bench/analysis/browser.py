"""Opens a page in Chromium, without a network."""

import html
import json
import re
import shutil
import subprocess

import pytest

# Appended to the page. It presses every button, and writes down what a user would get.
INSPECTION = """<script>addEventListener("load", () => {
  const saved = [];
  HTMLAnchorElement.prototype.click = function () {
    saved.push([this.download, this.href.slice(0, 30), this.href.length]);
  };
  document.querySelectorAll("button").forEach(button => button.click());
  const text = document.body.innerText;
  const anchors = [...document.querySelectorAll("a[href^='#']")].map(node => node.hash.slice(1));
  const stackedWhenWide = document.querySelectorAll(".stacked").length;
  const spills = node => node.matches("td") && node.scrollWidth > node.clientWidth + 1;
  const spilling = [...document.querySelectorAll("td")].filter(spills);
  const overflow = document.documentElement.scrollWidth - innerWidth;

  // Chromium's window cannot be as narrow as a phone, so the page is narrowed within it.
  document.documentElement.style.width = "400px";
  document.querySelectorAll("details").forEach(details => details.open = true);
  dispatchEvent(new Event("resize"));
  const clipped = [...document.querySelectorAll("body *:not(.map, .map *, svg *)")].filter(
    node => node.getBoundingClientRect().right > 400 || spills(node));
  document.body.textContent = "FOUND" + JSON.stringify({
    saved, title: document.title, text, overflow, stackedWhenWide,
    clipped: [...spilling, ...clipped].map(node => node.textContent.slice(0, 40)),
    targets: anchors.map(name => document.getElementById(name) && name),
    widths: [...document.images].map(image => image.naturalWidth),
    drawings: [...document.querySelectorAll("svg")].map(node => [node.getAttribute("aria-label"),
      node.getBoundingClientRect().width, node.querySelectorAll(".data").length]),
    links: [...document.querySelectorAll("[src],[href]")].map(
      node => (node.getAttribute("src") ?? node.getAttribute("href")).slice(0, 5)),
  }) + "END";
})</script>"""


def browse(page):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not installed")
    page.write_bytes(page.read_bytes() + INSPECTION.encode())
    command = [chromium, "--headless", "--no-sandbox", "--disable-gpu", "--dump-dom"]
    command += [f"--user-data-dir={page.parent / 'profile'}", "--window-size=1200,900"]
    command += ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking"]
    done = subprocess.run([*command, page.as_uri()], capture_output=True, timeout=300)
    found = re.search("FOUND({.*})END", done.stdout.decode())
    assert found, done.stderr
    return json.loads(html.unescape(found[1]))
