"""The command of the Kubernetes Job, run for each index as its pods would."""

import subprocess
from pathlib import Path

import yaml
from support import BINARY, ROOT, feed


def test_the_pods_together_write_the_feed(corpus: str) -> None:
    job = yaml.safe_load((ROOT / "deploy/feed-job.yaml").read_text())["spec"]
    (container,) = job["template"]["spec"]["containers"]
    index, count = container["env"]
    assert "job-completion-index" in index["valueFrom"]["fieldRef"]["fieldPath"]
    assert int(count["value"]) == job["completions"]
    Path("feed").mkdir()
    Path("mappings").symlink_to("app")
    line = " ".join(container["args"]).replace(f"$({count['name']})", count["value"])
    for mount in container["volumeMounts"]:
        line = line.replace(f"{mount['mountPath']}", f".{mount['mountPath']}")
    for shard in range(job["completions"]):
        arguments = line.replace(f"$({index['name']})", str(shard)).split()
        subprocess.run([BINARY, *arguments], check=True, timeout=60)
    parts = [Path(f"feed/part-{shard}.jsonl").read_text() for shard in range(job["completions"])]
    assert "".join(parts).split("\n")[:-1] == feed(corpus)
    assert sum(map(bool, parts)) > 8
