"""What the sandbox adds to a run, and whether it holds up over many. Ratios come from one run.

python benchmarks/sandbox.py [--runs 1000] [--provider bwrap]
"""

import argparse
import collections
import io
import os
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from patchwarden import sandbox
from patchwarden.sandbox.image import rootfs
from patchwarden.sandbox.image.tarstream import Budget, TarStream, write_tar
from patchwarden.sandbox.kernel import cgroup_files

# A shell script, and the exit code and limit that it must end with.
MIX = [
    ("echo ok >&3", 0, None),
    ("sleep 30 & exit 3", 3, None),
    ("(x=xxxxxxxxxxxxxxxx; while [ ${#x} -lt 60000000 ]; do x=$x$x; done); exit 0", None, "memory"),
    ("i=0; while [ $((i += 1)) -lt 40 ]; do sleep 30 & done", None, "processes"),
    ("i=0; while [ $((i += 1)) -lt 400 ]; do echo 0123456789 >&3; done", None, "output"),
]


def seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def overhead(provider: sandbox.Provider, image: sandbox.Image, source: Path) -> None:
    limits = sandbox.Limits(wall_ms=60_000, memory_mb=256)
    argv = (image.programs["node"], "-e", "0")
    job = sandbox.Job(image=image, argv=argv, limits=limits, source=source)
    pairs = [
        (seconds(lambda: subprocess.run(["node", "-e", "0"])), seconds(lambda: provider.run(job)))
        for _ in range(30)
    ]
    bare, ours = (statistics.median(times) for times in zip(*pairs, strict=True))
    print(
        f"Node in the sandbox: {ours / bare:.2f}x bare Node ({ours * 1000:.0f} ms against "
        f"{bare * 1000:.0f} ms; a whole hidden job may take 2.5x)"
    )


def flood(provider: sandbox.Provider, image: sandbox.Image) -> None:
    code = "import os\nfor _ in range(1024): os.write(1, bytes(1 << 20))"
    argv = (image.programs["python"], "-c", code)
    limits = sandbox.Limits(wall_ms=300_000, memory_mb=256)
    outcome = provider.run(sandbox.Job(image=image, argv=argv, limits=limits))
    assert (outcome.exit_code, outcome.limit) == (0, None)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"host memory after 1 GiB was printed: {peak:.0f} MiB (target: under 200)")


def endurance(provider: sandbox.Provider, image: sandbox.Image, runs: int) -> None:
    limits = sandbox.Limits(wall_ms=60_000, memory_mb=16, processes=16, result_bytes=1000)

    def is_right(number: int) -> bool:
        script, code, limit = MIX[number % len(MIX)]
        argv = ("/bin/sh", "-c", script)
        outcome = provider.run(sandbox.Job(image=image, argv=argv, limits=limits))
        return outcome.limit == limit and code in (None, outcome.exit_code)

    open_before = len(os.listdir("/proc/self/fd"))
    with ThreadPoolExecutor(4) as pool:
        wrong = collections.Counter(pool.map(is_right, range(runs)))[False]
    places = [*cgroup_files.locate().values(), Path(tempfile.gettempdir())]
    left = [path for place in places for path in place.glob(f"patchwarden-*-{os.getpid()}-*")]
    print(
        f"{runs} runs, four at a time: {wrong} wrong, {len(left)} cgroups or folders left, "
        f"{len(os.listdir('/proc/self/fd')) - open_before} descriptors leaked (target: 0 each)"
    )


def layer_seconds(files: int) -> float:
    write_tar(layer := io.BytesIO(), {f"{n % 100}/{n}": b"x" for n in range(files)})
    layer.seek(0)
    return seconds(lambda: rootfs.apply_layer({}, TarStream(layer, Budget()), Budget()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--provider", default="bwrap", choices=sandbox.PROVIDERS)
    options = parser.parse_args()
    provider = sandbox.get_provider(options.provider)
    with tempfile.TemporaryDirectory() as folder:
        (source := Path(folder, "source")).mkdir()
        source.chmod(0o755)
        image = sandbox.build_image(store=Path(folder, "store"))
        overhead(provider, image, source)
        flood(provider, image)
        endurance(provider, image, options.runs)
    ratio = layer_seconds(50_000) / layer_seconds(5_000)
    print(f"reading a layer with ten times the files: {ratio:.1f}x the time (target: about 10x)")


if __name__ == "__main__":
    main()
