"""Calls of NumPy's everyday names, as text. `test_numpy_names.py` gives each to NumPy and to ironwarp.

A call may use these arrays, which come in each dtype: `x` of shape (2, 3, 4), a matrix `m` of shape (3, 4) that is stored by
columns, a vector `v` of 7 elements that runs backwards in memory, and `w` of 4. `i` has 5 indices below 3, `flags` has bools in
the shape of `m`, and `holes` is like `m` but for its NaNs. After a semicolon comes the value to compare.
"""

#: These give their result without waiting for the device.
WITHOUT_WAITING = """
np.array(m)
np.array(m, "complex128", ndmin=3)
np.array([[v[0], v[1]], [v[2], v[3]]])
np.asarray((w, w[::-1]), "complex128")
np.ascontiguousarray(m).strides
np.ascontiguousarray(v[0])
np.asfortranarray(x).strides
np.copy(m, "F").strides
np.zeros((2, 3), x.dtype, "F").strides
np.ones((2, 3), x.dtype)
np.full((2, 4), w, None, "F")
np.zeros_like(m, "int32", shape=(2,))
np.ndarray((2, 3), x.dtype).shape
np.ndarray(5).dtype
np.eye(3, 4, 1, x.dtype), np.eye(2, k=2**63)
np.identity(3, x.dtype)
np.diag(v, -2)
np.diag(m, 1)
np.diagflat(m[:2, :2], 1)
np.tri(3, 4, -1, x.dtype)
np.tril(x, 1)
np.triu(m, -1)
np.triu(w)
np.triu(m, 100)
np.meshgrid(v, w)
np.meshgrid(v, w, m, indexing="ij", sparse=True)
np.meshgrid(v, w, v[:2], copy=False)
np.meshgrid(v)
np.indices((2, 3), "int32")
np.indices((2, 3), sparse=True)
np.indices(())
np.fromfunction(lambda row, column, k: row * k + column, (3, 4), dtype="float32", k=3)
np.vander(w)
np.vander(w, 3, True)
np.ravel(m)
np.ravel(m, "F")
np.reshape(x, (4, -1), "F")
np.transpose(x)
np.transpose(x, (1, 0, 2))
np.rollaxis(x, 2)
np.rollaxis(x, 0, 3)
np.atleast_1d(v[0])
np.atleast_2d(v[0], v, x)
np.atleast_3d(v[0], v, m, x)
np.concatenate([m, x[0]], 1)
np.stack([m, x[0]], 1, dtype="complex128")
np.hstack([v, w, v[0]])
np.hstack([m, m[:, :1]])
np.vstack([m, w])
np.dstack([m, x[0]])
np.dstack([w, w])
np.column_stack([w, m.T])
np.append(m, v)
np.append(m, x[0], 0)
np.block([[m, m[:, :1]], [w, v[0]]])
np.block([v, w])
np.r_[v, w, v[0]]
np.c_[m, v[:3]]
np.split(x, 2, -1)
np.split(v, [2, 5, 20])
np.array_split(v, 3)
np.hsplit(m, 2)
np.vsplit(m, [1])
np.dsplit(x, 4)
np.flip(x, (0, 2))
np.fliplr(m)
np.flipud(x)
[np.rot90(x, turns, (2, 1)) for turns in range(-1, 4)]
np.roll(m, 5)
np.roll(x, (1, -5), (1, 2))
np.roll(x, 2, (0, 1))
np.roll(x, (1, 1), 2)
np.roll(m[:0], 1, 1)
np.tile(m, 2)
np.tile(w, (2, 1, 3))
np.tile(x, (0, 2))
np.tile(v[0], ())
np.resize(m, (5, 5))
np.resize(v, 3)
np.delete(m, -2, 1)
np.insert(m, 1, v[:3], 1)
np.insert(m, [1], m[:, :2], 1)
np.insert(m, -1, v[0])
np.diagonal(x, 1, 2, 1)
np.trace(x, 0, 1, 2)
np.shares_memory(v[::2], v[1::2]), np.shares_memory(m, m.T[1]), np.shares_memory(m, x), np.shares_memory(v, v[:0])
np.may_share_memory(v[::2], v[1::2]), np.may_share_memory(v[:2], v[2:]), np.may_share_memory(v, [1])
np.shape(x), np.ndim(x), np.size(x), np.size(x, 1)
np.copyto(m, w, where=flags); m
np.copyto(x[0], m[None]); x
np.putmask(m, flags, v); m
np.fill_diagonal(m, v[:2]); m
np.fill_diagonal(x[:, :2, :2], 1); x
np.fill_diagonal(x.reshape(8, 3), w, wrap=True); x
np.select([flags, ~flags[::-1]], [m, w], v[0])
np.select([flags], [1.5])
np.where(flags, m, 0)
np.round(m * 17, -1)
np.around(m / 7, 2)
np.clip(m, a_min=w, a_max=None)
np.fix(m / 2)
np.fabs(m)
np.exp2(m)
np.cbrt(m)
np.deg2rad(m), np.degrees(m)
np.sinc(m / 7)
np.heaviside(m, 0.5), np.heaviside(m, w)
np.fmax(holes, w), np.fmin(w, holes), np.fmin(holes, holes[::-1]), np.fmax(m, 1)
np.float_power(abs(m), w)
np.logaddexp2(m, w)
np.reciprocal(m[m.shape[0] :] if x.dtype.kind == "b" else m + (m == 0))
np.ldexp(m, i[:4])
np.frexp(m)
np.modf(m / 4)
np.divmod(m, abs(w) + 1)
np.nan_to_num(holes)
np.nan_to_num(holes / 0, nan=2, neginf=-5)
np.nan_to_num(holes, False, 7); holes
np.isposinf(holes / 0), np.isneginf(holes / 0)
np.isreal(m), np.iscomplex(m), np.isrealobj(m), np.iscomplexobj(m), np.isscalar(v), np.isscalar(2.0)
np.isclose(m, m + 0.125, 0.1, 0.01)
np.isclose(holes, holes), np.isclose(holes, holes, equal_nan=True), np.isclose(holes / 0, m / 0)
np.add(m, w, x[0]); x
np.multiply(m, 2, out=m) is m
np.negative(m, out=m[::-1]); m
np.subtract(m, w, out=(x,), where=flags); x
np.add(m, w, dtype="complex128")
np.less(m, w, flags); flags
np.add.reduce(x), np.multiply.reduce(x, 2), np.minimum.reduce(x, None), np.maximum.reduce(x, (0, 2), keepdims=True)
np.subtract.reduce(x, 1), np.subtract.reduce(m, 1, initial=9, where=flags)
np.logical_xor.reduce(x, (0, 1)), np.logical_or.reduce(flags, 1), np.logical_and.reduce(m, initial=False)
np.bitwise_or.reduce(v), np.bitwise_and.reduce(m, 1, where=flags), np.bitwise_xor.reduce(v[:0])
np.fmax.reduce(holes, 1), np.fmin.reduce(holes)
np.logaddexp.reduce(v * 1.0), np.hypot.reduce(x * 1.0, None)
np.add.accumulate(x, 1), np.multiply.accumulate(m), np.subtract.accumulate(v)
np.minimum.accumulate(x, -1), np.maximum.accumulate(holes), np.fmax.accumulate(holes, 1)
np.logical_or.accumulate(v > 2), np.bitwise_xor.accumulate(v > 0)
np.add.outer(m, v), np.multiply.outer(v, v[0]), np.minimum.outer(w, w), np.less.outer(w, v)
np.sum(x, 1), np.prod(m, 0), np.mean(x, (0, 2)), np.amin(x, 1), np.amax(x, None, None, True)
np.std(x, 1, ddof=1), np.var(x, 2, None, None, 1, True)
np.ptp(x, 1)
np.average(x, 1)
np.nansum(holes, 0), np.nanprod(holes, 1), np.nancumsum(holes, 1)
np.nanmean(holes), np.nanmean(holes, 0), np.nanmean(holes, 1, keepdims=True, where=flags)
np.nanmedian(holes), np.nanmedian(holes, 0), np.nanmedian(holes, 1, keepdims=True), np.nanmedian(x, (0, 2))
np.nanvar(holes, 0), np.nanstd(holes, 1, ddof=1), np.nanvar(holes, 0, ddof=2)
np.nanmin(holes, 0), np.nanmax(holes, 0), np.nanmax(holes), np.nanmin(holes, 0, initial=1)
np.cumsum(x), np.cumsum(x, 1), np.cumprod(m, 1), m.cumprod(0), np.nancumprod(holes, 1)
np.repeat(m, 2), m.repeat(3, 1), x.view("uint8")
np.diff(x), np.diff(x, 2, 1), np.diff(v, 9), np.diff(m, 1, 0, v[0], m[:2])
np.ediff1d(m), np.ediff1d(v, w, v[0])
np.gradient(x * 1)
np.gradient(m * 1, 0.5, edge_order=2)
np.gradient(m * 1, np.arange(3.0) ** 2, 2.0, edge_order=2)
np.gradient(v * 1, np.arange(7) ** 2)
np.gradient(x * 1, 2, axis=-1)
np.trapezoid(x), np.trapezoid(x, dx=0.5, axis=1), np.trapezoid(x, v[:3], axis=1), np.trapezoid(m, x[0], axis=0)
np.cov(m), np.cov(v), np.cov(m, w), np.cov(m, rowvar=False, bias=True), np.cov(m, m, False, ddof=0)
np.corrcoef(m), np.corrcoef(m.T, w, False), np.corrcoef(v)
np.sort(x, 1), np.sort(m, None), np.argsort(x, 1, "stable")
np.dot(m, w), np.dot(w, w), np.dot(x, m.T), np.dot(m.T, x), np.dot(v[0], m), np.dot(v[:3], x)
np.vdot(m, x[0])
np.inner(x, m), np.inner(v[0], v)
np.outer(m, v)
np.tensordot(x, m)
np.kron(m, x), np.kron(v, w), np.kron(v[0], w)
np.cross(m[:, :3], v[:3]), np.cross(m, m[::-1], axis=0), np.cross(m, v[:3], 0, 0, 0)
np.linalg.multi_dot([w, m.T, m, x[0].T]), np.linalg.multi_dot([m, m.T, v[:3]])
[np.convolve(v, w, mode) for mode in ("full", "same", "valid")]
[np.convolve(w, v[:6], mode) for mode in ("full", "same", "valid")]
[np.correlate(v, w, mode) for mode in ("full", "same", "valid")]
[np.correlate(w, v[:6], mode) for mode in ("full", "same", "valid")]
[np.correlate(x.ravel(), x.ravel()[::-1][:20], mode) for mode in ("full", "same", "valid")]
np.convolve(holes.ravel(), v), np.convolve(v[0], v[1]), np.correlate(v, v), np.correlate(w, w, "same")
np.polyval(w, m)
m.flatten(), m.flatten("F"), x.swapaxes(0, 2), x.cumsum(1), m.clip(w), m.dot(w), m.conj(), m.real, m.imag
(m / 3).round(1), m.argsort(), x.diagonal(0, 1, 2), m.trace(1)
m.fill(v[0]); m
m.sort(0); m
m.flat[1::3] = v[:2]; m
x.flat[::5] = 1; x
m.flat[2:9], len(m.flat)
m.flags.c_contiguous, m.flags.f_contiguous, x.flags["C_CONTIGUOUS"], np.broadcast_to(w, (2, 4)).flags.writeable
divmod(m, 3), divmod(7, abs(w) + 1)
"""

