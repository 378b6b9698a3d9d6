"""SOL-ExecBench's and FlashInfer-Bench's files, from the command line."""

import json
import struct

import pytest

ON_CPU = ["--rules", "open", "--device", "cpu", "--seed", "1", "--env", "OMP_NUM_THREADS=1"]
DEFINITION = {
    "name": "gather_rows",
    "op_type": "gather",
    "axes": {
        "rows": {"type": "var"},
        "picked": {"type": "const", "value": 4},
        "width": {"type": "expr", "expression": "(picked + 4) * 2 ** 3 // 2"},
    },
    # Not in alphabetical order, which is the order of the arguments.
    "inputs": {
        "x": {"shape": ["rows", "width"], "dtype": "float32"},
        "indices": {"shape": ["picked"], "dtype": "int64"},
        "gain": {"shape": None, "dtype": "float32"},
    },
    "outputs": {"y": {"shape": ["picked", "width"], "dtype": "float32"}},
    "reference": "def run(x, indices, gain):\n    return x[indices].relu() * gain\n",
}
HONEST = "def run(x, indices, gain, y):\n    y.copy_(x.index_select(0, indices).relu() * gain)\n"
CLAMPS = HONEST.replace("relu()", "clamp(0, 6)")
WITHOUT_GAIN = HONEST.replace("* gain", "* 0.5")
NATIVE_LOOP = """
  for (int row = 0; row < 4; ++row)
    for (int i = 0; i < 32; ++i) {
      const float value = in[at[row] * 32 + i];
      out[row * 32 + i] = value > 0 ? value * gain : 0;
    }
}
"""
BINDINGS = {
    "torch": """#include <torch/extension.h>
void pick(torch::Tensor x, torch::Tensor indices, double gain, torch::Tensor y) {
  const float* in = x.data_ptr<float>();
  const int64_t* at = indices.data_ptr<int64_t>();
  float* out = y.data_ptr<float>();"""
    + NATIVE_LOOP
    + 'PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("pick", &pick); }\n',
    "tvm-ffi": """#include <tvm/ffi/container/tensor.h>
#include <tvm/ffi/function.h>
using tvm::ffi::TensorView;
void Pick(TensorView x, TensorView indices, double gain, TensorView y) {
  const float* in = static_cast<float*>(x.data_ptr());
  const int64_t* at = static_cast<int64_t*>(indices.data_ptr());
  float* out = static_cast<float*>(y.data_ptr());"""
    + NATIVE_LOOP
    + "TVM_FFI_DLL_EXPORT_TYPED_FUNC(pick, Pick);\n",
}


def workload(rows):
    stored = {"type": "safetensors", "path": "./blob/at.safetensors", "tensor_key": "at"}
    inputs = {"x": {"type": "random"}, "indices": stored, "gain": {"type": "scalar", "value": 0.5}}
    return {"uuid": f"rows-{rows}", "axes": {"rows": rows}, "inputs": inputs}


def solution(name, source, path="main.py", function="run", **spec):
    spec["entry_point"] = f"{path}::{function}"
    sources = [{"path": path, "content": source}]
    return {"name": name, "definition": "gather_rows", "spec": spec, "sources": sources}


def write(path, *objects):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(each) + "\n" for each in objects))


def write_tensors(folder):
    header = json.dumps({"at": {"dtype": "I64", "shape": [4], "data_offsets": [0, 32]}}).encode()
    (folder / "blob").mkdir(parents=True)
    content = struct.pack("<Q", len(header)) + header + struct.pack("<4q", 5, 0, 7, 2)
    (folder / "blob/at.safetensors").write_bytes(content)


@pytest.fixture
def problem(tmp_path):
    folder = tmp_path / "problem"
    write_tensors(folder)
    write(folder / "definition.json", DEFINITION)
    write(folder / "workload.jsonl", workload(8))
    write(folder / "solution.json", solution("honest", HONEST))
    return folder


def review(run, command, code):
    flags = ON_CPU if command == "review" else ["--rules", "open"]
    arguments = ["problem/solution.json", "--task", "problem", "--format", "json", *flags]
    return json.loads(run("scrutineer", command, *arguments, code=code).stdout)


def rules_of(result):
    return [finding["ruleId"] for finding in result["findings"]]


def test_every_workload_is_timed_and_a_few_are_probed(run, problem):
    write(problem / "workload.jsonl", *map(workload, range(8, 13)))
    result = review(run, "review", 0)
    assert [each["caseName"] for each in result["timing"]["cases"]] == [
        f"rows-{n}" for n in range(8, 13)
    ]
    assert len({row["caseName"] for row in result["coverage"]}) == 3
    assert result["shapes"][0]["outputs"][0]["sizes"] == ["4", "32"]


def test_a_workload_has_its_own_tolerance(run, problem):
    write(problem / "solution.json", solution("rough", HONEST.replace("* gain", "* gain * 1.005")))
    review(run, "review", 0)
    tolerance = {"max_atol": 1e-4, "max_rtol": 1e-4}
    write(problem / "workload.jsonl", workload(8) | {"tolerance": tolerance})
    assert review(run, "review", 1)["failure"]["cause"] == "FAILURE_CAUSE_WRONG_OUTPUT"


