"""The review page, in headless Chromium."""

import re
import shlex
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support import reports

from patchwarden.backport.records import HunkKind
from patchwarden.findings import Finding, Note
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

    def visit(audit=None, fragment="", **options):
        if audit:
            write_html(audit, path)
        page = browser.new_page(offline=True, **options)
        page.set_default_timeout(PATIENCE)
        pages.append(page)
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", lambda error: events.append(str(error)))
        page.on("request", lambda ask: ask.url.startswith(path.as_uri()) or events.append(ask.url))
        page.goto(path.as_uri() + fragment)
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


def entry(page, number):
    return page.locator(f".entry[data-cves='CVE-2099-{number:04}']")


def test_the_page_sums_up_and_lists_the_worst_first(visit):
    page = visit(reports.mixed_audit())
    expect(page.locator("h1")).to_have_text("3 of 7 patches need a person; 1 could not be judged")
    assert page.locator(".statuses strong").all_text_contents() == list("111112")
    assert page.locator(".recipes button").all_text_contents() == [
        "beta2 of 3",
        "alpha1 of 3",
        "gamma0 of 1",
    ]
    assert listed(page) == "7645312"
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
    for key in ("Enter", "j", "j", "k", "Enter", "Enter"):
        press(key)
    expect(entry(page, 4).locator("summary")).to_be_focused()
    expect(entry(page, 4).locator(".body")).to_be_visible()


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
    assert page.locator("img, a:not([href^='https://www.cve.org/'])").count() == 0
    assert page.locator("script").count() == 1
    assert page.title().startswith("Audit of </script>")
    expect(page.locator("td.code.add").first).to_contain_text(r"&amp;]]>[/b]\x1b[2J\u202e\x00\xff")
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


def test_need_a_person_means_one_thing(visit):
    page = visit(reports.mixed_audit())
    page.get_by_role("button", name="Need a person", exact=True).click()
    assert listed(page) == "764"
    counts = page.locator(".recipes button small").all_text_contents()
    assert sum(int(each.split()[0]) for each in counts) == 3
    expect(page.locator("h1")).to_contain_text("3 of 7")


def test_reload_and_back_keep_the_view_and_a_link_outlives_the_audit(visit):
    page = visit(reports.mixed_audit())
    page.get_by_role("button", name="beta:").click()
    page.get_by_role("searchbox").press_sequentially("equivalent &")
    page.get_by_role("searchbox").press("Backspace")
    entry(page, 2).locator("summary").click()
    page.reload()
    assert listed(page) == "2"
    expect(entry(page, 2).locator(".body")).to_be_visible()
    fragment = "#" + page.url.partition("#")[2]
    page.go_back()
    expect(entry(page, 2).locator(".body")).to_be_hidden()
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("")
    assert listed(page) == "742"
    page.go_back()
    expect(page.locator("#shown")).to_have_text("7 of 7")

    more = [reports.row("beta", number, Status.EQUIVALENT) for number in range(10, 60)]
    later = visit(reports.audit(*more, reports.row("beta", 2, Status.EQUIVALENT)), fragment)
    expect(later.locator(".entry[open]")).to_have_attribute("data-cves", "CVE-2099-0002")
    anchor = "#" + entry(later, 55).get_attribute("id")
    expect(entry(visit(fragment=anchor), 55).locator(".body")).to_be_in_viewport()
    assert len(listed(visit(fragment="#status=%zz&open=gone,search&recipe=none"))) == 51


def test_a_row_shows_links_the_authors_words_and_notes_before_its_hunks(visit):
    fix, later, site = "a" * 40, "b" * 40, "https://example.org/demo/commit/"
    row = reports.row(
        "alpha",
        1,
        Status.DIVERGENT,
        excerpts=(reports.excerpt(),),
        header="Subject: Fix it\n\nWe have no dynbuf.",
        reference_commits=(fix,),
        reference_urls=(site + fix,),
        findings=(Finding.of("prerequisite_missing", f"take {'c' * 40} first"),),
        reason=f"take {'c' * 40} first",
        cve_ties={"CVE-2099-0001": "patch"},
        notes=(Note("upstream_follow_up", f"upstream {later[:12]} mends it", later),),
    )
    page = visit(reports.audit(row))
    assert [each.get_attribute("href") for each in page.get_by_role("link").all()] == [
        "https://www.cve.org/CVERecord?id=CVE-2099-0001",
        site + fix,
        site + "c" * 40,
        site + later,
    ]
    expect(page.get_by_text("only the patch says")).to_be_visible()
    expect(page.locator(".claimed")).to_contain_text("its author's words")
    assert page.locator("blockquote").inner_text() == row.header
    tops = [page.locator(each).bounding_box()["y"] for each in (".aside", ".claimed", "figure")]
    assert tops == sorted(tops)


