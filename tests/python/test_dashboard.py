"""The Grafana dashboard asks only for what a real node reports, in queries that Prometheus accepts."""

import json
import re
import subprocess
from pathlib import Path

import httpx

from testnet import FALSE, TRUE

DASHBOARD = json.loads((Path(__file__).parents[2] / "deploy/grafana.json").read_text())
QUERIES = [target["expr"] for panel in DASHBOARD["panels"] for target in panel.get("targets", [])]


def test_prometheus_accepts_every_query(tmp_path):
    rules = [
        {"record": f"query_{number}", "expr": query.replace("$__rate_interval", "1m")}
        for number, query in enumerate(QUERIES)
    ]
    (tmp_path / "rules.yml").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    report = subprocess.check_output(["promtool", "check", "rules", tmp_path / "rules.yml"], text=True)
    assert f"SUCCESS: {len(QUERIES)} rules found" in report


def test_a_node_reports_every_metric_and_label_that_it_queries(testnet):
    with httpx.Client(
        base_url=testnet.apis[0], headers={"Authorization": f"Bearer {testnet.token}"}, timeout=60
    ) as http:
        for belief in (TRUE, FALSE):
            http.post("/v1/beliefs", json={"content": belief}).raise_for_status()
        scrape = http.get("/metrics").text
    reported = {}
    for name, labels in re.findall(r"^(credence_\w+)(\S*) ", scrape, re.MULTILINE):
        # Prometheus adds the instance itself.
        reported[name] = {"instance", *re.findall(r'(\w+)="', labels)}
    # A testnet has no TLS. tests/monitoring.rs covers this metric.
    reported["credence_tls_expiry_time_seconds"] = {"instance"}

    queried = set(re.findall(r"credence_\w+", json.dumps(DASHBOARD)))
    assert queried and queried <= reported.keys()
    for query in QUERIES:
        for label in re.findall(r"by \((\w+)\)", query):
            assert all(label in reported[name] for name in re.findall(r"credence_\w+", query)), query
