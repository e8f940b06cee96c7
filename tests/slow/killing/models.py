"""The writes that make, release and delete versions."""

from tests.slow.killing.ledger import Ledger


def table(tag):
    """Its labels say which request made the version."""
    rows = [[at, at % 7] for at in range(60)]
    return {"rows": rows, "labels": [f"{tag}-{at >= 30}" for at in range(60)]}


class Releases(Ledger):
    """The state has each version's tag by its number, and under "alias" the production version."""

    writes = ("import_model", "move_alias", "delete_alias", "delete_version", "delete_model")

    def __init__(self, server, name, bundles):
        super().__init__(server, name)
        self.bundles, self.path, self.newest = bundles, f"/models/{name}", 0

    def choices(self):
        return ["delete_version"] if len(self.state) > 5 else self.writes

    def _spare(self):
        while len(self.state) < 3:
            self.import_model()
        numbers = self.state.keys() - {"alias", self.state.get("alias")}
        return self.random.choice(sorted(numbers))

    def import_model(self):
        tag, promote = (
            self.random.choice(list(self.bundles)),
            self.random.choice(["always", "never"]),
        )
        number, form = self.newest + 1, {"name": self.name, "promote": promote}
        state = self.state | {number: tag} | ({"alias": number} if promote == "always" else {})
        with self.writing("import_model", state):
            made = self.send("POST", "/models/import", data=form, files={"file": self.bundles[tag]})
        assert made["version"] == number, "a number was skipped or used again"
        self.newest = number

    def move_alias(self):
        version = self._spare()
        with self.writing("move_alias", self.state | {"alias": version}):
            self.send("PUT", f"{self.path}/aliases/production", json={"version": version})

    def delete_alias(self):
        if "alias" not in self.state:
            self.move_alias()
        with self.writing("delete_alias", self.without("alias")):
            self.send("DELETE", f"{self.path}/aliases/production")

    def delete_version(self):
        version = self._spare()
        with self.writing("delete_version", self.without(version)):
            self.send("DELETE", f"{self.path}/versions/{version}")

    def delete_model(self):
        self._spare()
        with self.writing("delete_model", {}):
            self.send("DELETE", f"{self.path}?force=true")

    def check(self):
        self.settle(versions_of(self.server, self.name))
        self.newest = max(self.state.keys() - {"alias"} | {self.newest})


def versions_of(server, name):
    """Each listed version must load, and give the labels of one request."""
    response, found = server.http.get(f"/models/{name}/versions?limit=1000"), {}
    for item in [] if response.status_code == 404 else response.raise_for_status().json()["items"]:
        low, high = server.predict(name, version=item["version"], rows=[[0, 0], [59, 3]])["labels"]
        found[item["version"]] = tag = int(low.partition("-")[0])
        assert (low, high) == (f"{tag}-False", f"{tag}-True")
        found |= {"alias": item["version"]} if item["aliases"] else {}
    return found


class Trainings(Ledger):
    """The state has each version's tag by its number. Jobs add to it in their own time."""

    writes = ("train", "queue", "cancel")

    def __init__(self, server, name):
        super().__init__(server, name)
        self.jobs, self.deleted, self.cancelled = {}, set(), set()

    def choices(self):
        if len(self.state) > 3:
            return ["_delete"]
        return ["train"] if len(self.jobs) > 2 else ["train", "queue"]

    def _submit(self, kind, wait):
        tag, algorithm = self.tag(), self.random.choice(["svm", "fisher", "nearest_prototype"])
        body = {"name": self.name, "algorithm": algorithm, "wait": wait, **table(tag)}
        with self.writing(kind, dict(self.state)):
            job = self.send("POST", "/train", json=body)
        if job["model"]:
            self.state[job["model"]["version"]] = tag
        else:
            self.jobs[job["id"]] = tag
        return job["id"]

    def train(self):
        self._submit("train", 500)

    def queue(self):
        return self._submit("queue", 0)

    def cancel(self):
        status = 409
        while status == 409:  # it had already ended
            self.queue()
            job_id = self.queue()
            with self.writing("cancel", self.state):
                status = self.http.post(f"/jobs/{job_id}/cancel").status_code
        assert status == 200
        self.cancelled.add(self.jobs[job_id])

    def _delete(self):
        version = min(self.state)
        tag = self.state[version]
        with self.writing("delete_version", self.without(version)):
            self.send("DELETE", f"/models/{self.name}/versions/{version}")
        self.deleted.add(tag)

    def check(self):
        for job_id, tag in list(self.jobs.items()):
            self._check_job(self.server.get(f"/jobs/{job_id}"), tag)
        found = versions_of(self.server, self.name)
        for version in self.state.keys() - self.asked.keys() - found.keys():
            self.deleted.add(self.state.pop(version))
        assert self.state.items() <= found.items(), "an acknowledged version is lost"
        assert not (self.deleted | self.cancelled) & {*found.values()}, "a version is back"
        assert len({*found.values()}) == len(found), "a job made two versions"
        self.state = self.asked = found
        self.doing = None

    def _check_job(self, job, tag):
        if tag in self.cancelled:
            assert job["status"] == "cancelled"
        elif job["status"] == "failed":
            assert (job["error"]["code"], job["retries"]) == ("interrupted", 1)
        elif job["status"] == "succeeded" and job["model"]:
            version = job["model"]["version"]
            if version not in self.state:
                self.state[version] = self.asked[version] = tag
            assert self.state[version] == tag
        elif job["status"] == "succeeded":
            being_deleted = {
                self.state[version] for version in self.state.keys() - self.asked.keys()
            }
            assert tag in self.deleted | being_deleted, "a job's version is lost"
        if job["finished_at"]:
            del self.jobs[job["id"]]

    def check_at_the_end(self):
        self.check()
        assert not self.jobs
