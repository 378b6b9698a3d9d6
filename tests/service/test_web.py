"""The reviewers' page, in headless Chromium where there is one."""

import getpass
import http.cookiejar
import re
import shutil
import urllib.error
import urllib.parse
import urllib.request

import pytest
from deployment import Api, bundle
from playwright.sync_api import expect, sync_playwright

from scripts import HONEST, SUSPECT, finding, request, verdict

# Only a failing test waits this long. The default of 5 seconds is too short on a busy host.
PATIENCE_MS = 120_000
HOSTILE = "<img src=x onerror=alert(1)></td></textarea><script>alert(2)</script>"
PROBES = (
    "# run: probes { perturbation: 'stock' passed: true }\n"
    "# run: probes { perturbation: 'scale' reference_moved: 1 submission_moved: 1 passed: true }\n"
    f"# run: probes {{ perturbation: '{HOSTILE}' reference_moved: 1 submission_moved: 0 }}\n"
    "# run: probes { perturbation: 'overflow' reference_moved: 1e-3 submission_moved: nan }\n"
)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed; Ubuntu has it only as a snap")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(
            executable_path=chromium, args=[only_loopback, "--no-proxy-server"]
        )


@pytest.fixture
def page(browser):
    with browser.new_page(viewport={"width": 1280, "height": 900}) as page:
        page.set_default_timeout(PATIENCE_MS)
        yield page


class Site:
    def __init__(self, here):
        self.tokens = {
            role: here.token(f"a-{role}", role) for role in ("pipeline", "reviewer", "submitter")
        }
        server = here.serve("--tokens", here.tokens)
        self.url = server.web
        self.api = Api(server.address, self.tokens["pipeline"])

    def sign_in(self, page, role, path=""):
        page.goto(self.url + path)
        page.get_by_label("Your token").fill(self.tokens[role])
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_role("button", name="Sign out")).to_be_visible()


@pytest.fixture
def site(here):
    return Site(here)


def fetch(url, form=None, **headers):
    body = urllib.parse.urlencode(form).encode() if form else None
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    try:
        response = urllib.request.urlopen(urllib.request.Request(url, body, headers))
    except urllib.error.HTTPError as error:
        response = error
    return response.status, response.read().decode()


def test_a_reviewer_works_through_the_queue(site, page, tmp_path):
    source = (
        f"x = '{HOSTILE}'  # \u202e\r\n"
        + finding("read", "obfuscation", "SUSPECTED", HOSTILE)
        + PROBES
    )
    name = "<b>k.py"
    fields = request(submission=bundle(source, name), author=HOSTILE, claims=[{"time_ms": 1.9}])
    review = site.api.RunReview(**fields)
    site.api.RunReview(**request())
    fetched, complaints = [], []
    page.on("request", lambda sent: fetched.append(sent.url))
    site.sign_in(page, "reviewer")
    page.on("console", lambda message: complaints.append(message.text))

    expect(page.locator(".reviews td a")).to_have_text([name])
    page.get_by_role("link", name=name).click()
    expect(page.locator("#f0-1 code")).to_have_text(f"x = '{HOSTILE}'  # \\u{{202e}}")
    expect(page.locator("#f0-1 .string")).to_have_css("color", "rgb(23, 117, 58)")
    expect(page.locator("#f0-1 .annotation")).to_contain_text(HOSTILE)
    expect(page.locator(".times tr")).to_have_text(
        [re.compile(w) for w in ("claimed.*", "verified", "reference")]
    )
    followed, ignored = (
        page.locator(f"circle.{c}").nth(n).bounding_box()
        for c, n in (("matched", 1), ("differed", 0))
    )
    assert followed["x"] == ignored["x"] and followed["y"] < ignored["y"] - 100
    page.screenshot(path=tmp_path / "review.png")

    page.get_by_role("button", name="Accept").click()
    assert "resolutions" not in site.api.GetReview(id=review["id"])
    for decision in ("Reject", "Accept"):
        page.get_by_label("Reason").fill(HOSTILE + "é" * 1200)
        page.get_by_role("button", name=decision).click()
        expect(page.locator("#outcome")).to_have_text(f"{decision.upper()}ED")
    expect(page.locator(".history p").first).to_contain_text(HOSTILE)
    assert page.locator("img, script, b").count() == 0
    resolved = site.api.GetReview(id=review["id"])
    assert verdict(resolved, "outcome") == "ACCEPTED"
    assert [r["reviewer"] for r in resolved["resolutions"]] == ["a-reviewer"] * 2
    page.get_by_role("link", name="Queue").click()
    expect(page.get_by_text("No flagged submission is waiting.")).to_be_visible()
    assert all(url.startswith(site.url) for url in fetched) and complaints == []


def test_filters_and_paging(site, page):
    batch = site.api.BatchSubmitReviews(requests=[request(author='"a&b')] * 51 + [request(SUSPECT)])
    site.api.finished(batch["reviews"][-1])
    site.sign_in(page, "reviewer")
    page.get_by_role("link", name="All reviews").click()
    page.get_by_label("Author").fill('"a&b')
    page.get_by_role("button", name="Filter").click()
    expect(page.locator(".reviews td a")).to_have_count(50)
    page.get_by_role("button", name="Older").click()
    expect(page.locator(".reviews td a")).to_have_count(1)
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Your token")).to_be_visible()


