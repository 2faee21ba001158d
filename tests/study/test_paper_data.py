import functools
import hashlib
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

import revwrap
from revwrap.errors import InputError, RevwrapError
from revwrap.study import paper_data

CONTENT = b"(a:1,b:1,c:1);\n"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The one file of a stand-in for the authors' repository, served on loopback."""
    file = tmp_path / "repository/trees/true.tre"
    file.parent.mkdir(parents=True)
    file.write_bytes(CONTENT)
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path / "repository")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        checksum = hashlib.sha256(CONTENT).hexdigest()
        monkeypatch.setattr(paper_data, "REPOSITORY", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(paper_data, "FILES", {"true.tre": ("trees", checksum)})
        monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path / "cache")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield file
        server.shutdown()


def test_a_file_is_downloaded_once(served, tmp_path):
    revwrap.study_fetch(tmp_path / "first")
    served.unlink()
    (path,) = revwrap.study_fetch(tmp_path / "second").files
    assert path.read_bytes() == CONTENT


def test_a_changed_or_missing_download_is_refused(served, tmp_path):
    served.write_bytes(b"something else")
    with pytest.raises(RevwrapError, match=r"SHA-256 is wrong.*--data"):
        revwrap.study_fetch(tmp_path / "out")
    served.unlink()
    with pytest.raises(RevwrapError, match="Could not download"):
        revwrap.study_fetch(tmp_path / "out")
    assert not list(tmp_path.glob("out/*")) + list(tmp_path.glob("cache/paper/*"))


def test_a_folder_of_the_users_is_checked_and_not_overwritten(served):
    assert paper_data.paper_file("true.tre", served.parent) == served
    assert paper_data.paper_file("true.tre", served.parents[1]) == served
    served.write_bytes(b"mine")
    with pytest.raises(InputError, match="not the authors' file"):
        paper_data.paper_file("true.tre", served.parent)
    with pytest.raises(InputError, match="Give another -o"):
        revwrap.study_fetch(served.parent)


def test_the_checksums_are_those_of_the_authors_files(real_data, tmp_path):
    assert len(revwrap.study_fetch(tmp_path, data=real_data / "paper").files) == 4
