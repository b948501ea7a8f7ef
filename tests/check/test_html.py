"""The HTML report in a real browser."""

import json
import os
import re
from dataclasses import replace

import pytest

from hack import browser
from hack.cluster import ToolUnavailable
from hack.report_picture import sample_report
from tests.check.samples import JOB
from tests.objects import job
from webhook.engine import Finding
from webhook.output import html_report
from webhook.output.report import Entry, Report
from webhook.rules.model import Mode

# The lowest contrast of any visible text, as WCAG defines it.
CONTRAST = """
const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((c) => c / 255)
  .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4))
  .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
function behind(element) {
  const colour = getComputedStyle(element).backgroundColor;
  return colour === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : colour;
}
Math.min(...[...document.querySelectorAll("body *")]
  .filter((e) => e.checkVisibility() && [...e.childNodes].some((n) => n.nodeType === 3 && n.data.trim()))
  .map((e) => light(getComputedStyle(e).color) / light(behind(e))).map((r) => Math.max(r, 1 / r)))
"""


@pytest.fixture(scope="module")
def tab():
    try:
        program = browser.chromium()
    except ToolUnavailable as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
    with browser.start(program) as page:
        yield page


@pytest.fixture
def page(tab):
    """No test may end with a script's error, a refusal by the page's policy, or a second request."""
    yield tab
    assert tab.told("Runtime.exceptionThrown") + tab.told("Log.entryAdded") == []
    urls = [each["request"]["url"] for each in tab.told("Network.requestWillBeSent")]
    assert len([url for url in urls if not url.startswith("data:")]) == 1


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return sample_report(tmp_path_factory.mktemp("sample")).as_uri()


def visible(page, selector):
    return page.evaluate(
        f"[...document.querySelectorAll({selector!r})].filter((e) => e.checkVisibility())"
        ".map((e) => e.innerText.replace(/\\s+/g, ' ').trim())"
    )


def focused(page):
    return page.evaluate("document.activeElement.name || document.activeElement.innerText")


def test_it_shows_totals_charts_and_each_findings_story(page, sample):
    page.open(sample)
    tiles = dict(zip(visible(page, ".tile dt"), map(int, visible(page, ".tile .count")), strict=True))
    assert (tiles["Mended"], tiles["Baselined"], tiles["Excepted"]) == (4, 8, 1)
    findings = visible(page, "#findings .item")
    assert len(findings) == tiles["Deny"] + tiles["Warn"] + tiles["Fix"]
    for field in ("rule", "group"):
        counts = list(map(int, visible(page, f"[data-field={field}] .count")))
        widths = page.evaluate(
            f"[...document.querySelectorAll('[data-field={field}] svg')].map((e) => e.getBBox().width)"
        )
        assert sum(counts) == len(findings)
        assert [width / widths[0] for width in widths] == pytest.approx([n / counts[0] for n in counts], 0.01)
    (ledger,) = (each for each in findings if "PodDisruptionBudget billing/ledger" in each)
    for words in (
        "80% of 3 rounds up",
        "Remedy replace",
        "Related Deployment billing/ledger",
        "ledger.yaml:23",
    ):
        assert words in ledger
    assert len(visible(page, "#mended .item")) == 4
    assert "moved by hand" in visible(page, "#excepted .item")[0]
    assert "owner-missing: needs a cluster" in visible(page, "#skipped li")


def test_the_keyboard_reaches_everything(page, sample):
    page.open(sample)
    everything = visible(page, "#findings .item")
    page.press("Tab")
    assert focused(page) == "Skip to the findings"
    page.press("Tab", "Enter")
    assert set(visible(page, "#findings .rule")) == {"pdb-blocks-drain"}
    page.press("Enter")
    assert visible(page, "#findings .item") == everything

    page.press("/", *"LEDGER 80%")
    assert visible(page, "#findings h4") == ["PodDisruptionBudget billing/ledger"]
    assert visible(page, "[role=status]") == [f"1 of {len(everything)} match"]
    page.press("Tab", "ArrowDown", "ArrowDown")
    assert visible(page, "#findings .empty, #findings .item") == ["Nothing here matches the filter."]
    page.press("Tab", "Tab", "Tab")
    assert focused(page) == "Clear"
    page.press("Enter")
    assert visible(page, "#findings .item") == everything


