"""What one caller alone may change. Each is made again when it has been used up."""

from urllib.parse import quote

from tests.server import eventually
from tests.slow.patient_server import PATIENCE


class Own:
    def __init__(self, server, stock, number):
        self.server, self.stock, self.number = server, stock, number
        self.new = f"new-{number}"
        """The name for its trainings and imports."""
        self._models, self._has_model, self._dataset = 0, False, None

    def model(self):
        """It has versions 1 to 3, and `production` has moved from 1 to 2."""
        if not self._has_model:
            self.delete(self._name)
            self._models += 1  # a name's version numbers are never reused
            for promote in ("always", "always", "never"):
                self._made("/models/import", self.stock.bundle, name=self._name, promote=promote)
            self._has_model = True
        return self._name

    @property
    def _name(self):
        return f"own-{self.number}-{self._models}"

    def dataset(self):
        self._dataset = self._dataset or self._made("/datasets", **self.stock.tables[0].data)["id"]
        return self._dataset

    def job(self):
        """It waits behind another, because cancelling a running job starts a new process."""
        fields = self.stock.tables[0].data | {"name": self.new, "algorithm": "svm", "wait": 0}
        self._made("/train", **fields, validation=8, search={"C": [1, 2, 4]})
        return self._made("/train", **fields)["id"]

    def delete(self, name):
        response = self.server.http.delete(f"/models/{quote(name, '')}?force=true")
        assert response.status_code in (204, 404), response.text

    def note(self, call, answer):
        """After a call that succeeded."""
        if call.route.startswith("DELETE /models") or call.route.endswith("/rollback"):
            self._has_model = False
        elif call.route.startswith("DELETE /datasets"):
            self._dataset = None
        elif call.route == "POST /datasets" and isinstance(answer, dict) and "id" in answer:
            self.server.http.delete(f"/datasets/{answer['id']}").raise_for_status()

    def _made(self, path, file=None, **fields):
        def admitted():
            response = self.server.post(path, file, **fields)
            return response.status_code != 429 and response

        return eventually(admitted, PATIENCE).raise_for_status().json()
