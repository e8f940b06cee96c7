"""The writes of data sets, outcomes and keys."""

import hashlib
import json

from tests.slow.killing.ledger import Ledger


def _digest(content):
    return hashlib.sha256(content).hexdigest()


class Datasets(Ledger):
    """The state has the digests of each one's parts, by its name."""

    writes = ("create_dataset", "append_rows", "delete_dataset")

    def choices(self):
        return self.writes[1:] if len(self.state) > 3 else self.writes

    def _part(self):
        first = 100 * self.tag()
        return b"x,label\n" + b"".join(
            b"%d.5,%c\n" % (first + at, b"ab"[at % 2]) for at in range(50)
        )

    def _one(self):
        if not self.state:
            self.create_dataset()
        name = self.random.choice(list(self.state))
        return name, f"/datasets/{self.ids[name]}"

    def create_dataset(self):
        part, name = self._part(), f"set-{self.sent}"
        with self.writing("create_dataset", self.state | {name: [_digest(part)]}):
            made = self.send("POST", "/datasets", data={"name": name}, files={"file": part})
        self.ids[name] = made["id"]

    def append_rows(self):
        (name, path), part = self._one(), self._part()
        with self.writing("append_rows", self.state | {name: [*self.state[name], _digest(part)]}):
            self.send("POST", f"{path}/rows", files={"file": part})

    def delete_dataset(self):
        name, path = self._one()
        with self.writing("delete_dataset", self.without(name)):
            self.send("DELETE", path)

    def check(self):
        items = self.server.get("/datasets")["items"]
        self.ids = {item["name"]: item["id"] for item in items}
        self.settle(
            {item["name"]: (item["rows"], item["sha256"]) for item in items},
            lambda state: {
                name: (50 * len(parts), _digest("".join(parts).encode()) if parts[1:] else parts[0])
                for name, parts in state.items()
            },
        )
        files = self.server.files.datasets
        stored = {_digest(files.read(key)) for key in files.written_at()}
        assert {part for parts in self.state.values() for part in parts} <= stored

    def check_at_the_end(self):
        self.check()
        for name, parts in self.state.items():
            trained = self.server.train(name, "fisher", dataset=self.ids[name])
            assert trained["rows"] == 50 * len(parts)


class Outcomes(Ledger):
    """The state says, for each batch of five ids, whether its outcome bore the answer out."""

    writes = ("report_outcomes", "correct_outcomes", "delete_answers")

    def __init__(self, server, name, bundles):
        super().__init__(server, name)
        self.path, (self.model, self.bundle) = f"/models/{name}", next(iter(bundles.items()))

    def choices(self):
        return self.writes[:2]  # a deletion waits for over a second before it writes

    def _ids(self, *batches):
        return [5 * batch + at for batch in batches for at in range(5)]

    def _tell(self, outcomes):
        labels = [f"{self.model}-{is_right}" for is_right in outcomes.values() for _ in range(5)]
        told = {"ids": self._ids(*outcomes), "labels": labels}
        receipt = self.send("POST", f"{self.path}/outcomes", json=told)
        assert receipt["matched"] == len(labels)
        return receipt["corrected"]

    def _one(self):
        if not self.state:
            self.report_outcomes()
        return self.random.choice(list(self.state)[-10:])

    def report_outcomes(self):
        batch, is_right = self.tag(), self.random.random() < 0.5
        asked = {"model": self.name, "rows": [[59, 3]] * 5, "ids": self._ids(batch)}
        self.send("POST", "/predict", json=asked)  # a crash may lose answers that have no outcome
        with self.writing("report_outcomes", self.state | {batch: is_right}):
            self._tell({batch: is_right})

    def correct_outcomes(self):
        batch = self._one()
        with self.writing("correct_outcomes", self.state | {batch: not self.state[batch]}):
            assert self._tell({batch: not self.state[batch]}) == 5

    def delete_answers(self):
        batch = self._one()
        with self.writing("delete_answers", self.without(batch)):
            self.send("POST", f"{self.path}/answers/delete", json={"ids": self._ids(batch)})

    def check(self, latest=10):
        if not self.sent and self.http.get(self.path).status_code == 404:
            self.send(
                "POST", "/models/import", data={"name": self.name}, files={"file": self.bundle}
            )
        (version,) = self.server.get(f"{self.path}/performance")["versions"]
        right = version["outcomes"] and round(version["outcomes"] * version["metrics"]["accuracy"])
        self.settle(
            (version["outcomes"], right), lambda state: (5 * len(state), 5 * sum(state.values()))
        )
        if self.state:  # the rows agree with those sums
            assert self._tell(dict(list(self.state.items())[-latest:])) == 0

    def check_at_the_end(self):
        self.check(len(self.state) + 1)


class Keys(Ledger):
    """The state says whether each key is in use. Only a command writes these."""

    writes = ("create_key", "revoke_key")

    def __init__(self, server, name):
        super().__init__(server, name)
        self.secrets = {}

    def create_key(self):
        name = f"key-{self.tag()}"
        with self.writing("create_key", self.state | {name: True}):
            self.secrets[name] = self.server.command("keys", "create", name).strip()

    def revoke_key(self):
        if not any(self.state.values()):
            self.create_key()
        name = [name for name, is_in_use in self.state.items() if is_in_use][-1]
        with self.writing("revoke_key", self.state | {name: False}):
            self.server.command("keys", "revoke", name)

    def check(self, latest=3, run=None):
        listed = json.loads((run or self.server.command)("keys", "list", "--json"))
        self.settle({key["name"]: key["revoked_at"] is None for key in listed})
        for name, secret in list(self.secrets.items())[-latest:]:
            response = self.http.get(
                "/models?limit=1", headers={"Authorization": f"Bearer {secret}"}
            )
            assert response.status_code == (200 if self.state[name] else 401)

    def check_at_the_end(self):
        self.check(len(self.secrets), lambda *words: self.server.cli(*words).stdout)
