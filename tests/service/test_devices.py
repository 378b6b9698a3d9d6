"""A CPU's time is a score only where somebody chose the CPU, or there has never been a GPU."""

import subprocess

import pytest
from deployment import CLOCK_PROOF, until
from samples import HONEST as PLAIN
from samples import TASK

from scripts import HONEST, cause, request, verdict

ON_GPU = HONEST + "# run: environment { device_kind: DEVICE_KIND_CUDA }\n"


def lose_the_gpus(here):
    server = here.serve("--no-worker")
    here.worker(server.address, SCRIPTED_GPU="1")
    assert server.api.RunReview(**request())["environment"]["deviceName"] == "GPU"
    for daemon in here.daemons:
        daemon.kill()
    here.sql("UPDATE gpu_sighting SET seen = seen - 3600 * 1000000")


def test_a_fleet_that_has_had_gpus_never_falls_back_on_a_cpu(here):
    lose_the_gpus(here)
    server = here.serve("--no-worker")
    here.worker(server.address)
    waiting = server.api.SubmitReview(**request())
    assert verdict(server.api.RunReview(**request(device="DEVICE_KIND_CPU"))) == "ACCEPTED"
    assert server.api.GetReview(id=waiting["id"])["state"] == "REVIEW_STATE_QUEUED"
    answered = here.serve().api.finished(waiting)
    assert (verdict(answered), cause(answered)) == ("INCONCLUSIVE", "NO_DEVICE")


def test_the_operator_may_choose_the_cpu(here):
    lose_the_gpus(here)
    assert verdict(here.serve("--device", "cpu").api.RunReview(**request())) == "ACCEPTED"


def test_running_a_gpus_review_again_takes_a_gpu(here):
    (review,) = here.json("review", here.save("k.py", ON_GPU), "--task", "gelu", SCRIPTED_GPU="1")
    assert here.run("rereview", review["id"], "--run").returncode == 3
    api = here.serve().api
    api.Rereview(id=review["id"], run=True)
    until(lambda: len(api.GetReview(id=review["id"])["judgements"]) == 3)
    assert api.GetReview(id=review["id"])["environment"]["deviceName"] == "GPU"


@pytest.mark.parametrize(
    "answer, expected",
    [(100, "ACCEPTED"), (803, "INCONCLUSIVE"), (0, "INCONCLUSIVE"), (None, "INCONCLUSIVE")],
    ids=["no device", "mismatched driver", "too old", "damaged library"],
)
def test_only_a_driver_that_finds_no_device_means_no_gpu(real, answer, expected):
    library = real.folder / real.save("driver/libcuda.so.1", "damaged" * 100)
    if answer is not None:
        source = f"int cuInit(unsigned flags) {{ return {answer}; }}".encode()
        subprocess.run(["cc", "-shared", "-o", library, "-x", "c", "-"], input=source, check=True)
    files = [real.save("k.py", PLAIN), "--task", real.save("t.py", TASK), "--rules", CLOCK_PROOF]
    (review,) = real.json("review", *files, LD_LIBRARY_PATH=str(library.parent))
    assert verdict(review) == expected
    if expected == "INCONCLUSIVE":
        assert cause(review) == "NO_DEVICE" and review["failure"]["retryable"]
        assert ("803" in review["failure"]["message"]) == (answer == 803)
