"""Deferred work: a program cannot tell, but by the clock and by the log of launches."""

import concurrent.futures
import contextlib
import random
import threading

import numpy as np
import pytest
from support import check, python

import ironwarp as iw


@contextlib.contextmanager
def deferral(on):
    before = iw.set_deferral(on)
    try:
        yield
    finally:
        iw.set_deferral(before)


class Program:
    """A seeded random program over a few arrays and their views. It runs on NumPy as it does on ironwarp."""

    def __init__(self, seed, xp, device, pool):
        self.random = random.Random(seed)
        self.xp = xp
        self.device = device
        self.pool = pool
        self.shape = self.random.choice([(4, 6), (6, 6), (3, 4, 4), (12,), (5, 1, 8)])
        self.dtype = self.random.choice(["float64", "float64", "float32", "int32"])
        data = np.random.default_rng(seed).uniform(-9, 9, (3, *self.shape)).astype(self.dtype)
        self.arrays = [self.uploaded(part.copy()) for part in data]
        self.seen = []
        #: Sums, whose last bits are not NumPy's, and strides.
        self.own = []

    def uploaded(self, host):
        return host if self.xp is np else iw.asarray(host, device=self.device)

    def pick(self, least_ndim=0):
        return self.random.choice([x for x in self.arrays if x.ndim >= least_ndim])

    def keep(self, x):
        """The first three arrays stay, so that there is always one of the full shape."""
        self.arrays.append(x)
        if len(self.arrays) > 9:
            del self.arrays[self.random.randrange(3, 10)]

    def part(self, x, shape):
        """A random view of x with this shape, if it has one."""
        if x.ndim != len(shape) or any(own < wanted for own, wanted in zip(x.shape, shape, strict=True)):
            return None
        key = []
        for own, wanted in zip(x.shape, shape, strict=True):
            step = self.random.choice([1, 1, 2]) if 2 * wanted <= own else 1
            start = self.random.randint(0, own - step * (wanted - 1) - 1)
            key.append(slice(start, start + step * (wanted - 1) + 1, step))
        view = x[(*key, ...)]
        return view[::-1] if view.ndim and self.random.random() < 0.1 else view

    def operand(self, shape):
        """What broadcasts to the shape."""
        for _ in range(4):
            wanted = shape if self.random.random() < 0.8 else tuple(self.random.choice([1, n]) for n in shape[1:])
            x = self.pick()
            if x.shape == wanted and self.random.random() < 0.7:
                return x
            if x.ndim and (view := self.part(x, wanted)) is not None:
                return view
        return self.random.randint(-3, 3)

    def combined(self, a, b):
        xp = self.xp
        return self.random.choice(
            [
                lambda: a + b,
                lambda: b - a,
                lambda: xp.clip(a, -3, 3) * b,
                lambda: xp.maximum(a, b),
                lambda: xp.where(a > b, -a, b),
                lambda: abs(a) - b + a,
            ]
        )()

    def element_key(self, x):
        return tuple(self.random.randrange(n) for n in x.shape)

    def compute(self):
        a = self.pick()
        self.keep(self.combined(a, self.operand(a.shape)))

    def chain(self):
        a = self.pick(1)
        for _ in range(self.random.choice([2, 5, 60])):
            a = self.xp.minimum(self.combined(a, self.operand(a.shape)), 50)
        self.keep(a)

    def view(self):
        x = self.pick(1)
        part = self.part(x, tuple(self.random.randint(1, n) for n in x.shape))
        self.keep(self.random.choice([part, x.T, x[None][0], x[0] if x.ndim > 1 else x[::-1]]))

    def reshape(self):
        """Whether it is a view differs from NumPy, so only its values go on."""
        x = self.pick(1)
        self.keep(x.reshape(self.random.choice([(-1,), x.shape[::-1], (x.shape[0], -1)])) + 1)

    def element(self):
        x = self.pick(1)
        self.keep(x[self.element_key(x)])

    def swap(self):
        x = self.pick(1)
        i = self.element_key(x)
        j = self.element_key(x)
        x[i], x[j] = x[j], x[i]

    def decide(self):
        x = self.pick(1)
        i = self.element_key(x)
        j = self.element_key(x)
        if x[i] + 1 > x[j]:
            x[j] = x[i] - 1
        self.seen.append(np.asarray(x[j].item()))

    def gather(self):
        x = self.pick(1)
        indices = self.uploaded(np.array([self.random.randrange(x.shape[0]) for _ in range(x.shape[0])]))
        self.keep(x[indices] + 1)
        indices[0] = 0
        self.keep(x[indices])

    def roll(self):
        x = self.pick(1)
        axes = [self.random.randrange(x.ndim) for _ in range(self.random.randint(1, 2))]
        self.keep(self.xp.roll(x, [self.random.randint(-7, 7) for _ in axes], axes))

    def mask(self):
        x = self.pick(1)
        mask = x > self.random.randint(-3, 3)
        x[mask] = x[mask] - 1
        mask[self.element_key(x)] = True
        self.seen.append(np.array(x[mask]))
        x[x < -5] = 2

    def target(self):
        x = self.pick(1)
        return x if self.random.random() < 0.5 else self.part(x, tuple(self.random.randint(1, n) for n in x.shape))

    def assign(self):
        target = self.target()
        source = target if self.random.random() < 0.5 else self.operand(target.shape)
        value = source if isinstance(source, int) else self.combined(source, self.operand(target.shape))
        target[...] = value
        if not isinstance(value, int) and self.random.random() < 0.5:
            self.keep(value)

    def update(self):
        target = self.target()
        target += self.combined(target, self.operand(target.shape)) if self.random.random() < 0.5 else 1

    def reduce(self):
        x = self.pick(1)
        axis = self.random.choice([None, *range(x.ndim)])
        self.keep(self.xp.max(x, axis=axis))
        self.own.append(np.array(self.xp.sum(x * 0.1, axis=axis)))
        self.own.append(np.array(x.strides))

    def read(self):
        self.seen.append(np.array(self.pick()))

    def wait(self):
        if self.xp is iw:
            self.device.synchronize()

    def lend(self):
        """Another library writes, now and after more work has been asked for."""
        x = self.random.choice(self.arrays[2:3] + [self.arrays[2] + 1])
        lent = np.from_dlpack(x) if self.device == "cpu" else x
        lent[0] = 4
        self.keep(x * 2)
        lent[0] = 5

    def run(self):
        steps = [self.compute] * 8 + [self.view, self.assign, self.update] * 3
        steps += [self.chain, self.reshape, self.element, self.swap, self.decide, self.gather, self.mask, self.reduce]
        steps.append(self.roll)
        for _ in range(40):
            rare = [self.read, self.wait, self.lend]
            step = self.random.choice(steps if self.random.random() < 0.93 else rare)
            if self.random.random() < 0.2:
                self.pool.submit(step).result()
            else:
                step()
        return self.seen + [np.array(x) for x in self.arrays], self.own


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_random_programs_give_numpys_values_and_the_bits_of_eager_work(device):
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        for seed in range({"cpu": 400, "emulator": 40}.get(str(device), 6)):
            expected, _ = Program(seed, np, device, pool).run()
            with deferral(False):
                eager, eager_own = Program(seed, iw, device, pool).run()
            with deferral(True):
                deferred, own = Program(seed, iw, device, pool).run()
            for got, wanted in zip(deferred, expected, strict=True):
                np.testing.assert_array_equal(got, wanted, f"seed {seed}", strict=True)
            for got, wanted in zip(deferred + own, eager + eager_own, strict=True):
                assert got.tobytes() == wanted.tobytes(), f"seed {seed}"


