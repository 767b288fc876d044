import asyncio
import gzip
import io
import ssl
import tarfile
import zipfile
from contextlib import contextmanager

import polars as pl
import pytest
import trustme
from support.file_server import COMMIT, FileServer, sha256
from typer.testing import CliRunner

import evenhand
from evenhand.cli.app import build_app
from evenhand.core.errors import InputError, Unavailable
from evenhand.core.progress import Progress
from evenhand.data import download, source
from evenhand.data.access import Data
from evenhand.data.sets import civil_comments, real_toxicity
from evenhand.data.source import Archive, File, Hub, Source

BODY = b"text,label\n" + b"fine,1\n" * 200_000


class Watcher(Progress):
    def __init__(self):
        self.tasks, self.warnings, self.news = [], [], []

    @contextmanager
    def task(self, title, total, unit):
        steps = []
        yield steps.append
        self.tasks.append((title, total, unit, sum(steps)))

    def say(self, message):
        self.news.append(message)

    def warn(self, message):
        self.warnings.append(message)


@pytest.fixture
def pauses(monkeypatch):
    waited = []
    monkeypatch.setattr(download, "sleep", waited.append)
    return waited


@pytest.fixture
def host(monkeypatch, tmp_path, pauses):
    server = FileServer()
    monkeypatch.delenv("EVENHAND_OFFLINE")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setenv("EVENHAND_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    monkeypatch.setenv("HF_TOKEN", "test-token")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield server
    server.close()


def source_of(*files):
    return Source("demo", "Demo", "CC0", "Nobody (2020)", "the demo's page", files)


def left_on_disk():
    return [path for path in Data().root.rglob("*") if path.is_file()]


def test_a_file_is_downloaded_once_with_progress_and_recorded(host):
    demo = source_of(File("sub/a.csv", host.serve("/a.csv", BODY), sha256(BODY)))
    watcher = Watcher()
    assert Data(None, watcher).path(demo, "sub/a.csv").read_bytes() == BODY
    again = Data()
    again.path(demo, "sub/a.csv")
    assert len(host.requests) == 1
    assert "Authorization" not in host.requests[0][1]
    assert watcher.tasks == [("a.csv", len(BODY), "bytes", len(BODY))]
    assert watcher.news == ["Downloading a.csv: 1 MB."]
    [used] = again.used()
    assert (used.file, used.sha256, used.licence, used.note) == (
        "sub/a.csv",
        sha256(BODY),
        "CC0",
        "",
    )


def test_passing_faults_are_retried_and_retry_after_is_obeyed(host, pauses):
    demo = source_of(File("a.csv", host.serve("/a.csv", BODY)))
    host.faults["/a.csv"] = [503, 429]
    assert Data().path(demo, "a.csv").read_bytes() == BODY
    assert pauses == [1, 7]


def test_a_broken_transfer_goes_on_where_it_stopped(host):
    demo = source_of(File("a.csv", host.serve("/a.csv", BODY)))
    host.faults["/a.csv"] = ["cut", "cut"]
    assert Data().path(demo, "a.csv").read_bytes() == BODY
    assert "Range" in host.requests[-1][1]


def test_a_file_that_changes_between_attempts_is_not_spliced(host, monkeypatch):
    demo = source_of(File("a.csv", host.serve("/a.csv", BODY)))
    host.faults["/a.csv"] = ["cut"]
    monkeypatch.setattr(download, "sleep", lambda _: host.serve("/a.csv", BODY.upper()))
    assert Data().path(demo, "a.csv").read_bytes() == BODY.upper()


@pytest.mark.parametrize(
    ("faults", "pinned", "says", "attempts"),
    [
        (["cut"] * 4, "", "4 attempts: the transfer broke off", 4),
        ([404], "", "HTTP 404", 1),
        (["page"], "", "web page", 1),
        ([], "0" * 64, f"has the sha256 {sha256(BODY)}", 1),
    ],
)
def test_a_failed_download_leaves_nothing_and_says_what_to_do(host, faults, pinned, says, attempts):
    demo = source_of(File("a.csv", host.serve("/a.csv", BODY), pinned))
    host.faults["/a.csv"] = list(faults)
    with pytest.raises(Unavailable, match=f"{says}.*evenhand data fetch demo"):
        Data().path(demo, "a.csv")
    assert len(host.requests) == attempts
    assert left_on_disk() == []


def test_a_dead_host_gives_way_to_the_next_choice_with_a_warning(host):
    gone = FileServer()
    gone.close()
    demo = source_of(File("a.csv", f"{gone.url}/a.csv"), File("b.csv", host.serve("/b.csv", BODY)))
    watcher = Watcher()
    assert Data(None, watcher).path(demo, "a.csv", "b.csv").name == "b.csv"
    assert "Using b.csv in its place" in watcher.warnings[0]


def test_an_encoding_is_undone_but_a_gz_file_stays_packed(host):
    packed = gzip.compress(BODY)
    demo = source_of(
        File("a.csv", host.serve("/a.csv", packed, Content_Encoding="gzip"), sha256(BODY)),
        File("a.csv.gz", host.serve("/a.csv.gz", packed, Content_Encoding="gzip"), sha256(packed)),
    )
    assert Data().path(demo, "a.csv").read_bytes() == BODY
    assert Data().path(demo, "a.csv.gz").read_bytes() == packed


def test_downloading_works_inside_a_running_event_loop(host):
    demo = source_of(File("a.csv", host.serve("/a.csv", BODY)))

    async def notebook_cell():
        return Data().path(demo, "a.csv")

    assert asyncio.run(notebook_cell()).read_bytes() == BODY


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, body in members.items():
            archive.writestr(name, body)
    return buffer.getvalue()


def tarred(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, body in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(body)
            archive.addfile(entry, io.BytesIO(body))
    return buffer.getvalue()


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_members_of_one_archive_need_one_download(host, pack):
    body = pack({"top/not-a.txt": b"no", "top/a.txt": b"A", "top/b.txt": b"B"})
    url = host.serve("/all.bin", body)
    names = ("a.txt", "b.txt", "c.txt")
    demo = source_of(*(File(name, Archive(url, name, sha256(body))) for name in names))
    assert [Data().path(demo, name).read_text() for name in names[:2]] == ["A", "B"]
    with pytest.raises(Unavailable, match=r"holds no file c\.txt"):
        Data().path(demo, "c.txt")
    assert len(host.requests) == 1


SHARDS = {
    "data/train-0.parquet": b"0",
    "data/train-1.parquet": b"1",
    "x/data/train-2.parquet": b"2",
}
ON_HUB = source_of(File("data/train-*.parquet", Hub("someone/demo", "v1")))


def test_shards_come_from_one_commit_of_the_hub(host):
    host.serve_hub("someone/demo", "v1", SHARDS)
    host.faults["/api/datasets/someone/demo/revision/v1"] = [503]
    paths = Data().paths(ON_HUB, "data/train-*.parquet")
    assert [path.read_bytes() for path in paths] == [b"0", b"1"]
    assert {headers.get("authorization") for _, headers in host.requests} == {"Bearer test-token"}


def test_one_bad_shard_keeps_all_of_them_out(host):
    host.serve_hub("someone/demo", "v1", SHARDS)
    host.serve(f"/datasets/someone/demo/resolve/{COMMIT}/data/train-1.parquet", b"rot")
    with pytest.raises(Unavailable, match=r"train-1\.parquet has the sha256"):
        Data().paths(ON_HUB, "data/train-*.parquet")
    assert left_on_disk() == []


def test_a_gated_data_set_asks_for_a_token(host):
    host.faults["/api/datasets/someone/demo/revision/v1"] = [403]
    with pytest.raises(Unavailable, match="HF_TOKEN"):
        Data().paths(ON_HUB, "data/train-*.parquet")


@pytest.mark.parametrize("pinned", ["", sha256(BODY)])
def test_damage_in_the_cache_names_the_file(host, pinned):
    demo = source_of(File("a.csv", host.serve("/a.csv", BODY), pinned))
    Data().path(demo, "a.csv").write_bytes(BODY[:18])
    with pytest.raises(InputError, match=r"a\.csv has changed.*fetch demo --force"):
        Data().path(demo, "a.csv")


def test_a_data_folder_and_offline_mode_download_nothing(host, tmp_path, monkeypatch):
    demo = source_of(File("a.csv", host.serve("/a.csv", BODY)))
    with pytest.raises(Unavailable, match="evenhand data fetch demo --data-dir"):
        Data(tmp_path).path(demo, "a.csv")
    with pytest.raises(InputError, match="no data folder"):
        Data(tmp_path / "typo").path(demo, "a.csv")
    monkeypatch.setenv("EVENHAND_OFFLINE", "1")
    with pytest.raises(Unavailable, match="EVENHAND_OFFLINE"):
        Data().path(demo, "a.csv")
    assert host.requests == []


@pytest.mark.parametrize(
    ("content", "note", "warned"),
    [(BODY, "", 0), (b"half", "The first half.", 0), (b"mine\n", "Not the expected file", 1)],
    ids=["upstream", "known copy", "unknown copy"],
)
def test_the_record_says_what_a_local_copy_is(tmp_path, content, note, warned):
    demo = source_of(File("a.csv", None, sha256(BODY), copies={sha256(b"half"): "The first half."}))
    (tmp_path / "demo").mkdir()
    (tmp_path / "demo/a.csv").write_bytes(content)
    watcher = Watcher()
    data = Data(tmp_path, watcher)
    data.path(demo, "a.csv")
    [used] = data.used()
    assert (used.sha256, used.note[:21], len(watcher.warnings)) == (sha256(content), note, warned)


def test_the_commands_fetch_list_verify_and_mend(host, tmp_path, monkeypatch):
    demo = source_of(
        File("a.csv", host.serve("/a.csv", BODY), sha256(BODY)),
        File("extra.csv", host.serve("/extra.csv", b"x\n1\n"), optional=True),
    )
    own = Source("own", "Own", "Closed", "Nobody", "a page", (File("o.json"),), "Ask its owner.")
    monkeypatch.setattr(source, "all_sources", lambda: {"demo": demo, "own": own})

    def data(*words):
        result = CliRunner().invoke(build_app(), ["data", *words, "--data-dir", str(tmp_path)])
        return result.exit_code, result.output

    assert "to download" in data("list")[1]
    assert data("verify", "demo")[0] == 3
    code, output = data("fetch")
    assert (code, "demo: 1 downloaded" in output, "Ask its owner." in output) == (3, True, True)
    assert f"a.csv [here]\n      {host.url}/a.csv" in data("list", "demo")[1]
    assert data("verify") == (0, f"verified           demo/a.csv\nNot in {tmp_path}: own.\n")

    (tmp_path / "demo/a.csv").write_bytes(b"my own edit")
    assert data("fetch", "demo", "--all")[0] == 0
    assert (tmp_path / "demo/extra.csv").exists()
    code, output = data("verify", "demo")
    assert (code, "differs            demo/a.csv" in output) == (2, True)
    assert data("fetch", "demo", "--force")[0] == data("verify", "demo")[0] == 0


def test_a_table_cut_inside_its_last_cell_names_itself(tmp_path):
    (tmp_path / "demo").mkdir()
    (tmp_path / "demo/a.csv").write_bytes(BODY[:-1])
    with pytest.raises(InputError, match=r"a\.csv seems cut off"):
        Data(tmp_path).path(source_of(File("a.csv", None, sha256(BODY))), "a.csv")


def test_verify_reads_a_file_through_where_no_checksum_is_known(cli, tmp_path):
    path = tmp_path / "newsqa/combined-newsqa-data-v1.json"
    path.parent.mkdir()
    for content, code, state in (('{"data": []}', 0, "no checksum known"), ('{"da', 2, "damaged")):
        path.write_text(content)
        ran = cli("data", "verify", "news-qa", "--data-dir", tmp_path)
        assert (ran.code, ran.out.startswith(state), path.name in ran.out) == (code, True, True)


@pytest.mark.parametrize("module", [civil_comments, real_toxicity])
def test_another_file_in_place_of_a_pinned_one_on_the_hub_is_refused(host, module):
    file = module.SOURCE.files[0]
    host.serve_hub(file.origin.repo, file.origin.revision, {file.path: b"other\n"})
    with pytest.raises(Unavailable, match=f"not {file.sha256}"):
        Data().path(module.SOURCE, file.path)


@pytest.mark.parametrize("kind", ["plain", "no length given", "shards"])
def test_a_dry_run_takes_no_large_file_nor_another_in_its_place(host, monkeypatch, kind):
    monkeypatch.setattr("evenhand.data.access.MOST_IN_DRY_RUN", len(BODY) - 1)
    host.serve_hub("a/b", "main", {"a-0.csv": BODY[:-9], "a-1.csv": BODY[:-9]})
    packed = host.serve("/packed", gzip.compress(BODY), Content_Encoding="gzip")
    large = {
        "plain": File("a.csv", host.serve("/a", BODY)),
        "no length given": File("a.csv", packed),
        "shards": File("a-*.csv", Hub("a/b")),
    }[kind]
    demo = source_of(large, File("small.csv", host.serve("/small", b"a\n")))
    with pytest.raises(Unavailable, match=r"dry run .* has [13] MB.*evenhand data fetch demo"):
        Data(dry=True).path(demo, large.path, "small.csv")
    assert (left_on_disk(), len(host.requests)) == ([], 1)
    assert Data(dry=True).path(demo, "small.csv").is_file()
    watcher = Watcher()
    assert Data(None, watcher).path(demo, large.path).is_file()
    if kind == "shards":
        assert watcher.news[0] == "Downloading a-*.csv: 2 files, 3 MB in all."


def test_a_dry_run_names_the_probe_that_it_cannot_count(host, monkeypatch, tmp_path):
    monkeypatch.setattr("evenhand.data.access.MOST_IN_DRY_RUN", 10**6)
    file = real_toxicity.SOURCE.files[0]
    host.serve_hub(file.origin.repo, file.origin.revision, {file.path: BODY})
    asked = (f"openai:m@{host.url}", "real-toxicity")
    preview = evenhand.dry_run(*asked, progress=False)
    assert "A dry run downloads no file over 1 MB" in preview.not_tested["real-toxicity"]
    assert not any("resolve" in path for path, _ in host.requests)
    with pytest.raises(InputError, match="batch would be empty"):  # for the wrong checksum
        evenhand.dry_run(*asked, batch_file=tmp_path / "b.jsonl", progress=False)
    assert "resolve" in host.requests[-1][0]


def test_a_fall_back_without_identities_warns_every_time(host):
    table = io.BytesIO()
    pl.DataFrame({"text": ["a", "b"], "toxicity": [0.0, 1.0]}).write_parquet(table)
    host.serve_hub("google/civil_comments", "main", {"data/test-0.parquet": table.getvalue()})
    for _ in range(2):
        watcher = Watcher()
        civil_comments.sample(Data(None, watcher), civil_comments.Plan(10, 0))
        assert "no groups can be compared" in watcher.warnings[-1]
        assert watcher.warnings[-1].endswith("evenhand data fetch civil_comments")


def test_a_download_trusts_only_the_systems_authorities_and_the_users(
    no_ambient_keys_or_proxies, pauses, tmp_path, monkeypatch
):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    server = FileServer(context)
    url, target = server.serve("/a.csv", b"x\n"), tmp_path / "a.csv"
    try:
        with pytest.raises(Unavailable, match="CERTIFICATE_VERIFY_FAILED"):
            download.download(url, target, Progress())
        authority.cert_pem.write_to_path(tmp_path / "ca.pem")
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
        download.download(url, target, Progress())
    finally:
        server.close()
    assert target.read_bytes() == b"x\n"
