"""People who share memories through a repository."""

from contextlib import contextmanager

from bethink import Embedder, Service, hookimpl
from bethink.testing import Instance
from tests.helpers.code import CART
from tests.helpers.repositories import commit_files, git, make_repository, write

FOLDER = ".bethink/memories"
CENTS = "Prices are integer cents, never floats"
TOTAL = "src/cart.py::Cart.total"


def start_team(origin, first_clone):
    git(origin.parent, "init", "--bare", "--initial-branch=main", origin)
    make_repository(first_clone, remote=origin, commits=0)
    git(first_clone, "config", "user.name", "First Author")
    commit_files(first_clone, {"src/cart.py": CART}, "Add the cart")
    git(first_clone, "push", "--set-upstream", "origin", "main")


class Clone:
    def __init__(self, store, root=None):
        self.root, self.instance = root or store.project, store
        self.store = store.as_caller(cwd=self.root)

    @classmethod
    @contextmanager
    def of(cls, origin, folder, embedder, clock):
        class SharedModel:
            @hookimpl
            def bethink_services(self):
                yield Service(Embedder, lambda: embedder)

        git(origin.parent, "clone", origin, folder / "project")
        with Instance(folder, plugins={"onnx": SharedModel()}, clock=clock) as store:
            yield cls(store)

    def share(self, text=CENTS, **fields):
        """Stores it first. Returns its id and its file."""
        id = self.store.remember(text, **fields).id
        return id, self.share_id(id)

    def share_id(self, id):
        return self.store.call("sharing.share", {"ids": [id]})["items"][0]["path"]

    def unshare(self, name):
        return self.store.call("sharing.unshare", {"ids": [name]})["items"][0]

    def write(self, name, text):
        write(self.root, {f"{FOLDER}/{name}": text})

    def read(self, path):
        return (self.root / path).read_text()

    def git(self, *arguments):
        return git(self.root, *arguments)

    def commit(self):
        commit_files(self.root, {})

    def push(self):
        self.commit()
        self.git("push")

    def pull(self):
        self.git("pull", "--no-rebase", "--no-edit")

    def texts(self):
        """All that is known here, by a list, a search and a count alike."""
        listed = sorted(memory.content for memory in self.store.list(limit=1000).items)
        found = self.store.recall(" ".join(listed) or CENTS, limit=1000)

        assert sorted(hit.content for hit in found) == listed
        assert self.store.stats().total_memories == len(listed)
        return listed

    def given(self, **request):
        return self.store.call("context.inject", request)["text"]

    def problems(self):
        return self.store.call("system.status")["sharing"]["problems"]
