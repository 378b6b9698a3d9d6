"""A sandbox shows packages, and not the projects around them."""

import json
import sysconfig
import venv

from deployment import CLOCK_PROOF
from samples import HONEST, TASK

from scripts import verdict


def test_an_editable_installation_shows_only_its_package(real):
    project = real.folder / "project"
    venv.create(project, symlinks=True)  # As `python -m venv .` does.
    (packages,) = project.glob("lib/python3*/site-packages")
    (packages / "paths.pth").write_text(f"{sysconfig.get_path('purelib')}\n{project}\n")
    record = packages.relative_to(real.folder) / "my_ops-1.dist-info"
    real.save(record / "METADATA", "Name: my-ops\nVersion: 1\n")
    real.save(record / "direct_url.json", json.dumps({"url": project.as_uri()}))
    real.save("project/my_ops/__init__.py", "")
    others = ["rival.py", "kernels/__init__.py", "runs/best.py", ".env"]
    for name in others:
        real.save(f"project/{name}", "")
    looking = f"""import my_ops, os
assert not any(os.path.exists({str(project)!r} + '/' + name) for name in {others})
assert not os.listdir('/usr/src')
"""
    python = {"SCRUTINEER_PYTHON": str(project / "bin/python")}
    files = [real.save("k.py", looking + HONEST), "--task", real.save("t.py", TASK)]
    terms = ["--device", "cpu", "--rules", CLOCK_PROOF]
    (review,) = real.json("review", *files, *terms, **python)
    assert verdict(review) == "ACCEPTED", review.get("failure")

    (real.folder / "more").mkdir()
    parts = real.json("doctor", "--mount", "more", **python)
    (mounts,) = (part["detail"].split("\n") for part in parts if part["name"] == "sandbox")
    assert {"/usr", f"{project}/my_ops", f"{real.folder}/more"} <= set(mounts)
    assert str(project) not in mounts