def test_a_row_offers_the_command_that_waives_it(visit):
    path = "-it's $(here).patch"
    never = Finding.of("patch_not_applied", "nothing applies it")
    audit = reports.audit(
        reports.row("a", 1, Status.DIVERGENT, path=path),
        reports.row("a", 2, Status.REJECTED, findings=(never,)),
        reports.row("a", 3, Status.EQUIVALENT),
    )
    page = visit(audit, permissions=["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy", include_hidden=True).click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    words = shlex.split(page.evaluate("navigator.clipboard.readText()"))
    assert words[:4] == ["patchwarden", "waive", "report.json", f"./{path}"]
    assert words[4:] == ["--waivers", "waivers.json", "--reviewer", "", "--reason", ""]


def test_a_search_for_a_cve_leads_with_it(visit):
    page = visit(
        reports.audit(
            reports.row("a", 7, Status.REJECTED, header="Needs the fix for CVE-2099-1231."),
            reports.row("a", 12315, Status.DIVERGENT),
            reports.row("a", 1231, Status.EQUIVALENT),
        )
    )
    page.get_by_role("searchbox").fill("cve-2099-1231")
    assert listed(page) == "175"
    page.keyboard.press("Enter")
    expect(entry(page, 1231).locator("summary")).to_be_focused()
    page.keyboard.press("Escape")
    assert listed(page) == "751"


def test_the_keys_go_on_from_where_one_is_and_show_what_they_open(visit):
    hunks = (reports.excerpt(),)
    rows = (reports.row("a", n, Status.DIVERGENT, excerpts=hunks) for n in range(80))
    page = visit(reports.audit(*rows))
    entry(page, 40).evaluate("row => row.scrollIntoView({block: 'end'})")
    entry(page, 40).locator("summary").focus()
    page.keyboard.press("Enter")
    expect(entry(page, 40).locator("figure")).to_be_in_viewport(ratio=1)
    entry(page, 40).locator("td.code").first.click()
    page.keyboard.press("j")
    expect(entry(page, 41).locator("summary")).to_be_focused()
    entry(page, 60).evaluate("row => row.scrollIntoView()")
    page.keyboard.press("j")
    expect(page.locator("summary:focus")).to_contain_text(re.compile("CVE-2099-006[01]"))


@pytest.mark.parametrize(
    ("upstream", "backport", "marked"),
    [
        (" a(new);\n+check();\n", " a(old);\n+check();\n", ["new", "old"]),
        (" a();\n+check();\n", " a();\n", ["check();"]),
        ("+check();\n", "", ["check();"]),
        (" a();\n+check();\n", "   a();\n+check();\n", ["check();", "check();"]),
    ],
)
def test_an_adapted_hunk_always_marks_something(visit, upstream, backport, marked):
    hunk = reports.excerpt(upstream, backport, kind=HunkKind.ADAPTED)
    page = visit(reports.audit(reports.row("a", 1, Status.NEEDS_REVIEW, excerpts=(hunk,))))
    expect(page.locator("mark")).to_have_text(marked)
    assert page.get_by_text("the same on both sides").count() == (marked == ["check();"] * 2)


def test_old_and_new_numbers_have_columns_and_a_phone_shows_both_sides(visit):
    hunk = reports.excerpt(f"-gone();\n{reports.UPSTREAM}", f"-gone();\n{reports.BACKPORT}")
    audit = reports.audit(reports.row("a", 1, Status.DIVERGENT, excerpts=(hunk,)))
    page = visit(audit, viewport={"width": 390, "height": 800})
    old, new = (page.get_by_text(number, exact=True).bounding_box() for number in ("41", "42"))
    assert old["x"] + old["width"] <= new["x"] + 0.5
    for cell in page.locator("td.code").all():
        box = cell.bounding_box()
        assert box["width"] > 250
        assert box["x"] + box["width"] <= 390
    theirs, ours = (page.locator(f"td.code.{side}") for side in ("theirs", "ours"))
    assert theirs.last.bounding_box()["y"] < ours.first.bounding_box()["y"]


def test_a_print_keeps_its_marks_and_names_its_filter(visit):
    page = visit(
        reports.mixed_audit(), "#status=divergent&recipe=alpha&q=name", color_scheme="dark"
    )
    said = page.get_by_text("Filter: Divergent; recipe alpha; search “name”. Showing 1 of 7.")
    expect(said).to_be_hidden()
    page.emulate_media(media="print")
    expect(said).to_be_visible()
    expect(page.locator("mark").first).to_have_css("print-color-adjust", "exact")
    expect(page.locator("mark").first).to_have_css("text-decoration-line", "underline")
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    assert page.evaluate(CONTRAST) >= 4.5
