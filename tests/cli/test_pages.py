"""The pages of `why` and `diff`, in a browser."""
import pytest
from selenium.webdriver.common.keys import Keys

from harness import perf_stat
from harness.browser import nanoseconds
from harness.paths import SOURCE

HELD, THROTTLED = range(2)
SCHEDSTAT = SOURCE / "tests/data/schedstat"


def neighbours(i):
    """From the 40th second, batch takes the CPU, and spends most of it in a function that is new."""
    calm = [("run", "/web", 0.4), ("wait", "/web", 0.004, HELD, "/cron"), ("run", "/cron", 0.1),
            ("stack", "/web", 8, "parse", "serve"), ("slots", "/web", 0.3 if i >= 40 else 0.2)]
    return calm + [("run", "/batch", 0.5), ("thread", "/web", 0.3, "gzip", "/batch"),
                   ("wait", "/web", 0.1, HELD, "/cron"), ("wait", "/cron", 0.05, HELD, "/batch"),
                   ("stack", "/batch", 30, "deflate", "gzip"), ("stack", "/batch", 10, "crc32", "gzip")] * (i >= 40)


@pytest.fixture
def show(ctl, browser, tmp_path):
    """Opens the page of a query, and returns its JSON. The browser must have nothing to complain of."""
    def show(*args, size=(), **options):
        browser.show_page(ctl(*args, "--html", **options), tmp_path, *size)
        return ctl.json(*args)

    yield show
    assert browser.complaints() == []


@pytest.fixture
def why(stage):
    return "why", "-i", stage(70, neighbours), "--epochs", "41..70", "--cgroup", "/web"


def shown(value):
    return pytest.approx(value, rel=0.005)


def test_it_leads_with_the_sentences_and_has_the_figures_of_json(show, why, ctl, browser):
    answer = show(*why, env={"TZ": "Asia/Kolkata"})
    assert browser.one("h1").text == browser.title and f"\n{browser.title}\n" in ctl(*why)
    assert "05:30:40 to 05:31:10 IST" in browser.one("p").text and "UTC+05:30" in browser.one("p").text
    assert browser.one(".remedy").text == f"Try: {answer['advice']}"
    assert [(row["WHO WAITED"], nanoseconds(row["TOTAL"]), nanoseconds(row["BEFORE"]))
            for row in browser.table("WHO WAITED")] == [
        (victim["path"], shown(victim["run_delay_ns"]), shown(victim["before_ns_per_s"]))
                for victim in answer["victims"]]
    assert [(row["CAUSE"], row["WHO"], nanoseconds(row["TIME"])) for row in browser.table("CAUSE")] == [
        (cause["kind"], cause["path"], shown(cause["ns"])) for cause in answer["causes"]]
    assert [(row["THREAD THAT RAN"], nanoseconds(row["ABOUT"])) for row in browser.table("THREAD THAT RAN")] == [
        (task["thread"], shown(task["ns"])) for task in answer["causes"][0]["tasks"]]


def test_the_chart_has_the_lead_up_and_tells_its_figures_to_a_pointer_and_to_keys(show, why, browser):
    show(*why)
    columns = browser.all(".plot .column .target")
    assert browser.point_at(columns[0]).splitlines() == [
        "00:00:10, for 1s", "0 other run delay", "4.00 ms/s behind /cron", "0 behind /batch (gzip)"]
    during = ["0 other run delay", "104 ms/s behind /cron", "300 ms/s behind /batch (gzip)"]
    assert browser.point_at(columns[45]).splitlines() == ["00:00:55, for 1s", *during]
    browser.execute_script("arguments[0].focus()", browser.one(".plot"))
    browser.switch_to.active_element.send_keys(Keys.END, Keys.ARROW_LEFT)
    assert browser.one("#tooltip").text.splitlines() == ["00:01:08, for 1s", *during]
    batch, cron = (browser.all(f".plot .layer{layer}")[-1].size["height"] for layer in (0, 1))
    assert batch / cron == pytest.approx(300 / 104, rel=0.05)


def test_the_culprits_flame_graph_zooms_and_searches(show, why, browser):
    answer = show(*why)
    browser.one(".flame-graph input").send_keys("deflate")
    assert f"{answer['call_path']['percent']:.1f}%" in browser.one("output").text == "Found in 75.0% of the time."
    whole, found = browser.one(".frame rect"), browser.one(".found rect")
    assert "deflate (900 samples, 75.00%)" == browser.point_at(found)
    assert found.size["width"] == pytest.approx(0.75 * whole.size["width"], abs=2)
    found.click()
    assert found.size["width"] == whole.size["width"]


