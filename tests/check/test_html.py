"""The HTML report in a real browser."""

import json
import os
import re
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from hack import browser
from hack.cluster import ToolUnavailable
from hack.report_picture import sample_report
from tests.check.samples import JOB
from tests.objects import job
from webhook.engine import Finding
from webhook.kube.kinds import POD
from webhook.output import html_report
from webhook.output.report import Comparison, Entry, PolicyTally, Report
from webhook.rules.model import Mode, Related

ENTRY = Entry(Finding("field-type", Mode.DENY, ("spec",), "it is wrong", "mend it"), "v1", "Pod", "", "")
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
    totals = tiles(page)
    assert (totals["Mended"], totals["Baselined"], totals["Excepted"]) == (4, 8, 1)
    findings = visible(page, "#findings .item")
    assert len(findings) == totals["Deny"] + totals["Warn"] + totals["Fix"]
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


def tiles(page):
    return dict(zip(visible(page, ".tile dt"), map(int, visible(page, ".tile .count")), strict=True))


def click(page, selector):
    page.evaluate(f"document.querySelector({selector!r}).click()")


def after_navigating(page, script):
    page.evaluate(f"new Promise((done) => {{ addEventListener('hashchange', () => done()); {script} }})")


def edge(page, selector, side):
    return page.evaluate(f"document.querySelector({selector!r}).getBoundingClientRect().{side}")


def test_a_teams_link_shows_its_own_numbers_first(page, sample):
    page.open(f"{sample}#group=identity", width=360, height=640)
    assert visible(page, "#whose b, h1") == ["identity", "1 new finding that would be denied"]
    assert tiles(page) == {"Deny": 1, "Warn": 0, "Fix": 0, "Mended": 0, "Baselined": 0, "Excepted": 1}
    assert edge(page, ".tiles", "bottom") < 640
    assert (visible(page, ".bars .count"), visible(page, "#mended")) == (["1"], [])
    assert visible(page, "[role=status]") == ["1"]
    after_navigating(page, "location.hash = 'group=payments'")
    assert (tiles(page)["Mended"], tiles(page)["Baselined"], len(visible(page, "#mended .item"))) == (3, 4, 3)
    click(page, "[data-field=rule][value=job-parallelism]")
    assert set(visible(page, "#findings .rule")) == {"job-parallelism"}
    click(page, "#whose button")
    assert (tiles(page)["Mended"], page.evaluate("location.hash")) == (4, "#rule=job-parallelism")


def test_the_skip_link_and_back_keep_the_address_and_the_filter_together(page, sample):
    page.open(sample)
    everything = visible(page, "#findings .item")
    click(page, "button[value=identity]")
    click(page, ".skip")
    assert page.evaluate("[location.hash, document.activeElement.id]") == ["#group=identity", "findings"]
    page.press("/", *"absent")
    after_navigating(page, "history.back()")
    assert visible(page, "#findings h3") == ["team identity"]
    after_navigating(page, "history.back()")
    assert page.evaluate("[location.hash, document.forms.filter.group.value]") == ["", ""]
    assert visible(page, "#findings .item") == everything


def test_filtering_after_scrolling_shows_the_first_result(page, tmp_path):
    page.open(write_many(tmp_path, 200))
    page.evaluate("scrollTo(0, 5000); document.forms.filter.text.focus({preventScroll: true})")
    page.press("p")
    assert edge(page, "#filter", "bottom") < edge(page, ".item", "top") < 400


def test_a_findings_link_survives_the_next_run(page, tmp_path):
    page.open(write_many(tmp_path, 150))
    title, link = page.evaluate("const a = [...document.querySelectorAll('h4 a')].pop(); [a.text, a.href]")
    write_many(tmp_path, 300)
    page.open(link, width=360, height=640)
    assert visible(page, ".item h4") == [title]
    assert title in page.evaluate("document.activeElement.closest('.item').innerText")
    assert 0 <= edge(page, "#linked", "top") < edge(page, ".item:not([hidden])", "top") < 600
    after_navigating(page, "location.hash = 'finding=gone'")
    assert "not in this report" in visible(page, "#linked")[0]
    click(page, "#linked button")
    assert len(visible(page, ".item")) == 100


def test_back_from_a_findings_link_returns_to_its_place_in_the_list(page, tmp_path):
    page.open(write_many(tmp_path, 250))
    click(page, ".more")
    page.evaluate("window.link = document.querySelectorAll('h4 a')[150]; link.scrollIntoView()")
    after_navigating(page, "link.click()")
    after_navigating(page, "history.back()")
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    assert len(visible(page, ".item")) == 200
    assert edge(page, "#filter", "bottom") < page.evaluate("link.getBoundingClientRect().top") < 700


def test_a_run_with_since_speaks_of_its_ref_and_not_of_a_baseline(page, tmp_path):
    comparison = Comparison(2, [], [], Counter())
    page.open(write(tmp_path, [replace(ENTRY, is_worse=True)], comparison=comparison, since="origin/main"))
    assert visible(page, ".tag") == ["worse than at origin/main"]
    assert visible(page, ".tile")[3:] == ["Mended 0 since origin/main", "Older 2 known, not listed"]


