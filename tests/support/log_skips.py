"""A pytest plugin that adds each skipped case and its reason to the file SKIP_LOG."""

import os


def log(report):
    if not report.skipped:
        return
    reason = getattr(report, "wasxfail", None) or report.longrepr[2].removeprefix("Skipped: ")
    with open(os.environ["SKIP_LOG"], "a") as file:
        file.write(f"{os.environ['TEST_NAME']}: {report.nodeid}: {reason}\n")


def pytest_runtest_logreport(report):
    log(report)


def pytest_collectreport(report):
    log(report)