def test_results_agree_with_each_other_while_other_threads_write(fast_device):
    x, y = iw.zeros(3000, device=fast_device), iw.zeros(3000, device=fast_device)
    done = threading.Event()

    def write(target, source):
        while not done.is_set():
            target[...] = iw.remainder(source + 1, 1000)

    def read():
        for _ in range(500):
            first = x + y
            doubled = first * 2
            total = iw.sum(first)
            copy = iw.empty_like(first)
            copy[...] = first + 1
            value = float(first[7])
            assert float(total) == 3000 * value
            check(doubled, np.full(3000, 2 * value))
            check(copy, np.full(3000, value + 1))

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(write, x, y), pool.submit(write, y, x)]
        try:
            for reader in [pool.submit(read), pool.submit(read)]:
                reader.result(timeout=120)
        finally:
            done.set()
        for writer in writers:
            writer.result(timeout=120)


def test_an_error_is_raised_at_its_line(device):
    x = iw.ones(3, device=device) + 1
    for error, line in [
        (ValueError, lambda: x + iw.ones(4, device=device)),
        (TypeError, lambda: x & x),
        (OverflowError, lambda: x.astype("int8") + 300),
        (IndexError, lambda: x[iw.arange(3, device=device) + 1]),
        (MemoryError, lambda: iw.broadcast_to(x[:1], (1 << 55,)) * 2),
    ]:
        with pytest.raises(error):
            line()
    check(x, [2.0] * 3)


