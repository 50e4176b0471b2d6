"""Times the pipelines in PyTorch, eager and compiled, both replayed as CUDA graphs.

    python3 torch_peer.py [NAME...] > torch.tsv

A row has a name, the two times in microseconds, and samples of the results, by which gyre-bench-pipelines checks that
both sides did the same work. Each pipeline is compiled in a process of its own, and they then take turns on the GPU.
"""

import math
import multiprocessing
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection

import torch  # type: ignore[import-not-found, unused-ignore]
from torch import Tensor
from torch.nn import functional  # type: ignore[import-not-found, unused-ignore]

Results = tuple[Tensor, ...]
Step = Callable[..., Results]
Pipeline = tuple[Step, list[Tensor]]


def random(shape: tuple[int, ...], seed: int, scale: float = 1, centre: float = 0) -> Tensor:
    """The numbers of `random` in pipeline.hpp."""
    bits = (torch.arange(math.prod(shape)) + seed * 0x9E3779B9) & 0xFFFFFFFF
    for _ in range(2):
        bits = ((bits ^ (bits >> 16)) * 0x45D9F3B) & 0xFFFFFFFF
    return (((bits >> 8).float() * 2**-23 - 1) * scale + centre).view(shape)


def gelu(x: Tensor) -> Tensor:
    return functional.gelu(x, approximate="tanh")


def neighbours(u: Tensor) -> Tensor:
    """Their sum, for each inner element."""
    return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]


def with_border(u: Tensor) -> Tensor:
    return functional.pad(u, (1, 1, 1, 1))


def gelu_chain() -> Pipeline:
    def step(x: Tensor) -> Results:
        for factor in (2, 3):
            x = gelu(factor * x + 0.5)
        return (x,)

    return step, [random((1 << 26,), 1, 2)]


def jacobi() -> Pipeline:
    def step(u: Tensor) -> Results:
        for _ in range(50):
            u = with_border(0.25 * neighbours(u))
        return (u,)

    return step, [random((256, 256), 1)]


def conjugate_gradient() -> Pipeline:
    def step(b: Tensor) -> Results:
        x = torch.zeros_like(b)
        residual = direction = b
        norm = (residual * residual).sum()
        for _ in range(20):
            applied = 4 * direction - neighbours(with_border(direction))
            alpha = norm / (direction * applied).sum()
            x = x + alpha * direction
            residual = residual - alpha * applied
            last_norm, norm = norm, (residual * residual).sum()
            direction = residual + norm / last_norm * direction
        return (x,)

    return step, [random((512, 512), 1)]


def fft_filter() -> Pipeline:
    def step(x: Tensor, mask: Tensor) -> Results:
        return (torch.fft.ifft(torch.fft.fft(x) * mask),)

    return step, [torch.view_as_complex(random((256, 65536, 2), 1)).clone(), random((65536,), 2)]


def convolution_layer(tf32: bool) -> Pipeline:
    def step(x: Tensor, w: Tensor, bias: Tensor) -> Results:
        return (functional.max_pool2d(functional.conv2d(x, w, bias, padding=1).relu(), 2),)

    torch.backends.cudnn.allow_tf32 = tf32
    return step, [random((8, 64, 56, 56), 1), random((64, 64, 3, 3), 2, 0.125), random((64,), 3)]


def feed_forward() -> Pipeline:
    def step(x: Tensor, up: Tensor, up_bias: Tensor, down: Tensor, down_bias: Tensor) -> Results:
        return (gelu(functional.linear(functional.linear(x, up, up_bias).relu(), down, down_bias)),)

    up = [random((4096, 1024), 2, 1 / 16), random((4096,), 3)]
    down = [random((1024, 4096), 4, 1 / 32), random((1024,), 5)]
    return step, [tensor.half() for tensor in (random((512, 1024), 1, 2), *up, *down)]


def attention() -> Pipeline:
    def step(q: Tensor, k: Tensor, v: Tensor) -> Results:
        return (functional.scaled_dot_product_attention(q, k, v, is_causal=True),)

    return step, [random((4, 32, 2048, 128), seed, 2).half() for seed in (1, 2, 3)]


def harris() -> Pipeline:
    def windows(image: Tensor) -> list[list[Tensor]]:
        rows, cols = image.shape
        padded = functional.pad(image[None], (1, 1, 1, 1), mode="replicate")[0]
        return [[padded[y : y + rows, x : x + cols] for x in range(3)] for y in range(3)]

    def box(image: Tensor) -> Tensor:
        first, *others = [window for row in windows(image) for window in row]
        return sum(others, first)

    def step(rgb: Tensor) -> Results:
        w = windows(0.299 * rgb[0] + 0.587 * rgb[1] + 0.114 * rgb[2])
        dx = ((w[0][2] - w[0][0]) + 2 * (w[1][2] - w[1][0]) + (w[2][2] - w[2][0])) * 0.125
        dy = ((w[2][0] - w[0][0]) + 2 * (w[2][1] - w[0][1]) + (w[2][2] - w[0][2])) * 0.125
        xx, yy, xy = box(dx * dx), box(dy * dy), box(dx * dy)
        return (xx * yy - xy * xy - 0.04 * (xx + yy) ** 2,)

    return step, [random((3, 2160, 3840), 1, 0.5, 0.5)]


