import html
import json
import os
import re
import resource
import shutil
import subprocess
from pathlib import Path

import pytest


def program(name, folder):
    def start(*arguments, code=0, env=None, limits=None):
        def restrict():
            for kind, value in limits.items():
                resource.setrlimit(kind, (value, value))

        done = subprocess.run(
            [Path(os.environ["TOOLS"], name), *map(str, arguments)],
            capture_output=True,
            text=True,
            timeout=600,
            cwd=folder,
            env=os.environ | {"PYTHONPATH": ""} | (env or {}),
            preexec_fn=restrict if limits else None,
        )
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr and "Warning" not in done.stderr
        return done

    return start


@pytest.fixture
def compare(tmp_path):
    return program("bench-compare", tmp_path)


@pytest.fixture
def report(tmp_path):
    return program("bench-report", tmp_path)


@pytest.fixture
def save(tmp_path):
    def write(name, document):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(document, indent=1))
        return path

    return write


@pytest.fixture
def load(save):
    from memstrata.reading import read_runs

    return lambda *documents: read_runs(
        [save(f"{name}.json", document) for name, document in zip("abcd", documents, strict=False)]
    )


@pytest.fixture
def fleet(tmp_path):
    return program("bench-fleet", tmp_path)


# Appended to the page. It presses every button, and writes down what a user would get.
INSPECTION = """<script>addEventListener("load", () => {
  const saved = [];
  HTMLAnchorElement.prototype.click = function () {
    saved.push([this.download, this.href.slice(0, 30), this.href.length]);
  };
  document.querySelectorAll("button").forEach(button => button.click());
  document.body.textContent = "FOUND" + JSON.stringify({
    saved, title: document.title, text: document.body.innerText,
    widths: [...document.images].map(image => image.naturalWidth),
    drawings: [...document.querySelectorAll("svg")].map(one => [one.getAttribute("aria-label"),
      one.getBoundingClientRect().width, one.querySelectorAll(".data").length]),
    links: [...document.querySelectorAll("[src],[href]")].map(
      one => (one.getAttribute("src") ?? one.getAttribute("href")).slice(0, 5)),
    overflow: document.documentElement.scrollWidth - innerWidth,
  }) + "END";
})</script>"""


@pytest.fixture
def browse(tmp_path):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not installed")

    def inspect(page):
        page.write_bytes(page.read_bytes() + INSPECTION.encode())
        command = [chromium, "--headless", "--no-sandbox", "--disable-gpu", "--dump-dom"]
        command += [f"--user-data-dir={tmp_path / 'profile'}", "--window-size=600,900"]
        command += ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking"]
        done = subprocess.run([*command, page.as_uri()], capture_output=True, timeout=300)
        found = re.search("FOUND({.*})END", done.stdout.decode())
        assert found, done.stderr
        return json.loads(html.unescape(found[1]))

    return inspect
