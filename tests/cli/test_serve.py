"""The search page and its server. Every request goes to the server that a test starts."""

import csv
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from playwright.sync_api import expect

import gpualign as ga
from gpualign.server import app
from gpualign.server.resident import Resident
from gpualign.server.serving import listening, running
from tests.cli.conftest import HOSTILE, MATCH, QUERY
from tests.melodies import EXAMPLES

TYPED = "G4 Bb:2 C D:3/2 E:1/2 D C:2 A F:3/2 G:1/2 A"
PATIENCE = 120
"""Seconds, since a first search may have to compile."""
expect.set_options(timeout=1000 * PATIENCE)


@pytest.fixture(scope="module")
def resident(tmp_path_factory):
    folder = shutil.copytree(EXAMPLES / "corpus", tmp_path_factory.mktemp("served") / "tunes")
    shutil.copy(MATCH, folder / HOSTILE)
    return Resident(ga.Corpus(folder), "<b>tunes", {})


@pytest.fixture
def address(resident):
    with listening(0) as listener, running(resident, listener) as address:
        yield address


@pytest.fixture
def client(address):
    with httpx.Client(base_url=address, timeout=PATIENCE, trust_env=False) as client:
        yield client


def searched(client, notes):
    query = client.post("queries", content=notes).raise_for_status().json()
    return client.post(f"{query['address']}/search").raise_for_status().json()


def matches_in(text):
    return [row["match"] for row in csv.DictReader(text.splitlines())]


