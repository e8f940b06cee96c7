"""What the server holds for all callers, who only read it."""

from tests.slow.generated.subjects import skops_file, subjects


class Stock:
    def __init__(self, server):
        self.document, self.catalogue = server.get("/openapi.json"), server.get("/algorithms")
        self.tables, self.kernels = subjects()
        self.model_files = [skops_file(self.tables[0])]
        for subject in self.tables + self.kernels:
            if subject.training:
                server.train(subject.name, **subject.training, **subject.data)
                self.model_files.append(self._export(server, subject.name, training_rows=True))
            else:
                server.post("/models/import", self.model_files[0], name=subject.name)
            server.set_alias(subject.name, 1).raise_for_status()
        self.bundle = self.model_files[1]
        self.model_files += [self._export(server, "vectors", format="libsvm")] * 4
        self.model_files += self.model_files[:6] * 3
        self.job = server.get("/jobs")["items"][0]["id"]
        self.dataset = server.post("/datasets", **self.tables[0].data).json()["id"]

    @staticmethod
    def _export(server, name, **query):
        path = f"/models/{name}/versions/1/export"
        return server.http.get(path, params=query).raise_for_status().content