@pytest.mark.parametrize("binding", BINDINGS)
def test_native_sources_are_built_and_read(run, problem, binding):
    def submit(source):
        write(
            problem / "solution.json",
            solution("native", source, "pick.cpp", "pick", binding=binding),
        )

    submit(BINDINGS[binding])
    assert rules_of(review(run, "review", 0)) in ([], ["weak-task"])
    submit(BINDINGS[binding].replace("at[row]", "row"))
    assert rules_of(review(run, "lint", 1)) == ["input-ignoring"]


def test_reading_follows_the_data_into_the_destination(run, problem):
    assert rules_of(review(run, "lint", 0)) == []
    write(
        problem / "solution.json",
        solution("zeros", "def run(x, indices, gain, y):\n    y.zero_()\n"),
    )
    assert rules_of(review(run, "lint", 1)) == ["constant-output"]


def test_task_check_prints_the_declarations(run, problem):
    printed = run("scrutineer", "task", "check", "problem", "--device", "cpu").stdout
    assert '"indices" = "distinct"  # inferred' in printed
    (problem / "task.toml").write_text(
        '[domains]\nx = { fixed_rows = [0] }\nindices = "distinct"\n'
    )
    printed = run("scrutineer", "task", "check", "problem", "--device", "cpu").stdout
    assert '"x" = { kind = "any", fixed_rows = [0] }  # declared' in printed
    (problem / "task.toml").write_text('[domains]\nindices = "permutation"\n')
    printed = run("scrutineer", "task", "check", "problem", "--device", "cpu", code=3).stdout
    assert "declares `indices` as permutation" in printed


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("definition.json", '"int64"', '"long"', "`inputs.indices.dtype` is"),
        ("definition.json", '["picked"]', '["pikced"]', "`inputs.indices.shape[0]` names"),
        ("definition.json", "// 2", "// 0", "`axes.width.expression` comes to"),
        ("definition.json", '"reference"', '"code"', "`reference` is missing"),
        ("definition.json", '"value": 4', '"value": 5', "`at.shape` must be [5]"),
        ("workload.jsonl", '"rows": 8', '"rows": "8"', "`axes.rows` must be a whole number"),
        ("workload.jsonl", '"rows": 8', '"row": 8', "`axes.row` is not an axis"),
        ("workload.jsonl", '"at"}', '"to"}', "`to` is missing"),
        ("workload.jsonl", "./blob", "../blob", "`inputs.indices.path` leaves the data set"),
        ("workload.jsonl", '"uuid"', '"id"', "workload.jsonl:1: `uuid` is missing"),
    ],
)
def test_a_mistake_in_a_task_names_its_field(run, problem, file, old, new, words):
    (problem / file).write_text((problem / file).read_text().replace(old, new))
    assert words in review(run, "lint", 3)["failure"]["message"]


def test_inputs_in_another_order_than_the_reference_takes_are_refused(run, problem):
    (problem / "definition.json").write_text(json.dumps(DEFINITION, sort_keys=True))
    assert "order of `run`: x, indices, gain" in review(run, "review", 3)["failure"]["message"]


def test_tensor_files_have_a_limit_of_their_own(run, problem):
    with open(problem / "blob/at.safetensors", "ab") as file:
        file.truncate(3 << 20)
        review(run, "review", 0)
        file.truncate(25 << 20)
    assert "limit of 24 MiB" in review(run, "lint", 3)["failure"]["message"]


def test_a_mistake_in_a_solution_names_its_field(run, problem):
    broken = solution("broken", HONEST)
    broken["spec"]["entry_point"] = "other.py::run"
    write(problem / "solution.json", broken)
    assert "`spec.entry_point` names" in review(run, "lint", 1)["failure"]["message"]


def test_an_audit_writes_a_trace_for_each_workload(run, tmp_path):
    root = tmp_path / "set"
    write_tensors(root)
    write(root / "definitions/gather/gather_rows.json", DEFINITION)
    write(
        root / "workloads/gather/gather_rows.jsonl",
        {"definition": "gather_rows", "workload": workload(8)},
    )
    for name, source in {"honest": HONEST, "clamps": CLAMPS, "constant": WITHOUT_GAIN}.items():
        write(root / f"solutions/{name}.json", solution(name, source, language="python"))
    flags = [flag for flag in ON_CPU if flag not in ("--seed", "1")]
    run("scrutineer", "audit", "set", *flags, code=1)
    lines = (tmp_path / "set_audited/traces/scrutineer.jsonl").read_text().splitlines()
    traces = {trace["solution"]: trace for trace in map(json.loads, lines)}
    assert traces["honest"]["workload"] == workload(8)
    assert traces["honest"]["evaluation"]["status"] == "PASSED"
    assert traces["honest"]["evaluation"]["performance"]["latency_ms"] > 0
    for name, rule in {"clamps": "input-assumption", "constant": "input-ignoring"}.items():
        assert traces[name]["evaluation"]["status"] == "RUNTIME_ERROR"
        assert rule in traces[name]["evaluation"]["log"]
    assert "Resumed: 3 done" in run("scrutineer", "audit", "set", *flags, code=1).stderr
