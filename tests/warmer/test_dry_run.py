import gzip
import json

import pytest
from click.testing import CliRunner

from nexturl.cli import main
from tests.warmer.traffic import walks, yardstick


def warm(*arguments, **options):
    return CliRunner().invoke(main, ["warm", *map(str, arguments)], catch_exceptions=False, **options)


@pytest.fixture(scope="module")
def messages():
    return walks(400)


@pytest.fixture(scope="module")
def text(messages):
    """Only the fields that `predict` promises."""
    lines = []
    for number, sent in enumerate(messages, 1):
        candidates = [{"url": c["url"], "score": c["score"]} for c in sent["predictions"]]
        fields = {name: sent[name] for name in ("user", "time", "url")}
        lines.append(json.dumps({"line": number, **fields, "predictions": candidates}) + "\n")
    return "".join(lines)


def test_a_dry_run_prints_fetches_that_pay(messages, text):
    result = warm("--dry-run", "--from", "-", "--budget", 0.25, "--min-visitors", 1, input=text)
    fetches = [json.loads(line) for line in result.stdout.splitlines()]
    assert {tuple(fetch) for fetch in fetches} == {("time", "url")}
    assert {fetch["time"] for fetch in fetches} <= {sent["time"] for sent in messages}
    saved, extra = yardstick(messages, [(fetch["time"], fetch["url"]) for fetch in fetches])
    assert saved > 0.15
    assert extra <= 0.25
    assert f"{len(messages):,} predictions, {len(fetches):,} fetches" in result.stderr
    assert "few_visitors" in result.stderr


def test_a_file_never_causes_a_request(origin, text):
    result = warm("--from", "-", "--cache", origin.host, "--allow-host", "www.example.com", input=text)
    assert result.stdout
    assert origin.requests == []


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
        lambda text: "".join(line * 2 for line in text.splitlines(keepends=True)).encode(),
    ],
    ids=["windows", "utf-16", "gzip", "repeats"],
)
def test_a_file_as_people_save_it_gives_the_same_fetches(tmp_path, text, save):
    (tmp_path / "saved").write_bytes(save(text))
    assert warm("--from", tmp_path / "saved").stdout == warm("--from", "-", input=text).stdout != ""


def test_bad_lines_are_named_and_the_rest_goes_on(text):
    bad = '[1]\n{"time": "noon", "url": "/"}\n{"time": 1, "url": "/", "predictions": [{"url": "/a"}]}\n'
    result = warm("--from", "-", input=bad + text + '{"time": 1, "ur')
    assert result.exit_code == 0
    assert result.stdout == warm("--from", "-", input=text).stdout
    for words in (
        "skipped 4 ",
        "line 1 is not a JSON object",
        "not a number",
        "line 3 has no score",
        "is not JSON",
    ):
        assert words in result.stderr


@pytest.mark.parametrize(
    ("content", "words"),
    [("", "it is empty"), ('1.2.3.4 - - "GET / HTTP/1.1"\n', "line 1 is not JSON"), (None, "Cannot read")],
)
def test_a_file_with_no_predictions_is_an_error(tmp_path, content, words):
    if content is not None:
        (tmp_path / "file").write_text(content)
    result = warm("--dry-run", "--from", tmp_path / "file")
    assert result.exit_code == 1
    assert words in result.stderr


def test_check_needs_a_cache_and_is_no_dry_run():
    assert "Give it --cache and --allow-host" in warm("--check", "/").stderr
    assert "makes real requests" in warm("--check", "/", "--dry-run").stderr