def test_a_search_can_leave_out_a_longer_name(page, tmp_path):
    url = write(tmp_path, [replace(ENTRY, namespace="billing", name=name) for name in ("api", "api-v2")])
    page.open(url)
    for text, names in (
        ("billing/api", ["api", "api-v2"]),
        ('"billing/api"', ["api"]),
        ("billing/api -v2", ["api"]),
        ('-"billing/api"', ["api-v2"]),
        ("(.*", []),
    ):
        click(page, "[type=reset]")
        page.evaluate("document.forms.filter.text.focus()")
        page.press(*text)
        assert visible(page, ".item h4") == [f"Pod billing/{name}" for name in names]


def test_the_team_with_the_denials_leads_the_chart_and_the_list(page, tmp_path):
    warning = replace(ENTRY, finding=ENTRY.finding._replace(outcome=Mode.WARN))
    entries = [replace(warning, namespace=f"team-{n % 9}", name=str(n)) for n in range(18)]
    page.open(write(tmp_path, [*entries, replace(ENTRY, namespace="worst")]))
    assert visible(page, "#group-chart .name")[0] == "worst"
    assert visible(page, "#findings h3")[0] == "namespace worst"
    assert page.evaluate("document.querySelector('[value=team-0] rect').getAttribute('width')") == "100.0%"


def test_a_rule_that_admission_never_runs_says_so(page, tmp_path):
    page.open(write(tmp_path, [replace(ENTRY, finding=ENTRY.finding._replace(rule="scale-replicas"))]))
    assert visible(page, "h1, .tag") == ["1 finding, with 1 denial", "only in check"]
    assert visible(page, ".tile")[0] == "Deny 1 fails the run"


def test_a_check_has_its_date_what_it_passed_over_and_a_mistyped_label(page, check):
    check.write("deploy/a.json", json.dumps(job("a", {"labels": {"team": "data"}}, parallelism="3")))
    check.write("deploy/values.yaml", "no: object\n")
    assert check.run("deploy", "-o", "html", "--group-by", "team").stderr == ""
    start = datetime.now(UTC).replace(microsecond=0)
    result = check.run("deploy", "-o", "html", "--group-by", "taem")
    page.open((check.folder / check.write("report.html", result.stdout)).as_uri())
    (warning,) = visible(page, ".notice")
    assert 'did you mean "team"' in warning and warning in result.stderr
    time = datetime.fromisoformat(page.evaluate("document.querySelector('time').dateTime"))
    assert start <= time <= datetime.now(UTC)
    click(page, "#skipped summary")
    assert visible(page, "#skipped details li")[0].startswith("deploy/values.yaml:1: document")


def test_a_long_label_takes_one_line_and_all_related_objects_can_be_seen(page, tmp_path):
    related = tuple(Related("v1", POD, "shop", f"pod-{n}") for n in range(25))
    entry = replace(ENTRY, finding=ENTRY.finding._replace(related=related), group="w" * 250)
    page.open(write(tmp_path, [entry], group_by=f"{'k' * 200}/team"), width=320)
    for selector in ("#group-chart h2", "#group-chart button", "#filter span", "#findings h3"):
        assert edge(page, selector, "height") < 45
    click(page, "#group-chart button")
    assert edge(page, "#whose", "height") < 45
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert "pod-24" not in visible(page, ".item")[0]
    click(page, ".item summary")
    assert "pod-24" in visible(page, ".item")[0]


def test_the_link_of_a_team_with_no_findings_shows_none(page, sample):
    page.open(f"{sample}#group=spotless")
    assert visible(page, "h1") == ["No new findings"]
    assert visible(page, "#findings .empty, #findings .item") == ["Nothing here matches the filter."]
    assert "or the link is misspelt" in visible(page, ".notice")[0]
    after_navigating(page, "location.hash = 'group=identity'")
    assert visible(page, ".notice") == []


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_is_legible_on_a_phone(page, sample, scheme):
    page.open(sample, width=320, scheme=scheme)
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert page.evaluate(CONTRAST) >= 4.5
    assert page.evaluate("light(behind(document.body)) < 0.5") is (scheme == "dark")


def test_a_phone_breaks_no_count_of_a_policy_and_cuts_no_usual_label(page, tmp_path):
    policies = {"pinned": PolicyTally("pinned", passed=12_000, failed=1_345)}
    url = write(tmp_path, [replace(ENTRY, namespace="shop")], policies=policies)
    page.open(f"{url}#group=shop", width=320)
    assert visible(page, "#policies .status, #policies td")[:2] == ["Objects in the whole run", "13,345"]
    assert edge(page, "#policies td", "height") < 45
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert page.evaluate("const e = document.querySelector('#whose span'); e.scrollWidth <= e.clientWidth")


def test_names_and_values_stay_text(page, check):
    hostile = "\"'></script a=1></style a=1><img src=x onerror=alert(1)>\u202e" + "w" * 150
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
    return write(
        folder, [replace(ENTRY, namespace=f"team-{n % 40}", name=f"pod-{n:05}") for n in range(count)]
    )


def write(folder, entries, **fields):
    report = Report(len(entries), entries, **fields)
    (folder / "report.html").write_text("".join(html_report.render(report, "deny")))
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