#: These take no array, or only one to name a dtype.
FROM_NOTHING = """
np.array([[1, 2], [3, 4]], np.float32)
np.fromiter(range(5), np.int32)
np.frombuffer(b"abcdefgh", np.uint16, 2, 2)
np.arange(1, 7, 2, np.float32), np.arange(stop=4), np.arange(start=1, stop=2, step=0.25)
np.linspace(0, 1, 5, False), np.linspace(0, 1, 5, retstep=True), np.linspace(0, 9, 4, dtype=np.int32)
np.linspace([0, 1], [[5], [7]], 4, axis=-1), np.linspace(np.ones(2, np.float32), 3, 4, False, True)
np.logspace(0, 3, 4), np.logspace(0, 1, 3, False, 2, np.float32), np.logspace(0, 1, 3, base=[2, 3], axis=1)
np.geomspace(1, 1000, 4), np.geomspace(-2, [-8, -32], 3, False), np.geomspace(1j, 8j, 4)
np.mgrid[0:3, 1:5:2], np.mgrid[0:1:5j], np.mgrid[-1:1:3j, :2], np.mgrid[0:1:0.25, 0:2], np.mgrid[:4]
np.ogrid[0:3, 1:5:2], np.ogrid[0:1:3j, 0:2], np.ogrid[:3]
np.r_[1:4, 0, 2.5], np.r_[0:1:3j], np.c_[1:3, 4:6]
np.tril_indices(4), np.triu_indices(3, 1), np.tril_indices(3, -1, 5), np.triu_indices(4, 9), np.diag_indices(2, 3)
np.broadcast_shapes((2, 1), 3)
np.hanning(6), np.hamming(5), np.blackman(4), np.bartlett(5), np.hanning(1), np.bartlett(0)
np.issubdtype(np.float32, np.floating), np.issubdtype(np.int8, np.floating), np.promote_types(np.int32, np.float32)
np.can_cast(np.float64, np.float32), np.can_cast(np.float64, np.float32, "same_kind")
np.ones(2, np.bool_), np.ones(2, np.double), np.ones(2, np.intc), np.ones(2, np.intp), np.ones(2, np.dtype("f4"))
np.ones(2, np.float32) * np.float64(2), np.float32(np.ones(2)), np.int32([1.5, 2]), np.complex64(1)
"""

