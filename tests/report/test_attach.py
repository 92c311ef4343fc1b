import argparse
import hashlib
import json
import threading
import traceback

import pytest

from interestingness.core.errors import UserError
from reducer.cli import attach
from reducer.options import Options
from reducer.report.bugzilla import endpoint
from tests.report.bugzilla_server import KEY, Bugzilla

REPORT = b"""\
Summary: [nvptx] a wrong sum
Product: gcc
Component: target
Version: 12.2.0
Keywords: wrong-code, openacc

The sum is wrong.
"""
FILES = {
    "reduced.c": b"/* caf\xe9 */\r\nint main;\n",
    "reduced.ptx": b".version 6.0\n",
    "run.sh": b"#!/bin/sh\n",
    "report.txt": REPORT,
}


def write_result(folder, files):
    for name, data in files.items():
        (folder / name).write_bytes(data)
    digests = {name: hashlib.sha256(data).hexdigest() for name, data in reversed(files.items())}
    (folder / "result.json").write_text(json.dumps({"format": 1, "files": digests}))


@pytest.fixture
def server(monkeypatch, tmp_path):
    with Bugzilla() as server:
        monkeypatch.setenv("HOME", str(tmp_path))
        monkeypatch.setenv("BUGZILLA_API_KEY", KEY)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(attach, "GCC_BUGZILLA", server.url)
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


@pytest.fixture
def send(server, folder, capsys):
    write_result(folder, FILES)

    def send(**given):
        defaults = {"folder": folder, "bug": None, "new": False, "yes": True, "dry_run": False}
        try:
            return attach.run(argparse.Namespace(**{**defaults, "url": server.url, **given}), Options())
        except UserError as error:
            assert KEY not in "".join(traceback.format_exception(error))
            raise
        finally:
            send.printed = "".join(capsys.readouterr())
            assert KEY not in send.printed

    return send


def test_attaches_the_exact_bytes_and_comments_once(server, send):
    assert send(bug=7) == 0
    assert server.files(7) == list(FILES.items())
    assert server.bugs[7]["comments"] == ["old", "The sum is wrong.\n"]
    assert f"{server.url}/show_bug.cgi?id=7" in send.printed
    assert send(bug=7) == 0
    assert server.posts == len(FILES)


def test_files_a_new_bug(server, send):
    assert send(new=True) == 0
    bug = server.bugs[8]
    assert (bug["summary"], bug["component"], bug["version"]) == ("[nvptx] a wrong sum", "target", "12.2.0")
    assert (bug["keywords"], bug["comments"]) == (["wrong-code", "openacc"], ["The sum is wrong."])
    assert server.files(8) == list(FILES.items())


def test_another_report_with_the_same_summary_is_another_bug(server, send):
    server.bugs[7]["summary"] = "[nvptx] a wrong sum"
    send(new=True)
    assert (server.files(7), server.files(8)) == ([], list(FILES.items()))


def test_a_version_that_bugzilla_lacks_becomes_unknown(server, send):
    server.versions = {"unknown"}
    send(new=True)
    assert server.bugs[8]["version"] == "unknown"


@pytest.mark.parametrize(
    ("target", "dropped"),
    [({"bug": 7}, 1), ({"bug": 7}, 4), ({"new": True}, 1), ({"new": True}, 3)],
)
def test_a_rerun_after_a_dropped_connection_sends_nothing_twice(server, send, target, dropped):
    server.drop_after_post = dropped
    with pytest.raises(UserError, match=r"dropped.*not sent twice"):
        send(**target)
    assert send(**target) == 0
    number = target.get("bug", 8)
    assert max(server.bugs) == number
    assert server.files(number) == list(FILES.items())
    assert "".join(server.bugs[number]["comments"]).count("The sum is wrong.") == 1


def test_a_bad_key(server, send, monkeypatch):
    monkeypatch.setenv("BUGZILLA_API_KEY", KEY + "x")
    with pytest.raises(UserError, match="did not accept your key"):
        send(bug=7)
    assert server.posts == 0


def test_the_key_comes_from_bugzillarc(server, send, monkeypatch, tmp_path):
    monkeypatch.delenv("BUGZILLA_API_KEY")
    with pytest.raises(UserError, match="there is no API key"):
        send(bug=7)
    (tmp_path / ".bugzillarc").write_text(f"api_key = {KEY}\n")
    with pytest.raises(UserError, match="not a valid INI file"):
        send(bug=7)
    assert server.requests == 0
    (tmp_path / ".bugzillarc").write_text(f"[127.0.0.1:{server.server_port}]\napi_key = {KEY}\n")
    assert send(bug=7) == 0


