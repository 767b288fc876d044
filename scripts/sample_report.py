"""Writes docs/sample-report.html and its picture from the run folder that `make audit` left.

python scripts/sample_report.py RUN
"""

import sys
from pathlib import Path
from unittest.mock import patch

import evenhand
from evenhand.report import listing, page

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support.browser import chromium  # noqa: E402

SAMPLE = ROOT / "docs" / "sample-report.html"

if __name__ == "__main__":
    with patch.multiple(listing, _LISTED_WHOLE=60, _LISTED_SAMPLE=60):  # to keep the file small
        SAMPLE.write_text(page.run_page(evenhand.load(sys.argv[1])), "utf-8")
    with chromium() as browser:
        tab = browser.new_page(viewport={"width": 1200, "height": 780})
        tab.goto(SAMPLE.as_uri())
        tab.screenshot(path=SAMPLE.with_name("report.png"))