#: These wait, to count something or to check it.
WAITING = """
np.where(flags)
np.take(m, i, 1), np.take(v, i * 5, mode="wrap"), m.take(i * 9, 0, None, "clip")
np.put(m, i[:3] * 4, w); m
m.put([13, -20], v[0], "wrap"); m
np.place(m, flags, v[:2]); m
np.compress(flags[0], m, 1), np.extract(flags, m), m.compress(flags[1])
np.choose(i[:4], [w, m, v[0]]), np.choose(i[:4] * 2, m, mode="clip"), i[:4].choose(m)
np.piecewise(m, [flags, ~flags[::-1]], [lambda picked, k: picked * k, 1, lambda picked, k: -picked], 3)
np.piecewise(v, v == v[0], [7]), np.trim_zeros(i[1:]), np.trim_zeros(m * 0), np.trim_zeros(i[1:] * v[0], "b")
np.real_if_close(m + 1e-20j), np.real_if_close(m + 1e-3j)
np.flatnonzero(m), np.argwhere(x), m.nonzero()
m[np.ix_(i, flags[0])]
np.tril_indices_from(m, 1), np.triu_indices_from(m), np.diag_indices_from(m[:, :3])
np.unravel_index(i * 9, (2, 3, 4)), np.unravel_index(i[0], (2, 3), "F")
np.ravel_multi_index((i, i[::-1]), (3, 4)), np.ravel_multi_index((i, i * 3), (3, 4), ("raise", "wrap"), "F")
np.delete(m, i[:2], 1), np.delete(v, slice(1, None, 2)), np.delete(m, flags[0], 1), np.delete(v, [])
np.insert(v, i, v[0]), np.insert(m, [3, 0, -1], v[:3], 1), np.insert(v, slice(1, 5, 2), w[:2])
np.apply_along_axis(lambda line: line[:2, None] * line, 1, x)
np.average(x, 1, i[:3] + 1), np.average(m, None, abs(m) + 1, True), np.average(x, (2, 1), abs(m.T) + 1, keepdims=True)
np.average(x, 0, returned=True)
np.nanargmin(holes), np.nanargmax(holes, 1)
np.cov(m, fweights=i[:4] + 1), np.cov(m, aweights=i[:4] + 0.5), np.cov(m, fweights=i[:4] + 1, aweights=i[1:] + 0.5)
np.allclose(m, m + 1e-9), np.allclose(m, w), np.allclose(holes, holes, equal_nan=True)
np.array_equal(m, m), np.array_equal(m, w), np.array_equal(holes, holes, True), np.array_equiv(w, w[None])
np.polyfit(np.arange(7.0), v * 1.0, 2), np.polyfit(np.arange(3.0), m * 1.0, 1, w=i[:3] + 1.0)
np.union1d(m, v), np.setdiff1d(m, w), np.setxor1d(m, v), np.intersect1d(v, m), np.intersect1d(m, x, return_indices=True)
np.setdiff1d(i[:3], i[1:2], True), np.intersect1d(i[:3], i[2:4], True)
np.unique(m), np.isin(m, w), np.searchsorted(np.sort(v), m), np.sort(v).searchsorted(w, "right"), np.digitize(m, i[1:3])
np.repeat(m, i[:3], 0)
np.median(m, 1), np.percentile(m, [10, 50]), np.quantile(x, 0.25, (0, 2))
np.histogram(m.real, 4), np.histogram2d(w.real, v[:4].real, 2), np.bincount(i), np.interp(m.real, i[1:4], w[:3])
np.partition(v, 3)[3], v[np.argpartition(v, 2)[2]], v[v.argpartition(2)[2]], np.lexsort(m)
m.partition(1, 0); m[1]
np.einsum("ijk,jk->i", x, m), np.pad(m, (1, 2), "reflect")
np.add.at(m, i, w); m
np.subtract.at(m, i, (i[:4] + 1).astype("uint8")); m
np.multiply.at(m, i, w); m
np.minimum.at(v, i, v[2:]); np.maximum.at(v, i + 3, 2); v
list(v), round(v[1].real / 3), f"{v[1]:.2f}", m.tobytes(), m.tobytes("F")
"""