def test_an_element_is_a_value(device):
    v = iw.asarray([1, 2, 3], device=device)
    v[0], v[1] = v[1], v[0]
    first = alias = v[0]
    first += 0.5
    v[0] = 7
    check(v, [7, 1, 3])
    check(first, 2.5)
    check(alias, 2)
    assert first.device == device

    # An element indexes as an integer does, and an ellipsis asks for a view.
    rows = iw.zeros((4, 2), device=device)
    rows[v[2]][1] = 5
    rows[0, 0, ...][...] = 6
    check(rows, [[6.0, 0], [0, 0], [0, 0], [0, 5]])


def test_an_element_keeps_its_device():
    with pytest.raises(ValueError, match="devices differ"):
        iw.ones(2, device="cpu")[0] + iw.ones(2, device="emulator")


def test_a_shape_can_be_set(device):
    x = iw.arange(6, device=device)
    view = x[...]
    view.shape = 2, -1
    view[1, 0] = 9
    check(x, [0, 1, 2, 9, 4, 5])
    with pytest.raises(AttributeError, match="needs a copy"):
        view.T.shape = 6
    with pytest.raises(ValueError):
        view.shape = 5


def test_a_graph_reads_what_came_before_it_and_holds_what_it_leaves_pending(device):
    x = iw.ones(3, device=device)
    before = x + 1
    rate = x[0]
    graph = iw.Graph(lambda: before * rate + x[1], device=device)
    earlier = graph.result * 10
    x[...] = 100
    rate[...] = 3
    check(graph.replay(), [106.0] * 3)
    check(earlier, [30.0] * 3)


def test_a_graph_is_refused_if_another_thread_takes_a_step_from_it(device):
    x = iw.ones(3, device=device)

    def record(meanwhile):
        def step():
            result = x * 2
            with concurrent.futures.ThreadPoolExecutor(1) as pool:
                pool.submit(meanwhile).result()
            return result

        return iw.Graph(step, device=device)

    graph = record(device.synchronize)
    x[...] = 4
    check(graph.replay(), [8.0] * 3)
    with pytest.raises(ValueError, match="another thread"):
        record(lambda: x.__setitem__(0, 1))


def launches(code, **environment):
    """The lines that the emulator's launches log after the arrays a, b and c have been made."""
    start = """import ironwarp as iw, sys
a, b, c = (iw.ones((6, 6), device="emulator") for _ in range(3))
a.device.synchronize()
print("start", file=sys.stderr)
"""
    log = python("-c", f"{start}{code}\na.device.synchronize()", IRONWARP_LOG="plan", **environment).stderr
    return log.split("start\n")[1].splitlines()


