"""Retake the picture of the service's page. Needs the `dev` extra, Chromium and a Chinese font.

python -m scripts.screenshot [--system NAME|DIR] [--language en|zh]...

It writes docs/service.en.png and docs/service.zh.png.
"""

import argparse
import shutil
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from scripts.serving import ROOT, serving

# The first two that the page offers are asked, so that the first of them ends on top.
_QUESTIONS = (
    "刺猬为什么把信扎在背上？",
    "大象今年几岁？",
    "谁在邮包上缝了一颗纽扣？",
    "狐狸送来一根____。",
)


def _ask_examples(page: Page) -> None:
    buttons = page.locator("#suggestions button")
    buttons.first.wait_for()
    offered = [text for text in _QUESTIONS if text in buttons.all_text_contents()]
    for index, text in enumerate(reversed(offered[:2])):
        page.get_by_role("button", name=text).click()
        page.locator(".result").nth(index).wait_for(timeout=300_000)
    page.mouse.move(0, 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--system", default="large")
    parser.add_argument("--language", choices=["en", "zh"], action="append")
    parser.add_argument("--folder", type=Path, default=ROOT / "docs")
    args = parser.parse_args()
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        raise SystemExit(f"There is no browser. Put one of {', '.join(names)} on PATH.")
    with serving("--system", args.system) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        for language in args.language or ["en", "zh"]:
            page = browser.new_page(
                locale=language, viewport={"width": 1200, "height": 720}, device_scale_factor=1.5
            )
            page.goto(server.url)
            _ask_examples(page)
            page.evaluate("scrollTo(0, 0)")
            page.screenshot(path=args.folder / f"service.{language}.png", full_page=True)


if __name__ == "__main__":
    main()