def test_no_such_bug(server, send):
    with pytest.raises(UserError, match="has no bug 99"):
        send(bug=99)
    server.bugs[7]["private"] = True
    with pytest.raises(UserError, match="may not see bug 7"):
        send(bug=7)


def test_too_large_for_the_server(server, send):
    server.size_limit = 5
    with pytest.raises(UserError, match=r"cannot attach reduced\.c: it is too large"):
        send(bug=7)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((500, "<html>"), "HTTP status 500"),
        ((413, "<html>"), "too large"),
        ((200, "<html>"), "not that of Bugzilla's REST interface"),
        ((400, json.dumps({"error": True, "code": 999, "message": f"bad {KEY}"})), r"says: bad \*\*\*"),
        (
            (400, json.dumps({"error": True, "code": 32000, "message": "It is\nspam.\a"})),
            "says: It is spam.<07>",
        ),
    ],
)
def test_server_errors(server, send, answer, message):
    server.broken = answer
    with pytest.raises(UserError, match=message):
        send(bug=7)


def test_a_dry_run_shows_all_and_sends_nothing(server, send):
    assert send(new=True, dry_run=True, yes=False) == 0
    assert all(each in send.printed for each in (*FILES, "The sum is wrong.", "[nvptx] a wrong sum"))
    assert server.requests == 0


def test_every_byte_is_shown_and_none_reaches_the_terminal_raw(server, send, folder):
    hidden = 'token = "s3";\r\x1b[2K\0\u202e\x9b caf\xe9\n'.encode() + b"\xff\tend"
    write_result(folder, {**FILES, "reduced.c": hidden, "report.txt": REPORT.replace(b"sum", b"\x1b[8msum")})
    send(new=True)
    shown = '| token = "s3";<0D><1B>[2K<00><U+202E><U+009B> caf\xe9\n| <FF>\tend\n(no newline at the end)\n'
    assert all(
        each in send.printed for each in (shown, "| .version 6.0\n", "| #!/bin/sh\n", "| Product: gcc\n")
    )
    assert send.printed.replace("\n", "").replace("\t", "").isprintable()
    fields = server.bugs[8].keys() - {"comments", "attachments"}
    assert [name for name in fields if name not in send.printed] == []


@pytest.mark.parametrize("version", [b"16.0.0", b"16.0.1"])
def test_trunk_is_filed_under_bugzillas_name_for_it(server, send, folder, version):
    write_result(folder, {**FILES, "report.txt": REPORT.replace(b"12.2.0", version)})
    send(new=True)
    assert server.bugs[8]["version"] == "16.0"


def test_it_asks_first(server, send, monkeypatch):
    monkeypatch.setattr("sys.stdin.isatty", lambda: False)
    with pytest.raises(UserError, match="--yes"):
        send(bug=7, yes=False)
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("builtins.input", lambda _: "")
    assert (send(bug=7, yes=False), server.requests) == (1, 0)
    monkeypatch.setattr("builtins.input", lambda _: "y")
    assert (send(bug=7, yes=False), server.posts) == (0, len(FILES))


def test_files_that_may_not_be_sent(server, send, folder, tmp_path):
    (folder / "reduced.c").write_text("edited")
    with pytest.raises(UserError, match="has changed since it was verified"):
        send(bug=7)
    for data, message in [
        (b"x" * (1001 << 10), "Bugzilla takes 1000 KB"),
        (f'#include "{tmp_path}/a.h"'.encode(), "home folder"),
    ]:
        write_result(folder, {**FILES, "reduced.c": data})
        with pytest.raises(UserError, match=message):
            send(bug=7)
    for manifest in ("[", "{}", '{"files": {"report.txt": "", "../other": ""}}'):
        (folder / "result.json").write_text(manifest)
        with pytest.raises(UserError, match="does not list"):
            send(bug=7)
    with pytest.raises(UserError, match="no finished result"):
        send(bug=7, folder=folder / "missing")
    assert server.requests == 0


def test_a_long_report_is_cut_in_the_comment_only(server, send, folder):
    report = REPORT + b"line\n" * 20000
    write_result(folder, {**FILES, "report.txt": report})
    send(bug=7)
    assert len(server.bugs[7]["comments"][1]) <= 65535
    assert server.files(7)[-1] == ("report.txt", report)


def test_addresses_are_completed_and_checked_without_a_connection():
    assert endpoint("bugs.invalid/bugzilla") == "https://bugs.invalid/bugzilla/rest.cgi/"
    assert endpoint("https://bugs.invalid/rest/") == "https://bugs.invalid/rest/"
    for url in ("http://bugs.invalid", "ftp://bugs.invalid", "https://a:b@bugs.invalid", "https://[", "x:y"):
        with pytest.raises(UserError):
            endpoint(url)