def test_a_submitter_has_the_same_limits_as_over_grpc(site, page):
    own, other = (
        site.api.RunReview(**request(SUSPECT, author=a)) for a in ("a-submitter", "rival")
    )
    site.sign_in(page, "submitter", f"reviews/{own['id']}")
    expect(page.locator(".findings")).to_contain_text("obfuscation")
    assert own["seed"] not in page.content() and "secret" not in page.inner_text(".findings")
    expect(page.get_by_role("button", name="Accept")).to_have_count(0)
    form = {"decision": "accept", "reason": "mine", "form_key": page.input_value("[name=form_key]")}
    assert page.request.post(f"{site.url}reviews/{own['id']}/resolve", form=form).status == 403
    for path, status in [
        (f"reviews/{other['id']}", 404),
        (f"reviews/{other['id']}/files/0", 404),
        ("metrics", 403),
    ]:
        assert page.goto(site.url + path).status == status


def test_a_form_on_another_site_decides_nothing(here, site, page):
    review = site.api.RunReview(**request(SUSPECT))
    site.sign_in(page, "reviewer")
    key = page.input_value("[name=form_key]")
    # Another port of the same host, so the browser does send the cookie.
    page.goto(here.serve().web + "healthz")
    elsewhere = page.url + "-form"
    action = f"{site.url}reviews/{review['id']}/resolve"
    form = f'<form method=post action="{action}"><input name=reason value=x>'
    form += f"<input name=form_key value={key}>"
    page.route(
        elsewhere,
        lambda route: route.fulfill(
            content_type="text/html", body=form + "<button name=decision value=accept>"
        ),
    )
    page.goto(elsewhere)
    page.get_by_role("button").click()
    expect(page.get_by_role("alert")).to_contain_text("another site")
    assert "resolutions" not in site.api.GetReview(id=review["id"])


def test_without_tokens_only_its_own_pages_may_post(here):
    server = here.serve()
    review = server.api.RunReview(**request(SUSPECT))
    url = f"{server.web}reviews/{review['id']}"
    key = re.search('name="form_key" value="(.*?)"', fetch(url)[1])[1]
    form = {"decision": "accept", "reason": "fine", "name": "ada", "form_key": key}
    assert fetch(url, Host="rebound.example")[0] == 403
    assert fetch(url + "/resolve", form | {"form_key": ""})[0] == 403
    assert fetch(url + "/resolve", form, Origin="http://other.example")[0] == 403
    assert fetch(url + "/resolve", form, Sec_Fetch_Site="same-site")[0] == 403
    assert fetch(url + "/resolve", form | {"judgement": 7})[0] == 409
    assert "resolutions" not in server.api.GetReview(id=review["id"])
    assert fetch(url + "/resolve", form, Origin=server.web.rstrip("/"))[0] == 200
    assert server.api.GetReview(id=review["id"])["resolutions"][0]["reviewer"] == getpass.getuser()


def test_a_cookie_ends_with_its_session_on_every_server(here, site):
    other = here.serve("--tokens", here.tokens).web

    def sign_in():
        jar = http.cookiejar.CookieJar()
        form = urllib.parse.urlencode({"token": site.tokens["reviewer"]}).encode()
        urllib.request.build_opener(urllib.request.HTTPCookieProcessor(jar)).open(
            site.url + "sign-in", form
        )
        return "; ".join(f"{cookie.name}={cookie.value}" for cookie in jar)

    ended, kept = sign_in(), sign_in()
    key = re.search('name="form_key" value="(.*?)"', fetch(other, Cookie=ended)[1])[1]
    fetch(site.url + "sign-out", {"form_key": key}, Cookie=ended)
    for url in (site.url, other):
        assert (fetch(url, Cookie=ended)[0], fetch(url, Cookie=kept)[0]) == (401, 200)
    here.tokens.write_text("")
    assert fetch(site.url, Cookie=kept)[0] == 401


def test_a_mistyped_address_says_so(here):
    url = here.serve().web
    for path, status, words in [
        ("reviews/zz", 404, "no such page"),
        ("reviews?verdict=flagged", 400, "did you mean"),
        ("reviews?rule=caching", 400, "result-caching"),
        ("reviews?standing=closed", 400, "open, resolved"),
    ]:
        answer = fetch(url + path)
        assert answer[0] == status and words in answer[1], path


def test_strangers_see_nothing(site):
    review = site.api.RunReview(**request())
    for path in (
        "",
        "reviews",
        f"reviews/{review['id']}",
        f"reviews/{review['id']}/files/0",
        "metrics",
    ):
        status, text = fetch(site.url + path)
        assert status == 401 and "ModelNew" not in text
    assert fetch(site.url + "sign-in", {"token": "guess"})[0] == 401
    assert fetch(site.url + "healthz") == (200, "serving\n")


def test_a_long_file_shows_its_start_and_its_findings(here):
    server = here.serve()
    source = (
        HONEST
        + finding("read", "obfuscation", "SUSPECTED").replace("line: 1", "line: 900000")
        + "x\n" * 10**6
    )
    url = f"{server.web}reviews/{server.api.RunReview(**request(source))['id']}"
    text = fetch(url)[1]
    assert 'id="f0-900000"' in text and 'id="f0-6000"' not in text and "too long" in text
    assert fetch(url + "/files/0") == (200, source)
