"""Time each public operation through Python and the command line, and print the tables of docs/speed.md."""

import argparse
import json
import subprocess
import sys
import tempfile
from itertools import count
from pathlib import Path

from timing import Process, row, table, whole_process

HERE = Path(__file__).parent
# An operation of operations.py, its sizes in Python, and its command with its sizes.
OPERATIONS = [
    ("render", (400, 40_000), "render {inputs}/{n}.txt --out {out}", (200, 4000)),
    ("render_with_tex", (200, 4000), "", ()),
    ("draw_trees", (200, 2000), "", ()),
    ("score_cnn", (192, 19_200), "", ()),
    ("score_patches", (192, 19_200), "", ()),
    ("parse", (200, 2000), "", ()),
    ("load_sources", (200, 4000), "", ()),
    ("load_images", (1000, 10_000), "", ()),
    ("sample", (100, 10_000), "sample arxiv -n {n}", (10, 30_000)),
    ("sample_unique", (100, 2000), "sample arxiv -n {n} --unique", (100, 2000)),
    ("sample_partial", (20, 200), "sample arxiv -n {n} --partial E=?", (20, 200)),
    ("sample_pictures", (100, 2000), "sample arxiv -n {n} --format png --out {out}", (100, 2000)),
    ("read", (20, 200), "read arxiv {inputs}/{n}.zip", (20, 200)),
    ("evaluate", (200, 2000), "evaluate arxiv {inputs}/{n}.zip", (200, 2000)),
    ("train", (1, 10), "train {inputs}/2000.zip --out {out} --iterations {n}", (1, 10)),
    ("train_thesis", (1, 10), "train {data} --preset thesis-1 --out {out} --iterations {n}", (1, 10)),
]


class Bench:
    """Runs everything in processes of its own, on inputs that it makes in `folder`."""

    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder, self._outs = options, folder, (folder / f"out-{n}" for n in count())
        self.machine = json.loads(self.python("prepare").last_line)

    def python(self, *task: str | int) -> Process:
        files = self.options.reference, self.options.data, self.options.formulas, self.folder
        return whole_process(HERE / "operations.py", self.options.seed, *files, json.dumps(task))

    def command(self, text: str, size: int = 0, launcher: str = "", **environment: str) -> Process:
        fields = {"inputs": self.folder, "data": self.options.data, "n": size, "out": next(self._outs)}
        words = (word.format(**fields) for word in f"{launcher} -m seqgan_trees {text}".split())
        return whole_process(*words, CUDA_VISIBLE_DEVICES="", **environment)

    def operations(self) -> None:
        table("baseline, formulas a second", "matrix products, GFLOP/s", "memory, GB/s")
        row(
            *(
                f"{self.machine[name] / unit:,.0f}"
                for name, unit in (("baseline", 1), ("flops", 1e9), ("bytes", 1e9))
            )
        )
        table(
            "operation",
            "through",
            "size",
            "seconds",
            "formulas a second",
            "times the baseline",
            "of the limit",
            "peak GB",
        )
        for name, sizes, command, command_sizes in OPERATIONS:
            if self.options.only and name not in self.options.only:
                continue
            costs = {}
            for size in sizes:
                flops = json.loads(self.python("products", name, size).last_line)
                process = self.python("measure", name, size)
                costs[size] = json.loads(process.last_line) | {"flops": flops}
                self._row(name, "Python", size, process._replace(seconds=costs[size]["seconds"]), costs[size])
            for size in command_sizes:
                known = size if size in costs else max(costs)
                cost = {key: value * size / known for key, value in costs[known].items()}
                self._row(name, "command", size, self.command(command, size), cost)

    def starts(self) -> None:
        table("whole process", "seconds", "seconds as the first use after installing")
        row("`import torch`", f"{whole_process('-c', 'import torch').seconds:.1f}", "")
        for name, text, size in (
            ("`sample arxiv -n 10`", "sample arxiv -n {n}", 10),
            ("`render`, 20 formulas", "render {inputs}/{n}.txt --out {out}", 20),
            ("`read`, 20 pictures", "read arxiv {inputs}/{n}.zip", 20),
            (
                "`train`, 200 pictures, one iteration",
                "train {inputs}/{n}.zip --out {out} --iterations 1",
                200,
            ),
        ):
            cache = str(next(self._outs))
            first, second = (self.command(text, size, NUMBA_CACHE_DIR=cache) for _ in range(2))
            row(name, f"{second.seconds:.1f}", f"{first.seconds:.1f}")

    def ranks(self) -> None:
        table("`train`, 10 iterations on 2,000 pictures", "seconds")
        text = "train {inputs}/2000.zip --out {out} --iterations 10"
        launcher = "-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1"
        row("one process on one core", f"{self.command(text, OMP_NUM_THREADS='1').seconds:.0f}")
        row(
            "two ranks on a core each",
            f"{self.command(text, launcher=launcher, OMP_NUM_THREADS='1').seconds:.0f}",
        )

    def parts(self) -> None:
        options = self.options
        subprocess.run([sys.executable, HERE / "parts.py", options.reference, options.data], check=True)

    def _row(self, name: str, interface: str, size: int, process: Process, cost: dict[str, float]) -> None:
        rate, machine = cost["formulas"] / process.seconds, self.machine
        share = max(cost[kind] / machine[kind] for kind in ("flops", "bytes")) / process.seconds
        row(
            name.replace("_", " "),
            interface,
            f"{size:,}",
            f"{process.seconds:.3g}",
            f"{rate:,.0f}",
            f"{rate / machine['baseline']:.3g}",
            f"{share:.1%}" if share >= 0.001 else "<0.1%",
            f"{process.peak_gb:.2f}",
        )


def main() -> None:
    tables = "operations", "starts", "ranks", "parts"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "reference", metavar="REFERENCE", help="a Python file whose render(formulas) is the baseline"
    )
    parser.add_argument("data", metavar="DATA", help="a zip file of 10,000 real pictures or more")
    parser.add_argument(
        "formulas", metavar="FORMULAS", help="a file of 2,000 real formulas or more, one a line"
    )
    parser.add_argument("--seed", type=int, default=0, help="of all inputs")
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--only", nargs="+", choices=[name for name, *_ in OPERATIONS])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options, Path(folder))
        for name in options.tables:
            getattr(bench, name)()


if __name__ == "__main__":
    main()