def test_typed_notes_are_engraved_and_searched_as_they_come(address, open_page, resident):
    page, hits = open_page(address), ga.search(resident.corpus, TYPED)
    page.get_by_label("Notes", exact=True).press_sequentially(TYPED)
    expect(page.locator("#query .note:visible")).to_have_count(11)
    expect(page.locator("#results[aria-busy=false] .match")).to_have_text(
        [hit.match for hit in hits]
    )
    assert HOSTILE in [hit.match for hit in hits]
    assert (page.locator("img").count(), page.title()) == (0, "Search <b>tunes")
    assert page.locator(".E-value").count() == len(hits)

    last = page.locator(".entry").last
    last.scroll_into_view_if_needed()
    last.get_by_label("Play Together").click()
    expect(last.locator(".playhead")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_text("Download the table").click()
    assert matches_in(download.value.path().read_text("utf-8")) == [hit.match for hit in hits]
    page.get_by_text("More matches").click()
    expect(page.locator(".entry")).to_have_count(20)


def test_the_keyboard_finds_every_occurrence_and_more_like_it(address, open_page):
    page = open_page(address, 390)
    for key in ("D4", "E4", "F#4 or Gb4", "D4", "D4", "E4", "F#4 or Gb4", "D4", "B4"):
        page.get_by_label(key, exact=True).click(position={"x": 12, "y": 45})
    page.get_by_text("Undo").click()
    assert page.locator("#notes").input_value() == "D4 E4 F#4 D4 D4 E4 F#4 D4"
    expect(page.locator("#query")).to_contain_text("the rhythm is ignored")
    assert not page.locator("#query .stem path").count()
    page.locator("#task").select_option(label="every occurrence")
    expect(page.locator("#summary")).to_contain_text("occurrences in")
    assert "songs/frere-jacques.mid" in page.locator(".match").all_inner_texts()

    page.locator("#task").select_option(index=0)
    expect(page.locator("#more")).to_be_visible()
    source = page.locator(".match").first.inner_text()
    page.get_by_text("More like this").first.click()
    expect(page.locator(".place").first).to_have_text("the whole tune")
    assert source not in page.locator(".match").all_inner_texts()
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_bad_query_gets_a_message_and_a_dropped_file_clears_it(address, open_page):
    page = open_page(address)
    page.locator("#notes").fill("C4 D <i>")
    expect(page.get_by_role("alert")).to_contain_text("'<i>' is not a pitch")
    page.locator("#file").set_input_files(
        {"name": HOSTILE, "mimeType": "audio/midi", "buffer": b"MThd"}
    )
    expect(page.get_by_role("alert")).to_contain_text(HOSTILE)
    dropped = page.evaluate_handle(
        """([bytes, name]) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes)], name));
            return transfer;
        }""",
        [list(QUERY.read_bytes()), HOSTILE],
    )
    page.locator("body").dispatch_event("drop", {"dataTransfer": dropped})
    expect(page.locator(".match").first).to_have_text("hymns/what-child-is-this.mid")
    assert page.locator("#query h2").inner_text() == HOSTILE
    assert (page.locator("#message").inner_text(), page.locator("img").count()) == ("", 0)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),
        ({"Host": "other.invalid"}, 403),
        ({"Host": "localhost.other.invalid"}, 403),
        ({"Origin": "http://other.invalid"}, 403),
        ({"Origin": "http://127.0.0.1:9"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_only_its_own_page_may_ask(client, headers, status):
    assert client.get("", headers=headers).status_code == status
    assert client.post("queries", content=TYPED, headers=headers).status_code == status


def test_it_listens_on_the_loopback_alone_and_says_if_its_port_is_taken(run):
    with listening(0) as listener:
        host, port = listener.getsockname()
        assert host == "127.0.0.1"
        assert f"cannot listen on port {port}" in run("serve", QUERY, "--port", port).stderr


def test_no_request_names_a_path(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(QUERY, "query.mid")
    shutil.copy(QUERY, "C4 D E")
    for path in ("query.mid", str(QUERY)):
        assert client.post("queries", content=path).status_code == 400
        assert client.post("queries", params={"file": path}).status_code == 400
        assert client.get(path).status_code == 404
    assert client.post("queries", content="C4 D E").json()["html"].count("notehead") == 2 * 3


@pytest.mark.parametrize(
    ("name", "content", "status", "cause"),
    [
        ("a.mid", QUERY.read_bytes()[:20], 400, "a.mid"),
        ("a.mxl", b"PK\x03\x04 damaged", 400, "a.mxl"),
        ("a.exe", b"MZ", 400, "not a kind of file"),
        ("a.mid", bytes(app.MOST_UPLOAD_BYTES + 1), 413, "4 MB"),
        ("", b"C " * 2001, 400, "2,001 notes"),
        ("", b"C " * 20_000, 413, "20,000 characters"),
        ("", b"\xff\xfe\x00", 400, ""),
        ("", b"", 400, "at least one note"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_or_outsize_query_is_refused_and_does_no_harm(
    client, name, content, status, cause
):
    answer = client.post("queries", params={"file": name}, content=content)
    assert answer.status_code == status
    assert cause in answer.json()["error"]
    assert "greensleeves" in searched(client, TYPED)["html"]


def test_bad_requests_about_a_search_are_refused(client):
    query, results = client.post("queries", content=TYPED).json(), searched(client, TYPED)
    for asked in ("top=0", "top=201", "top=x", "mode=sideways"):
        assert client.post(f"{query['address']}/search?{asked}").status_code == 400
    assert client.get(f"{results['address']}/10").status_code == 404
    assert "expired" in client.post("queries/unknown/search").json()["error"]


def test_twenty_clients_each_get_their_own_answer(client, resident):
    queries = [
        " ".join(f"{p or 'r'}:{n}" for p, n in tune.notes[2:14]) for tune in resident.corpus[:20]
    ]

    def matches(notes):
        return matches_in(client.get(searched(client, notes)["address"] + "/table").text)

    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(matches, queries))
    assert answers == [
        [hit.match for hit in hits] for hits in ga.search_many(resident.corpus, queries)
    ]


def test_a_cancelled_request_is_dropped(client, resident, monkeypatch, caplog):
    search, started, released, asked = resident.hits, threading.Event(), threading.Event(), []

    def held(query, mode, count):
        asked.append(count)
        started.set()
        assert released.wait(PATIENCE)
        return search(query, mode, count)

    def abandon(request, body=""):
        with socket.create_connection((client.base_url.host, client.base_url.port)) as connection:
            connection.sendall(
                f"POST /{request} HTTP/1.1\r\nHost: localhost\r\n{body}\r\n".encode()
            )
            assert started.wait(PATIENCE)

    monkeypatch.setattr(resident, "hits", held)
    query = client.post("queries", content=TYPED).json()["address"]
    abandon(f"{query}/search?top=1")
    abandon(f"{query}/search?top=2")
    abandon("queries?file=a.mid", "Content-Length: 999\r\n\r\nMThd")
    assert client.post("queries", content=TYPED).is_success
    released.set()
    assert "greensleeves" in searched(client, TYPED)["html"]
    assert asked == [1, 10]
    assert not [record for record in caplog.records if record.levelname in ("WARNING", "ERROR")]


@pytest.mark.skipif(os.name != "posix", reason="sends Ctrl-C as a signal")
def test_the_command_prints_its_address_and_ends_on_ctrl_c():
    words = [sys.executable, "-m", "gpualign", "serve", EXAMPLES / "corpus"]
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            (address,) = (word for word in server.stdout.readline().split() if "://" in word)
            assert "Search corpus" in httpx.get(address, trust_env=False, timeout=PATIENCE).text
            server.send_signal(signal.SIGINT)
            assert server.communicate(timeout=PATIENCE)[1].endswith("Interrupted.\n")
        finally:
            server.kill()