@pytest.mark.parametrize(
    ("code", "count"),
    [
        ("y = iw.exp(a * b + 1) - c", 1),
        ("a * b + 1", 0),
        ("b[1:-1, 1:-1] = 0.25 * (a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:])", 1),
        ("y = iw.diff((a * b).T[1:]) + 1", 1),
        ("y = a[[2, 0]] * b[[1, 1]] + 1", 1),
        ("y = iw.roll(a, 1, 0) + iw.roll(a, (-1, 2), (0, 1)) - 2 * a", 1),
        ("y = iw.sum(a * b + 1, axis=0)", 1),
        ("y = a + b; z = a - b", 1),
        ("a += 0.1 * iw.sin(a)", 1),
        ("a[...] = a * 2 + b", 1),
        ("y = a * b; y += c; y *= 2", 1),
        ("a[:, 1] = a[:, 0] * 2", 1),
        ("a[1:] = a[:-1] * 2", 2),
    ],
)
def test_the_number_of_launches(code, count):
    assert len(launches(code)) == count


def test_deferral_can_be_switched_off():
    assert len(launches("y = a * b + 1", IRONWARP_DEFER="0")) == 2
    assert len(launches("iw.set_deferral(False); y = a * b + 1")) == 2
    assert len(launches("y = iw.fuse(lambda: a * b + 1)()", IRONWARP_DEFER="0")) == 1


def test_a_loop_runs_the_same_few_kernels():
    small = launches("for i in range(1, 5):\n  c[i, :i + 1] = a[0, 4 - i:5] * (0.5 + i) + b[i, 1:i + 2]")
    assert len(small) == 4 and len(set(small)) == 1
    # A chain has a first piece, a last one, and the same one between them.
    chain = launches("for i in range(2000):\n  a = iw.sqrt(abs(a * 0.5 + b) + i) - c")
    assert 20 < len(chain) < 2000 and len(set(chain)) <= 3
    coupled = launches("for i in range(300):\n  b = b - 0.01 * iw.sin(a)\n  a = a + 0.01 * b")
    assert 20 < len(coupled) < 300 and len(set(coupled)) <= 5


@pytest.mark.parametrize(
    "body",
    [
        "a = a * 0.5 + b; c[i % 6] = a[0]",
        "a = a * 0.5 + b; iw.max(abs(a[1:] - a[:-1]))",
        "y = a + 1; a = y * 0.5; c[...] = y",
        "y = b - 0.5 * kept; kept[:] = y; c[...] = y * 2",
        "a = a + 1; iw.sort(a * 2)",
    ],
)
def test_a_loop_that_uses_its_value_in_each_turn_runs_the_same_few_kernels(body):
    log = launches(f"kept = iw.zeros_like(a)\nfor i in range(200):\n  {body}")
    assert len(set(log)) <= 8


def test_a_long_expression_is_cut_once():
    code = """d = a[1:] * 4 - (a[:-1] + b[1:] + b[:-1] + c[1:])
e = d[1:] - d[:-1]
e = iw.where(e * (b[2:] - b[1:-1]) > 0, 0, e)
y = e[3:, :3] - e[2:-1, 1:4] + e[1:-2, 2:5] - e[:-3, 3:] + e[:1, :3]
del d, e"""
    assert len(launches(code)) == 2


def test_work_is_not_repeated_without_bound():
    log = launches("w = iw.exp(a) + 1 + 2 + 3\nfor i in range(100):\n  b[...] = w * i")
    assert sum("5 operations" in line for line in log) <= 8


def test_the_number_of_pending_results_is_bounded():
    log = launches('kept = [a + i for i in range(200)]\nprint("end", file=sys.stderr)')
    assert log.index("end") >= 200 - 64


def test_the_memory_that_pending_results_keep_alive_is_bounded():
    pytest.importorskip("resource")
    code = """import ironwarp as iw, resource, sys
firsts = [iw.arange(1.0, 1 << 23, device="cpu")[:2] * i for i in range(40)]
assert [float(first[0]) for first in firsts] == list(range(40))
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024))"""
    # The forty arrays have 2.5 GiB.
    assert int(python("-c", code).stdout) < 1 << 30
