"""The Grafana dashboard asks only for what a real node reports, in queries that Prometheus accepts."""

import json
import re
import ssl
import subprocess
from collections import defaultdict
from pathlib import Path

import httpx
from tls_node import node_serving, run

from testnet import FALSE, TRUE

ROOT = Path(__file__).parents[2]
DASHBOARD = json.loads((ROOT / "deploy/grafana.json").read_text())
QUERIES = [target["expr"] for panel in DASHBOARD["panels"] for target in panel.get("targets", [])]


def test_prometheus_accepts_every_query(tmp_path):
    rules = [
        {"record": f"query_{number}", "expr": query.replace("$__rate_interval", "1m")}
        for number, query in enumerate(QUERIES)
    ]
    (tmp_path / "rules.yml").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    report = subprocess.check_output(["promtool", "check", "rules", tmp_path / "rules.yml"], text=True)
    assert f"SUCCESS: {len(QUERIES)} rules found" in report


def scrape_after_verdicts(testnet):
    headers = {"Authorization": f"Bearer {testnet.token}"}
    with httpx.Client(base_url=testnet.apis[0], headers=headers, timeout=60) as http:
        for belief in (TRUE, FALSE):
            http.post("/v1/beliefs", json={"content": belief}).raise_for_status()
        return http.get("/metrics").text


def scrape_under_tls(folder):
    subprocess.run([ROOT / "deploy/certificate.sh", folder, "localhost"], check=True)
    with node_serving(folder) as port:
        run(folder, f"login ann --key ann.key --network network.json --ca ca.pem --node https://localhost:{port}")
        run(folder, "actor add prometheus")
        token = (folder / ".credence/actors/prometheus.token").read_text().strip()
        trust = ssl.create_default_context(cafile=folder / "ca.pem")
        headers = {"Authorization": f"Bearer {token}"}
        return httpx.get(f"https://localhost:{port}/metrics", headers=headers, verify=trust, timeout=60).text


def test_nodes_report_every_metric_and_label_that_it_queries(testnet, tmp_path):
    scrapes = scrape_after_verdicts(testnet) + scrape_under_tls(tmp_path)
    # Prometheus adds the instance itself.
    reported = defaultdict(lambda: {"instance"})
    for name, labels in re.findall(r"^(credence_\w+)(\S*) ", scrapes, re.MULTILINE):
        reported[name].update(re.findall(r'(\w+)="', labels))

    queried = set(re.findall(r"credence_\w+", json.dumps(DASHBOARD)))
    assert queried and queried <= reported.keys()
    for query in QUERIES:
        for label in re.findall(r"by \((\w+)\)", query):
            assert all(label in reported[name] for name in re.findall(r"credence_\w+", query)), query