def test_a_diff_tells_what_stands_out_why_and_what_ran(show, stage, browser):
    answer = show("diff", "-i", stage(70, neighbours), "--last", "30s")
    assert [(nanoseconds(row["BEFORE"]), nanoseconds(row["AFTER"])) for row in browser.table("WHERE")] == [
        (shown(row["baseline"]), shown(row["current"])) for row in answer["standouts"]]
    assert browser.one("h1").text == "The run delay of the host rose from 4.00 ms/s to 454 ms/s."
    assert browser.one("p.strong").text.startswith("/web waited 12.1 s for a CPU: 74% of that behind /batch")
    assert "deflate" in [row["GAINED MOST, WITH ITS CALLEES"] for row in browser.table("ITS TIME")]
    assert {frame.text for frame in browser.all(".frame.same text")} == {"serve", "parse"}
    assert {frame.text for frame in browser.all(".frame.more4 text")} == {"all", "gzip", "deflate", "crc32"}
    bars = [segment.get_attribute("aria-label") for segment in browser.all(".strip > svg")]
    assert [bar for bar in bars if "backend" in bar][:2] == ["20.0% backend bound", "30.0% backend bound"]


def test_scheduler_tables_are_folded_hide_what_is_still_and_sort(show, browser):
    show("diff", SCHEDSTAT / "v15.data", SCHEDSTAT / "v17.data")
    assert "of the time that tasks ran" in browser.one("h1").text and browser.table("WHAT")
    assert browser.table("SHARE1") == []
    browser.one("summary").click()
    moved = browser.table("SHARE1")
    browser.one("#show-still").click()
    rows = browser.table("SHARE1")
    assert "array_exp" in {row["DESC"] for row in rows} - {row["DESC"] for row in moved} and moved
    heading = next(button for button in browser.all("details th button") if button.text == "COUNT2")
    for descending in True, False:
        heading.send_keys(Keys.ENTER)
        assert browser.table("SHARE1") != rows
        counts = [float(row["COUNT2"].replace("<1", "0.5")) for row in browser.table("SHARE1")]
        assert counts == sorted(counts, reverse=descending)


def test_scheduler_figures_are_those_of_the_text(show, ctl, browser):
    files = SCHEDSTAT / "v15.data", SCHEDSTAT / "v17.data"
    show("diff", *files)
    browser.one("summary").click()
    text = "".join(ctl("diff", *files).split())
    rows = browser.table("SHARE1") + browser.table("AVG_JIFFIES1")
    assert len(rows) > 10 and all("{DESC}:{COUNT1},{COUNT2}|{PCT_CHANGE}|".format_map(row) in text for row in rows)


def test_a_quiet_page_has_no_empty_part_and_says_what_was_not_measured(show, stage, browser):
    show("why", "-i", stage(30, lambda i: [("run", "/web", 0.4), ("wait", "/web", 0.0001, HELD, "/web")]))
    assert browser.one("h1").text == "Nothing was waiting for a CPU to speak of."
    assert [heading.text for heading in browser.all("h2")] == ["The waiting of all tasks"]
    assert "Topdown was not measured: no hardware counters" in browser.one("main").text


def test_counters_of_perf_stat_keep_their_layout(show, ctl, browser, tmp_path):
    files = [tmp_path / name for name in ("old.csv", "new.csv")]
    for file, retiring in zip(files, (40, 30)):
        file.write_text(perf_stat.lines(perf_stat.golden_cove(retiring, 20, 30)))
    show("diff", *files)
    assert browser.one("pre").get_attribute("textContent").strip() in ctl("diff", *files)


@pytest.mark.parametrize("command", [("why",), ("diff", "--last", "30s")])
def test_it_fits_a_phone_and_reads_without_script(show, stage, browser, command):
    browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": True})
    try:
        show(*command, "-i", stage(70, neighbours), size=(390, 800))
    finally:
        browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": False})
    assert not browser.all("button") and browser.all(".column title") and browser.one(".frame").is_displayed()
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 390


def test_its_policy_forbids_other_scripts_and_any_request(ctl, why, browser, tmp_path):
    (tmp_path / "beside.js").write_text("document.title = 'ran'")
    intruders = "<script>document.title = 'ran'</script><script src=beside.js></script>"
    browser.show_page(ctl(*why, "--html").replace("<main>", f"<main>{intruders}"), tmp_path)
    assert browser.title != "ran" and sum("Content Security Policy" in line for line in browser.complaints()) == 2


def test_it_goes_with_no_other_format(ctl):
    assert "--json and --html do not go together" in ctl.error("why", "--json", "--html", status=2)


def test_a_cause_that_outlives_a_deploy_is_on_both_sides(show, stage, browser):
    def pods(i):
        path = f"/pods/{i >= 20}"
        return [("name", path, "shop/api", "pod:shop/api"), ("run", path, 0.2), ("wait", path, 0.4, THROTTLED, path)]

    show("diff", "-i", stage(40, pods))
    assert {browser.point_at(column).splitlines()[-1] for column in browser.all(".plot .column .target")[::13]} == {
        "400 ms/s throttled by the CPU limit of shop/api"}