def test_a_link_keeps_the_filter(page, sample):
    page.open(sample)
    page.evaluate("document.querySelector('button[value=identity]').click()")
    page.open(page.evaluate("location.href"))
    assert visible(page, "#findings h3") == ["team identity"]


def test_the_link_of_a_team_with_no_findings_shows_none(page, sample):
    page.open(f"{sample}#group=spotless")
    assert visible(page, "#findings .empty, #findings .item") == ["Nothing here matches the filter."]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_is_legible_on_a_phone(page, sample, scheme):
    page.open(sample, width=320, scheme=scheme)
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert page.evaluate(CONTRAST) >= 4.5
    assert page.evaluate("light(behind(document.body)) < 0.5") is (scheme == "dark")


def test_names_and_values_stay_text(page, check):
    hostile = "\"'></script></style><img src=x onerror=alert(1)>\u202e" + "w" * 150
    metadata = {"namespace": hostile, "labels": {"team": hostile}}
    check.write("<b>.json", json.dumps(job(hostile, metadata, parallelism=hostile)))
    report = check.write("report.html", check.run("<b>.json", "-o", "html", "--group-by", "team").stdout)
    page.open((check.folder / report).as_uri(), width=320)
    assert page.evaluate("document.querySelectorAll('img, body script, b b, [onerror]').length") == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    page.evaluate("document.querySelector('[data-field=group]').click()")
    (title,) = visible(page, ".item h4")
    assert title.count(hostile.replace("\u202e", "\\u202e")) == 2


def test_the_policy_refuses_a_script_that_is_not_ours(tab, check):
    written = check.run(check.write("a.yaml", JOB), "-o", "html").stdout
    check.write("report.html", written.replace("<main>", "<main><script>window.ran = true</script>"))
    tab.open((check.folder / "report.html").as_uri())
    assert visible(tab, "h1") == ["No findings"]
    assert tab.evaluate("window.ran") is None


def write_many(folder, count):
    entry = Entry(Finding("field-type", Mode.DENY, ("spec",), "it is wrong", "mend it"), "v1", "Pod", "", "")
    entries = [replace(entry, namespace=f"team-{n % 40}", name=f"pod-{n:05}") for n in range(count)]
    (folder / "report.html").write_text("".join(html_report.render(Report(count, entries), "deny")))
    return (folder / "report.html").as_uri()


def test_ten_thousand_findings_come_a_page_at_a_time(page, tmp_path):
    page.open(write_many(tmp_path, 10_000))
    assert len(visible(page, ".item")) == 100
    page.evaluate("document.querySelector('.more').focus()")
    page.press("Enter")
    shown = visible(page, ".item h4")
    assert len(shown) == 200
    assert shown[100] in focused(page)
    page.press("/", *"09999")
    assert visible(page, ".item h4") == ["Pod team-39/pod-09999"]


def test_print_has_every_match_in_dark_ink(page, tmp_path):
    page.open(write_many(tmp_path, 240), scheme="dark")
    assert len(re.findall(rb"/Type /Page\b", page.pdf())) > 10
    page.call(
        "Emulation.setEmulatedMedia",
        media="print",
        features=[{"name": "prefers-color-scheme", "value": "dark"}],
    )
    assert (len(visible(page, ".item")), visible(page, "#filter, .more")) == (240, [])
    assert page.evaluate(CONTRAST) >= 4.5
    assert page.evaluate("light(behind(document.body))") > 1


def test_it_reads_without_its_script(page, tmp_path):
    page.call("Emulation.setScriptExecutionDisabled", value=True)
    try:
        page.open(write_many(tmp_path, 120))
        assert (len(visible(page, ".item")), visible(page, "#filter")) == (120, [])
    finally:
        page.call("Emulation.setScriptExecutionDisabled", value=False)