def adam() -> Pipeline:
    def step(gradient: Tensor, weights: Tensor, means: Tensor, variances: Tensor) -> Results:
        clipped = gradient * (1 / (torch.linalg.vector_norm(gradient) + 1e-6)).clamp(max=1)
        means = means.lerp(clipped, 0.1)
        variances = torch.addcmul(0.999 * variances, clipped, clipped, value=0.001)
        deviations = (variances / (1 - 0.999**10)).sqrt() + 1e-8
        return torch.addcdiv(weights * (1 - 1e-5), means, deviations, value=-1e-3 / (1 - 0.9**10)), means, variances

    size = (25_557_032,)
    return step, [
        random(size, 1, 2**-8),
        random(size, 2, 2**-4),
        random(size, 3, 2**-13),
        random(size, 4, 2**-32, 2**-31),
    ]


def layer_norm() -> Pipeline:
    def step(x: Tensor, residual: Tensor, gain: Tensor, bias: Tensor) -> Results:
        total = x + residual
        return total, functional.layer_norm(total, gain.shape, gain, bias)

    shape = (16384, 768)
    return step, [random(shape, 1), random(shape, 2, 2, 1), random(shape[1:], 3, 0.5, 1), random(shape[1:], 4)]


def k_means() -> Pipeline:
    def step(points: Tensor, centres: Tensor) -> Results:
        labels = (points[:, None] - centres).square().sum(2).argmin(1)
        sums = torch.zeros_like(centres).index_add(0, labels, points)
        counts = centres.new_zeros(len(centres)).index_add(0, labels, points.new_ones(len(points)))
        return (sums / counts.clamp(min=1)[:, None],)

    return step, [random((500_000, 16), 1), random((64, 16), 2, 0.5)]


def cross_entropy() -> Pipeline:
    def step(logits: Tensor, labels: Tensor) -> Results:
        logs = logits.log_softmax(1)
        is_label = labels[:, None] == torch.arange(logits.shape[1], device=logits.device)
        return functional.nll_loss(logs, labels), (logs.exp() - is_label.float()) / len(logits)

    return step, [random((1024, 32000), 1, 4), random((1024,), 2, 8192, 8192).long()]


PIPELINES: dict[str, Callable[[], Pipeline]] = {
    "gelu_chain": gelu_chain,
    "jacobi": jacobi,
    "cg": conjugate_gradient,
    "fft_filter": fft_filter,
    "conv_fp32": partial(convolution_layer, tf32=False),
    "conv_tf32": partial(convolution_layer, tf32=True),
    "ffn": feed_forward,
    "attention": attention,
    "harris": harris,
    "adam": adam,
    "layer_norm": layer_norm,
    "k_means": k_means,
    "cross_entropy": cross_entropy,
}


def samples_of(result: Tensor) -> list[float]:
    numbers = (torch.view_as_real(result) if result.is_complex() else result).flatten()
    return [numbers[i * 2654435761 % len(numbers)].item() for i in range(64)]


def record(step: Step, inputs: list[Tensor]) -> tuple[Callable[[], None], Results]:
    for _ in range(3):
        step(*inputs)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = step(*inputs)
    return graph.replay, results


def race(launches: list[Callable[[], None]]) -> list[float]:
    """Median microseconds to launch each and wait, taken in turns as in timing.cpp."""
    wait = torch.cuda.current_stream().synchronize
    samples: list[list[float]] = [[] for _ in launches]
    for _ in range(7):
        for launch, seconds in zip(launches, samples, strict=True):
            launch()
            wait()
            spent = 0.0
            for _ in range(200):
                start = time.perf_counter()
                launch()
                wait()
                seconds.append(time.perf_counter() - start)
                spent += seconds[-1]
                if spent >= 0.01:
                    break
    return [statistics.median(seconds) * 1e6 for seconds in samples]


def work(name: str, parent: Connection) -> None:
    def compile_and_wait(graph: object, examples: list[Tensor]) -> object:
        # Triton and cuDNN time their candidates in the first call, so that too needs the GPU to itself.
        compiled = torch._dynamo.lookup_backend("inductor")(graph, examples)
        torch.cuda.synchronize()
        parent.send("compiled")
        parent.recv()
        return compiled

    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True
    with torch.device("cuda"):
        step, inputs = PIPELINES[name]()
    compiled, results = record(torch.compile(step, backend=compile_and_wait, fullgraph=True, dynamic=False), inputs)
    eager, _ = record(step, inputs)
    times = race([eager, compiled])
    samples = [sample for result in results for sample in samples_of(result)]
    parent.send("\t".join([name, *(f"{number:.9g}" for number in times + samples)]))
    parent.poll(None)  # Leaving now would disturb the next one's turn.


def main(names: list[str]) -> int:
    if not set(names) <= PIPELINES.keys():
        sys.exit(f"torch_peer.py takes any of {' '.join(PIPELINES)}")
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # Or each process would start a pool of its own.
    context = multiprocessing.get_context("spawn")
    workers: dict[str, Connection] = {}
    for name in names:
        workers[name], theirs = context.Pipe()
        context.Process(target=work, args=(name, theirs), daemon=True).start()
        theirs.close()

    def answer(name: str) -> str:
        try:
            return str(workers[name].recv())
        except EOFError:
            print(f"FAILED {name}", file=sys.stderr)
            return ""

    rows = 0
    for name in [name for name in workers if answer(name)]:
        workers[name].send("go")
        if row := answer(name):
            print(row, flush=True)
            rows += 1
    return 0 if rows == len(workers) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or list(PIPELINES)))
