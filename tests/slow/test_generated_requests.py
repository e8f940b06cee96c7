"""Valid requests to every route, changed at random. REQUESTS says how many, and SEED which."""

import json
import os
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection
from random import Random

import psutil

from tests.slow.generated.calls import Changes
from tests.slow.generated.own import Own
from tests.slow.generated.stock import Stock
from tests.slow.generated.valid import MODEL, VERSION, Valid, weight_of
from tests.slow.patient_server import PATIENCE, PatientServer

REQUESTS, SEED = int(os.environ.get("REQUESTS", 1000)), os.environ.get("SEED", "0")
CALLERS = 6
"""Several, because some routes wait for over a second."""
USES = [f"GET {VERSION}{end}" for end in ("", "/export", "/export", "/mistakes", "/thresholds")]
USES += [f"POST {VERSION}/evaluate", f"GET {MODEL}/drift", f"POST {MODEL}/invocations"]
DOCUMENTED = {(503, "unavailable"), (503, "not_ready"), (507, "write_failed")}


def fault_in(method, target, response, content):
    """What is wrong with an answer, if anything."""
    status, kind = response.status, response.getheader("Content-Type", "")
    if method == "HEAD" or status == 204 or (status < 400 and kind != "application/json"):
        return status == 500 and "a 500"
    try:
        document = json.loads(content, parse_constant=int)  # which refuses NaN and Infinity
    except ValueError:
        return f"a {status} that is not JSON"
    if status < 400:
        return None
    if target.partition("?")[0].split("/")[1] == "v2":  # that protocol has errors of its own
        is_problem, is_documented = bool(document.get("error")), status in (503, 507)
    else:
        is_problem = kind == "application/problem+json" and document["status"] == status
        is_problem = is_problem and document["code"] and document["detail"]
        is_documented = (status, document.get("code")) in DOCUMENTED
    if status >= 500 and not is_documented:
        return f"a {status}"
    return not is_problem and f"a {status} without a problem document"


def kept_short(call):
    if call.route == "POST /train" and isinstance(call.body, dict):
        budget = call.body.get("budget", 1)
        if type(budget) in (int, float) and 0.2 < budget <= 86_400:
            call.body = call.body | {"budget": 0.2}
    return call


class Caller:
    def __init__(self, server, stock, number):
        self.server, self.stock, self.own = server, stock, Own(server, stock, number)
        self.connection = HTTPConnection("127.0.0.1", server.port, timeout=PATIENCE)
        self.statuses, self.faults, self.used_at = Counter(), [], 0

    def send(self, call, changes=None):
        """The status, and the answer if that is JSON."""
        request = kept_short(call).encoded()
        method, target, headers, body = changes.on_the_wire(*request) if changes else request
        while True:
            response, content = self._exchange(method, target, self.server.headers | headers, body)
            if response.status != 429:
                break
            time.sleep(min(float(response.headers["Retry-After"]), 0.5))
        self.statuses[response.status] += 1
        if fault := fault_in(method, target, response, content):
            request_id = response.getheader("X-Request-Id")
            self.faults.append(
                f"{call.route} gave {fault}: {content[:300]}\n  {request_id} {method} "
                f"{target[:300]} {headers!s:.300} {body!s:.500} … {str(body)[500:][-400:]}"
            )
        answer = None
        if response.status < 300 and method == request[0]:
            with suppress(ValueError):
                answer = json.loads(content)
            self.own.note(call, answer)
        return response.status, answer

    def _exchange(self, method, target, headers, body):
        if time.monotonic() > self.used_at + 2:  # or the server might close it as we send
            self.connection.close()
        self.connection.request(method, target, body or None, headers)
        response = self.connection.getresponse()
        content, self.used_at = response.read(), time.monotonic()
        if response.status >= 500:
            self.connection.close()
        return response, content

    def succeeds_at(self, route):
        draws = (Valid(Random(f"{route} {at}"), self.stock, self.own) for at in range(100))
        return any(self.send(valid.call(route))[0] < 300 for valid in draws)

    def work(self, routes):
        weights, turn = list(map(weight_of, routes)), 0
        with closing(self.connection):
            while self.statuses.total() < REQUESTS / CALLERS:
                random = Random(f"{SEED} {self.own.number} {(turn := turn + 1)}")
                valid = Valid(random, self.stock, self.own)
                call = valid.call(random.choices(routes, weights)[0])
                changes = Changes(random, self.stock.document)
                for _ in range(random.choice([0, 1, 1, 1, 1, 1, 2, 2, 3])):
                    changes.apply(call)
                status, answer = self.send(call, changes)
                if status == 201 and call.route in ("POST /train", "POST /models/import"):
                    self.use(answer.get("model", answer), valid, random)

    def use(self, version, valid, random):
        """A model that an odd request made must work too."""
        if version is None:  # another caller chose the same name, and has deleted it
            return
        for route in ["POST /predict"] * 3 + random.sample(USES, 3):
            call = valid.call(route) if valid.subject.labels else valid.call("POST /transform")
            named = {"version": version["version"]}
            if call.path:
                call.path |= named | {"name": version["name"]}
            else:
                call.body |= named | {"model": version["name"]}
            self.send(call)
        if version["name"] != self.own.new or random.random() < 0.3:
            self.own.delete(version["name"])


def failed_jobs(server):
    server.wait_for_jobs()
    page = {}
    while page.get("cursor", 0) is not None:
        found = server.get("/jobs", status="failed", limit=1000, **page)
        yield from found["items"]
        page = {"cursor": found["next"]}


def tracebacks(log):
    """The first of each that differs."""
    entries = [json.loads(line) for line in log.splitlines() if '"traceback"' in line]
    found = {(entry["error"], entry["traceback"][-600:]): entry for entry in reversed(entries)}
    unhandled = [log[log.index("Traceback (") :][:3000]] if "Traceback (" in log else []
    return unhandled + [
        f"{entry['message']}, {entry.get('request_id')}: {error}\n{entry['traceback'][-1500:]}"
        for (error, _), entry in found.items()
    ]


def cpu_seconds(server):
    parent, seconds = psutil.Process(server.process.pid), time.process_time()
    for process in (parent, *parent.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])
    return seconds


def test_no_request_gets_a_500(tmp_path):
    settings = {"api_key": "open-sesame", "default_model": "vectors", "train_timeout": 120}
    with PatientServer(tmp_path / "models", **settings) as server:
        stock = Stock(server)
        paths = stock.document["paths"]
        routes = [f"{method.upper()} {path}" for path in paths for method in paths[path]]
        assert all(map(weight_of, routes))
        first, *callers = (Caller(server, stock, number) for number in range(CALLERS + 1))
        with closing(first.connection):
            assert [route for route in routes if not first.succeeds_at(route)] == []
        before = cpu_seconds(server)
        with ThreadPoolExecutor(CALLERS) as pool:
            work = [pool.submit(caller.work, routes) for caller in callers]
        statuses = sum((caller.statuses for caller in callers), Counter())
        shares = (f"{status}: {n / statuses.total():.2%}" for status, n in sorted(statuses.items()))
        print(f"{statuses.total():,} requests to {len(routes)} routes;", ", ".join(shares))
        print(f"They took {cpu_seconds(server) - before:.0f} CPU seconds, here and in the server")
        faults = [fault for caller in (first, *callers) for fault in caller.faults]
        faults += [str(job) for job in failed_jobs(server) if job["error"]["cause"] != "input"]
        print(*faults[:50], *(logged := tracebacks(server.log())), sep="\n\n")
        for one in work:
            one.result()
        assert (len(faults), len(logged)) == (0, 0)