#: NumPy refuses these, and ironwarp must raise the same exception.
MISTAKES = """
np.array(m, copy=False, order="C")
np.zeros(3, float, "K")
np.diag(x)
np.diagonal(v)
np.fill_diagonal(v, 0)
np.fill_diagonal(x, 0)
np.meshgrid(v, indexing="yx")
np.geomspace(0, 1)
np.ix_(m)
np.vander(m)
np.moveaxis(x, (0, 1), 0)
np.rot90(m, 1, (0, 0))
np.fliplr(v)
np.split(v, 2)
np.array_split(v, 0)
np.vsplit(v, 7)
np.block([[m], m])
np.block([m, (m,)])
np.roll(x, (1, 2), (0, 1, 2))
np.roll(x, 1, 3)
np.tile(v, -1)
np.delete(v, 7)
np.delete(v, [7])
np.insert(v, 8, 0)
np.insert(v, [0, 8], 0)
np.put(v, [7], 0)
np.copyto(i, v)
np.copyto(w, m)
np.putmask(m, flags[0], 0)
np.place(m, flags, [])
np.select([flags], [m, m])
np.select([m], [m])
np.choose(i, [1, 2])
np.compress(flags, m)
np.unravel_index(i + 4, (2, 3))
np.unravel_index(v, (2, 3))
np.ravel_multi_index((i, i), (2, 3))
np.where(flags, m)
np.ldexp(m, m)
np.cbrt(m * 1j)
np.frexp(m * 1j)
np.add(m, m, i)
np.add(m, m, w)
np.add(m, m, 3)
np.add(m, m, m, out=m)
np.add(m, m, nothing=1)
np.negative.reduce(v)
np.subtract.reduce(x, (0, 1))
np.subtract.reduce(v[:0])
np.maximum.reduce(v[:0])
np.less.reduce(v)
np.add.accumulate(v[0])
np.average(m, weights=w)
np.average(m, 0, w)
np.average(w, 0, w * 0)
np.nanargmax(holes, 0)
np.cov(x)
np.cov(m, aweights=-abs(w) - 1)
np.diff(v, -1)
np.diff(v[0])
np.gradient(x, edge_order=2)
np.gradient(m, 1, 2, 3)
np.gradient(v, w)
np.convolve(v, v[:0])
np.convolve(v, m)
np.correlate(v, w, "all")
np.cross(w, w)
np.dot(m, v)
np.polyfit(v, w, 1)
m.fill(w)
"""
