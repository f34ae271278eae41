import json
import random
import subprocess

import pytest
from playwright.sync_api import expect

from patternstream import mine_itemsets
from tests.support.deployment import COMMAND

pytestmark = pytest.mark.slow

HOSTILE = ["</script><script>alert(1)</script>", "<b>bold</b> &amp;", "%{x} $a$", "<a href='//x'>", "007"]
LONG = "SET OF 3 RETROSPOT CAKE TINS WITH A VERY LONG NAME THAT GOES ON " * 3 + "END"
# Each figure's text that sticks out of its figure, as it does when a label does not fit.
OVERFLOWING = """[...document.querySelectorAll('.plot text')].filter((text) => {
    const own = text.getBoundingClientRect(), plot = text.closest('.plot').getBoundingClientRect();
    return own.width && (own.left < plot.left - 1 || own.right > plot.right + 1);
}).map((text) => text.textContent)"""


def open_page(page, folder, command, records, *flags, width=1280):
    (folder / "records.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    arguments = [*COMMAND, command, folder / "records.jsonl", *flags, "--html", folder / "page.html"]
    done = subprocess.run(arguments, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    page.set_viewport_size({"width": width, "height": 900})
    page.goto((folder / "page.html").as_uri())
    page.wait_for_selector("h1")


def drawn_texts(page):
    return "\n".join(page.locator(".plot text").all_text_contents())


def hostile_baskets():
    rng = random.Random(1)
    for number in range(6000):
        habits = {
            (HOSTILE[0], HOSTILE[1]): 0.1,
            (HOSTILE[2], HOSTILE[3], LONG): 0.1 + 0.2 * (number >= 4000),
            ("007", "2024-01-01"): 0.15,
        }
        items = [item for habit, share in habits.items() if rng.random() < share for item in habit]
        yield {
            "items": [*items, f"other {rng.randrange(30)}"],
            "ts": 1_700_000_000 + 60 * number,
            "shop": HOSTILE[1],
        }


def test_itemsets_with_hostile_and_long_names_on_a_phone(page, tmp_path):
    flags = "--window=2000", "--slide=1000", "--baseline=1", "--group-by=shop", "--watch=007"
    open_page(page, tmp_path, "itemsets", hostile_baskets(), *flags, width=390)
    expect(page.locator("h1")).to_have_text(f"itemsets, {HOSTILE[1]}")
    expect(page.locator(".plot .main-svg:first-child")).to_have_count(9)
    assert all(name in drawn_texts(page) for name in HOSTILE[1:]) and "</script><" in drawn_texts(page)
    assert page.locator("main b, main a, main script, .plot tspan[style*='bold']").count() == 0
    assert page.evaluate(OVERFLOWING) == [] and page.evaluate("document.documentElement.scrollWidth") == 390
    assert f'"{HOSTILE[0]}", {HOSTILE[1]}' in page.locator("td").all_text_contents()
    page.locator(".plot").first.scroll_into_view_if_needed()
    page.locator(".plot").first.locator(".point").first.hover(force=True)
    expect(page.locator(".hovertext")).to_contain_text("%{x} $a$")


def test_journeys_with_hostile_names_and_a_search(page, tmp_path):
    rng, steps = random.Random(2), [HOSTILE[2], HOSTILE[1], LONG, HOSTILE[0]]
    events = [
        {"id": user, "items": [step], "ts": 1_700_000_000 + 100 * user + 41 * number}
        for user in range(900)
        for number, step in enumerate(steps[: rng.randrange(1, 5)])
    ]
    open_page(page, tmp_path, "sample", events, "--max-norm=3", "--watch", json.dumps(steps[:3]), width=390)
    assert "after 41 s" in drawn_texts(page) and page.evaluate(OVERFLOWING) == []
    assert HOSTILE[2] in page.locator(".sankey text").all_text_contents()
    page.locator(".sankey-link").first.hover(force=True)
    expect(page.locator(".hovertext")).to_contain_text("%{x} $a$")
    page.fill("#item", "ALERT")
    assert (names := page.locator("td:first-child").all_text_contents()) and all(
        "alert" in each for each in names
    )
    page.fill("#item", "")


def test_a_thousand_groups(page, tmp_path):
    records = [{"items": ["tea", f"own {n % 1000}"], "shop": f"shop {n % 1000}"} for n in range(5000)]
    open_page(page, tmp_path, "itemsets", records, "--group-by=shop")
    assert page.locator("#group option").count() == 1000 and (tmp_path / "page.html").stat().st_size < 20e6
    page.select_option("#group", "shop 777")
    expect(page.locator("h3").first).to_have_text("own 777 is in 100.00% of baskets")


def test_an_empty_report(page, tmp_path):
    open_page(page, tmp_path, "itemsets", [{"items": ["tea"], "n": 1}], "--where", "n > 1")
    expect(page.locator(".note")).to_have_text("The window is empty.")


def test_a_report_shows_itself_in_a_notebook(page, tmp_path):
    report = mine_itemsets([["tea", HOSTILE[0]]] * 30 + [["coffee"]] * 170)
    (tmp_path / "notebook.html").write_text(f"<meta charset=utf-8>{report._repr_html_()}")
    page.goto((tmp_path / "notebook.html").as_uri())
    expect(page.frame_locator("iframe").locator(".plot .main-svg:first-child")).to_have_count(3)


def test_a_file_that_is_no_page_is_not_written_over(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text("tea,milk\n")
    done = subprocess.run(
        [*COMMAND, "itemsets", "--html", "a.csv", "b.csv"], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 2 and (tmp_path / "a.csv").read_text() == "tea,milk\n"


def test_a_grouped_page_has_local_months_and_says_when_a_linked_group_is_absent(page, tmp_path):
    records = [
        {"items": ["tea", "cake"], "country": country, "ts": f"2024-{month:02}-15T12:00:00Z"}
        for month in (2, 3, 4)
        for country in ("UK", "France", None)
    ]
    flags = ["--group-by=country", "--window=1mo", "--slide=1mo", "--timezone=Europe/Paris"]
    open_page(page, tmp_path, "itemsets", records, *flags)
    expect(page.locator("h1")).to_have_text("itemsets, France")
    expect(page.locator("main")).to_contain_text("2024-03-01 00:00 to 2024-04-01 00:00 Europe/Paris")
    expect(page.locator("#status")).to_be_hidden()
    page.goto((tmp_path / "page.html").as_uri() + "?group=uk")
    expect(page.locator("#status")).to_contain_text('no report of the group "uk"')
    page.select_option("#group", "UK")
    expect(page.locator("#status")).to_be_hidden()
