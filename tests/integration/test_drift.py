import numpy as np


def traffic(seed, size, centre=0.0, towns="abc"):
    random = np.random.default_rng(seed)
    return [
        {
            "size": random.normal(centre),
            "steady": random.normal(),
            "town": random.choice(list(towns)),
            "currency": "yen",
        }
        for _ in range(size)
    ]


def test_drift_names_what_moved_and_stores_no_row(server, name):
    rows = traffic(0, 500)
    for _ in range(2):
        labels = [row["size"] > 0 for row in rows]
        server.post("/train", name=name, rows=rows, labels=labels, ignore=["currency"], budget=2)
    assert server.http.get(f"/models/{name}/drift").json()["rows"] == 0

    server.predict(name, version=1, rows=traffic(1, 300))
    server.predict(
        name, rows=traffic(2, 300, centre=1.5, towns=["a", "zanzibar"]), include=["probabilities"]
    )
    calm, moved = (server.http.get(f"/models/{name}/drift?version={at}").json() for at in (1, 2))
    assert (calm["rows"], calm["requests"], calm["drifted"]) == (300, 1, False)
    columns = {column["name"]: column for column in moved["columns"]}
    assert [name for name, column in sorted(columns.items()) if column["drifted"]] == [
        "size",
        "town",
    ]
    assert 0.4 < columns["town"]["new"] < 0.6
    assert moved["predictions"]["drifted"]
    (unchecked,) = moved["unchecked"]
    assert (unchecked["name"], "left out" in unchecked["reason"]) == ("currency", True)
    (day,) = server.get(f"/models/{name}/drift?days=397")["by_day"]
    assert (day["rows"], day["drifted_columns"]) == (300, ["size", "town"])
    assert not [
        p for p in server.data_dir.rglob("*") if p.is_file() and b"zanzibar" in p.read_bytes()
    ]
