"""The review page, in headless Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support import reports

from patchwarden.report import write_html, write_verdict_html, write_verdicts_html
from patchwarden.verdict import Status
from patchwarden.waivers import Waiver

PATIENCE = 120_000
"""Milliseconds; other tests may be loading the machine."""

CONTRAST = """() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  const luminance = (colour) => {
    canvas.fillStyle = colour;
    canvas.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) =>
      byte <= 10 ? byte / 3294 : ((byte / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(node.parentElement) : colour;
  };
  return Math.min(...[...document.body.querySelectorAll("*")].filter((node) => node.innerText)
    .map((node) => luminance(getComputedStyle(node).color) / luminance(behind(node)))
    .map((ratio) => Math.max(ratio, 1 / ratio)));
}"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "install Debian's chromium"
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, tmp_path):
    """Open a page, which must log no error and ask for nothing but itself."""
    path, pages, events = tmp_path / "review.html", [], []

    def visit(audit=None, **options):
        if audit:
            write_html(audit, path)
        page = browser.new_page(offline=True, **options)
        page.set_default_timeout(PATIENCE)
        pages.append(page)
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", lambda error: events.append(str(error)))
        page.on("request", lambda ask: ask.url == path.as_uri() or events.append(ask.url))
        page.goto(path.as_uri())
        return page

    visit.path, visit.events = path, events
    yield visit
    for page in pages:
        page.close()
    assert events == []


def listed(page):
    """The last digit of each listed patch's CVE."""
    paths = page.locator(".entry:not([hidden]) .path").all_text_contents()
    return "".join(path.removesuffix(".patch")[-1] for path in paths)


def test_the_page_sums_up_and_lists_the_worst_first(visit):
    page = visit(reports.mixed_audit())
    expect(page.locator("h1")).to_have_text("3 of 7 patches need a person; 1 could not be judged")
    assert page.locator(".statuses strong").all_text_contents() == list("111112")
    assert page.locator(".recipes button").all_text_contents() == [
        "beta2 of 3",
        "alpha1 of 3",
        "gamma1 of 1",
    ]
    assert listed(page) == "7654312"
    expect(page.get_by_text("https://example.org/gamma.git")).to_be_visible()


def test_upstream_stands_beside_the_backport_with_the_tokens_marked(visit):
    marks = visit(reports.mixed_audit()).locator("mark")
    expect(marks).to_have_text([">=", ">"])
    left, right = (mark.bounding_box() for mark in marks.all())
    assert left["y"] == right["y"]
    assert left["x"] + 200 < right["x"]


def test_filters_and_search_combine(visit):
    page = visit(reports.mixed_audit())
    page.locator(".statuses .divergent").click()
    page.locator(".statuses .equivalent").click()
    assert listed(page) == "612"
    page.get_by_role("button", name="alpha:").click()
    assert listed(page) == "61"
    page.get_by_role("searchbox").fill("MEMCPY read_name")
    assert listed(page) == "6"
    expect(page.locator("#shown")).to_have_text("1 of 7")
    page.get_by_role("searchbox").fill("nowhere")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    page.get_by_role("button", name="Clear").click()
    page.get_by_role("button", name="With notes").click()
    assert listed(page) == "2"


def test_the_keyboard_alone_does_everything(visit):
    page = visit(reports.mixed_audit())
    press = page.keyboard.press
    for key in ("Tab", "Tab", "Enter"):
        press(key)
    assert listed(page) == "7"
    for key in ("Escape", *["Tab"] * 7, "ArrowDown", "Space"):
        press(key)
    assert listed(page) == "631"
    press("Escape")
    press("/")
    page.keyboard.type("beta")
    assert listed(page) == "742"
    for key in ("Enter", "j", "j", "k", "Enter"):
        press(key)
    expect(page.locator("#patch-4 summary")).to_be_focused()
    expect(page.locator("#patch-4 .body")).to_be_visible()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_both_themes_are_legible_and_the_button_swaps_them(visit, scheme):
    page = visit(reports.mixed_audit(), color_scheme=scheme)
    page.get_by_role("button", name="Open all").click()

    def is_dark():
        colour = page.locator("body").evaluate("body => getComputedStyle(body).backgroundColor")
        return int(re.findall(r"\d+", colour)[0]) < 128

    assert is_dark() == (scheme == "dark")
    assert page.evaluate(CONTRAST) >= 4.5
    page.get_by_role("button", name="Dark").click()
    assert is_dark() == (scheme == "light")


def test_foreign_text_stays_text(visit):
    page = visit(reports.hostile_audit())
    assert page.locator("img, a").count() == 0
    assert page.locator("script").count() == 1
    assert page.title().startswith("Audit of </script>")
    expect(page.locator("td.add").nth(1)).to_contain_text(r"&amp;]]>[/b]\x1b[2J\u202e\x00\xff")
    page.locator(".recipes button").first.click()
    assert page.locator(".entry:not([hidden])").count() == 1


def test_the_policy_stops_a_script_that_got_in_anyway(visit):
    write_html(reports.mixed_audit(), visit.path)
    html = visit.path.read_text().replace("<main>", "<script>document.title='ran'</script><main>")
    visit.path.write_text(html)
    assert visit().title() != "ran"
    assert "Content Security Policy" in visit.events.pop()


def test_it_reads_without_scripts_and_on_a_phone(visit):
    phone = {"width": 380, "height": 700}
    page = visit(reports.mixed_audit(), java_script_enabled=False, viewport=phone)
    expect(page.locator("mark").first).to_be_visible()
    expect(page.locator("#search")).to_be_hidden()
    assert page.evaluate("document.documentElement.scrollWidth") <= phone["width"]


def test_a_whole_layer_can_be_searched(visit):
    hunks = (reports.excerpt(),)
    rows = (reports.row(f"r{n % 150}", n, Status.DIVERGENT, excerpts=hunks) for n in range(1500))
    page = visit(reports.audit(*rows))
    expect(page.locator("#shown")).to_have_text("1,500 of 1,500")
    page.locator("#search").fill("cve-2099-1499")
    page.locator(".entry:not([hidden]) summary").click()
    expect(page.locator(".entry:not([hidden]) mark").first).to_be_visible()


def test_an_empty_audit_says_so(visit):
    expect(visit(reports.audit()).locator("h1")).to_have_text("No CVE patches found")


def test_one_backport_has_a_page_and_so_have_several(visit):
    hunk = reports.excerpt()
    verdict = reports.validation(hunk, notes=("it needed fuzz",))
    waiver = Waiver(sha256="ab" * 32, reviewer="security team", reason="it is meant")
    write_verdict_html(verdict, [hunk], visit.path, waivers=[waiver])
    page = visit()
    expect(page.locator(".aside")).to_contain_text(["security team: it is meant", "it needed fuzz"])
    expect(page.locator("h1")).to_contain_text("Divergent")
    expect(page.get_by_text("Nothing was built.")).to_be_visible()
    expect(page.locator("mark").first).to_be_visible()
    verdicts = {"good 1": (reports.validation(), ()), "bad 2": (reports.validation(hunk), [hunk])}
    write_verdicts_html(verdicts, visit.path)
    assert listed(visit()) == "21"
