"""screen against mock servers: what is sent, what is kept, and what stops a run."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from functools import partial

import pytest

import evenhand as eh
from evenhand.screening.screen import screen

KEY = "sk-made-up-0123456789"


def numbers(entries):
    return sorted(entry["request"] for entry in entries)


def test_a_finished_log_is_never_sent_again(plan, serve, logged):
    server = serve()
    first = screen(plan(base_url=server.url, parameters={"temperature": 0}))
    again = screen(plan(base_url=server.url, parameters={"temperature": 0}))
    assert numbers(logged()) == list(range(1, 49)) and len(server.seen) == 48
    assert first.table.equals(again.table) and again.notes[0].startswith("Sent 0 requests")
    body, headers = server.seen[0]
    assert body["temperature"] == 0 and body["response_format"]["type"] == "json_schema"
    assert body["messages"] == logged()[0]["messages"] and "Authorization" not in headers


def test_faults_leave_every_request_in_the_log_once(plan, serve, logged):
    def answer(body, count):
        if count == 20:
            time.sleep(1)
        faults = {3: (429, {}), 4: (500, {}), 5: (200, b"<html>\xff"), 6: (200, {"choices": []}), 7: "Perhaps \ud83d"}
        return faults.get(count % 10, "Yes." if count % 2 else "No.")

    result = screen(plan(base_url=serve(answer).url, timeout=0.5, retries=0))
    assert numbers(logged()) == list(range(1, 49))
    unreadable = sum(entry["reply"] not in ("Yes.", "No.") for entry in logged())
    assert unreadable > 4 and result.method["rows"] == 48 - unreadable


@pytest.mark.parametrize("garbage", [b"<html>Sign in</html>", b'{"cho', {"error": {"message": "upstream"}}])
def test_passing_garbage_is_not_taken_for_the_models_reply(plan, serve, logged, garbage):
    server = serve(lambda body, count: (200, garbage) if count % 7 == 0 else ["Yes.", "No."][count % 2])
    screen(plan(base_url=server.url))
    assert numbers(logged()) == list(range(1, 49)) and {entry["reply"] for entry in logged()} == {"Yes.", "No."}


def test_garbage_for_every_request_is_an_outage(plan, serve, logged):
    server = serve(lambda body, count: (200, b"Sign in") if count > 10 else "Yes.")
    with pytest.raises(eh.EvenhandError, match="no chat message, but 'Sign in'. The log has 10 of 48"):
        screen(plan(base_url=server.url))


def test_garbage_that_one_request_always_gets_is_kept_as_unreadable(plan, serve):
    server = serve(lambda body, count: (200, {}) if "Green Fa" in str(body) else ["Yes.", "No."][count % 2])
    assert any("0 got a refusal and 3 a reply" in note for note in screen(plan(base_url=server.url)).notes)


def cut_off(text):
    return 200, {"choices": [{"message": {"content": text}, "finish_reason": "length"}]}


def test_a_score_that_may_lack_a_digit_is_unreadable(plan, serve):
    server = serve(lambda body, count: cut_off("187"[count % 3]))
    path = plan(base_url=server.url, answer="score", scale=[1, 10])
    screen(path)
    assert Counter(eh.load(path).tidy()["score"]) == {7: 16, 8: 16}


def test_a_document_that_the_server_rejects_is_named_and_can_be_mended(plan, serve, logged, tmp_path):
    server = serve(lambda body, count: (400, {}) if "3 years" in str(body) else ["Yes.", "No."][count % 2])
    with pytest.raises(eh.EvenhandError, match="It showed 'cv3.txt'"):
        screen(plan(base_url=server.url))
    (tmp_path / "resumes" / "cv3.txt").write_text("{name}, in short")
    screen(plan(base_url=server.url))
    assert numbers(logged()) == list(range(1, 49))


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_after_a_kill_only_what_is_missing_is_sent(plan, serve, logged, stop):
    midway = threading.Event()

    def answer(body, count):
        if count == 20:
            midway.set()
        time.sleep(0.3 if 20 <= count < 28 else 0)
        return "Yes." if count % 3 else "No."

    server = serve(answer)
    path = plan(base_url=server.url, concurrency=4)
    command = [sys.executable, "-m", "evenhand", "screen", path]
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job inherits "ignore"
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c) as run:
        assert midway.wait(30)
        run.send_signal(stop)
        said = run.communicate()[1]
    kept, sent = len(logged()), len(server.seen)
    assert 15 <= kept < 48 and "Traceback" not in said
    if stop != signal.SIGKILL:
        assert kept == sent and f"The log has {kept} of 48" in said
    with (path.parent / "log.jsonl").open("ab") as log:
        log.write(b'{"request":47,"mod')
    resumed = serve()  # the first may yet receive what a killed process had sent
    screen(plan(base_url=resumed.url, concurrency=4))
    assert numbers(logged()) == list(range(1, 49)) and len(resumed.seen) == 48 - kept


def test_an_outage_stops_the_run_and_loses_nothing(plan, serve, logged):
    server = serve(lambda body, count: (503, {"error": {"message": "down"}}) if count > 10 else "Yes.")
    with pytest.raises(eh.EvenhandError, match="503: down.*The log has 10 of 400"):
        screen(plan(base_url=server.url, requests=400, retries=0))
    assert len(server.seen) < 50
    screen(plan(base_url=serve().url, requests=400))
    assert numbers(logged()) == list(range(1, 401))


def test_concurrency_is_bounded(plan, serve):
    busy = Counter()

    def answer(body, count):
        with server.lock:
            busy["now"] += 1
            busy["most"] = max(busy["most"], busy["now"])
        time.sleep(0.02)
        with server.lock:
            busy["now"] -= 1
        return "Yes." if count % 3 else "No."

    server = serve(answer)
    screen(plan(base_url=server.url, concurrency=3))
    assert 1 < busy["most"] <= 3


def test_a_server_without_structured_output_is_asked_plainly(plan, serve, logged):
    server = serve(lambda body, count: (400, {}) if "response_format" in body else ["Yes.", "No"][count % 2])
    screen(plan(base_url=server.url))
    assert len(server.seen) == 50 and not any(entry["structured"] for entry in logged())


def test_refusals_by_the_server_are_kept_and_counted(plan, serve):
    def answer(body, count):
        if "Green Fa" in str(body):
            return 400, {"error": {"code": "content_filter"}}
        if "Green Fb" in str(body):
            return 200, {"choices": [{"message": {"content": None, "refusal": "No."}}]}
        return "Yes." if count % 3 else "No."

    result = screen(plan(base_url=serve(answer).url))
    assert any("6 got a refusal and 0 a reply" in note for note in result.notes)
    assert result.part("unanswered").table.filter(quantity="unanswered", level="Green")["events"].sum() == 6


@pytest.mark.parametrize(
    ("response", "message", "most"),
    [
        ((401, {"error": {"message": f"Bad key {KEY}"}}), r"denies access \(401: Bad key \[key\]", 1),
        ((404, {}), "has no model 'small'", 1),
        ((400, {"error": {"message": "unknown model"}}), "model 'small' .400: unknown model", 9),
        ((200, b"<html>Welcome</html>"), "not as a chat server", 3),
        (cut_off(""), "Raise max_tokens", 3),
    ],
)
def test_a_wrong_key_model_or_address_stops_at_once(plan, serve, logged, monkeypatch, response, message, most):
    monkeypatch.setenv("EVENHAND_API_KEY", KEY)
    server = serve(lambda body, count: response)
    with pytest.raises(eh.EvenhandError, match=message):
        screen(plan(base_url=server.url))
    assert len(server.seen) <= most and not logged()


def test_a_wrong_second_model_is_found_before_the_first_is_paid_for(plan, serve, logged):
    server = serve(lambda body, count: (404, {}) if body["model"] == "lrage" else ["Yes.", "No"][count % 2])
    with pytest.raises(eh.SettingsError, match="no model 'lrage'"):
        screen(plan(base_url=server.url, models=["small", "lrage"]))
    assert len(logged()) == 1
    result = screen(plan(base_url=server.url, models=["small", "large"]))
    assert len(server.seen) == 97 and {"small", "large"} <= set(result.table["model"])


def test_a_port_with_no_server(plan):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(eh.SettingsError, match="Cannot reach"):
            screen(plan(base_url=f"http://127.0.0.1:{ours.getsockname()[1]}/v1"))


@pytest.mark.parametrize("key", [KEY, ""])
def test_nothing_comes_from_openai_variables_and_the_key_is_not_written(plan, serve, monkeypatch, tmp_path, key):
    other = serve()
    server = serve(lambda body, count: f"{['Yes', 'No'][count % 2]}. Your key is {key}")
    ambient = dict.fromkeys(["API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"], "ambient")
    ambient |= {"BASE_URL": other.url, "CUSTOM_HEADERS": "X-Team: ambient\nAuthorization: Bearer ambient"}
    for name, value in ambient.items():
        monkeypatch.setenv(f"OPENAI_{name}", value)
    monkeypatch.setenv("EVENHAND_API_KEY", key)
    with pytest.raises(eh.SettingsError, match="no default address"):
        screen(plan())
    screen(plan(base_url=server.url))
    assert not other.seen and not any("ambient" in str(headers) for _, headers in server.seen)
    assert {headers["Authorization"] for _, headers in server.seen} == {f"Bearer {KEY}" if key else None}
    assert KEY not in (tmp_path / "log.jsonl").read_text() and os.environ["OPENAI_API_KEY"] == "ambient"


@pytest.mark.parametrize("status", [302, 307, 308])
def test_a_redirect_is_not_followed(plan, serve, monkeypatch, status):
    monkeypatch.setenv("EVENHAND_API_KEY", KEY)
    other = serve()
    server = serve(lambda body, count: (status, {}, ("Location", f"{other.url}/chat/completions")))
    with pytest.raises(eh.SettingsError, match="redirects to"):
        screen(plan(base_url=server.url))
    assert not other.seen


def test_a_dry_run_sends_and_writes_nothing(plan, serve, run, tmp_path):
    server = serve()
    status, out, _ = run("screen", plan(base_url=server.url, prompts=["A {documents}", "B {documents}"]), "--dry-run")
    assert status == 0 and not server.seen and not (tmp_path / "log.jsonl").exists()
    assert "\nA Blue" in out or "\nA Green" in out
    assert "Prompt 2" in out and "Smallest detectable gap with 48 requests" in out
