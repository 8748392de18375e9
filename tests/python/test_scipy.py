"""SciPy's functions, in its array API mode, give on ironwarp's arrays what they give on NumPy's."""

from typing import Any

import numpy as np
import pytest
from ecosystem import assert_close_on, needs_array_api_mode

import ironwarp as iw

pytest.importorskip("scipy", minversion="1.17")

from scipy import fft, integrate, signal, special, stats

pytestmark = needs_array_api_mode

RANDOM = np.random.default_rng(1)
#: Two samples, a matrix, and numbers between 0 and 1.
HOSTS = {
    "x": RANDOM.gamma(3, size=48),
    "y": RANDOM.gamma(4, size=48),
    "m": RANDOM.gamma(3, size=(6, 24)),
    "p": RANDOM.uniform(0.05, 0.95, 48),
}


def each(module: str, names: str, arguments: str) -> list[str]:
    return [f"{module}.{name}({arguments})" for name in names.split()]


CALLS = [
    *each("stats", "boxcox_llf yeojohnson_llf", "0.5, x"),
    *each(
        "stats",
        """chisquare circmean circstd circvar describe differential_entropy entropy gmean gstd gzscore hmean iqr jarque_bera
        kstat kstatvar kurtosis kurtosistest lmoment median_abs_deviation normaltest power_divergence rankdata sem skew skewtest
        variation zscore""",
        "m, axis=1",
    ),
    *each("stats", "tmean tsem tstd tvar", "x, (1, 5)"),
    *each(
        "stats",
        """alexandergovern ansari bartlett brunnermunzel chatterjeexi cramervonmises_2samp epps_singleton_2samp f_oneway fligner
        kruskal levene mannwhitneyu mood pearsonr spearmanrho ttest_ind ttest_rel wilcoxon zmap""",
        "x, y",
    ),
    *each("stats", "combine_pvalues false_discovery_control", "p"),
    "stats.tmin(x, 1), stats.tmax(x, 5), stats.trim_mean(m, 0.2, axis=1), stats.sigmaclip(x, 2, 2)",
    "stats.moment(m, order=3), stats.pmean(x, 2, weights=p), stats.mode(m // 1, axis=1), stats.mode(x // 1)",
    "stats.quantile(m, p[:3], axis=1), stats.quantile(x, 0.3, method='harrell-davis')",
    "stats.ttest_1samp(x, 3.0).confidence_interval(), stats.pearsonr(x, y).confidence_interval()",
    "stats.friedmanchisquare(x, y, p * 6), stats.ks_1samp(x - 3, special.ndtr), stats.cramervonmises(x - 3, special.ndtr)",
    "stats.directional_stats(m).mean_direction",
    "stats.skew(xp.where(m > 5, xp.nan, m), axis=1), stats.zscore(xp.where(x > 5, xp.nan, x), nan_policy='propagate')",
    "stats.bootstrap((x,), xp.mean, n_resamples=50, rng=0).confidence_interval",
    "stats.permutation_test((x[:4], y[:4]), lambda a, b, axis: xp.mean(a - b, axis=axis)).pvalue",
    *each("special", "entr erf erfc erfinv expit gammaln i0 i1e log_ndtr logit ndtr ndtri psi sinc exp2 cbrt", "p"),
    *each("special", "chdtr chdtrc gammainc gammaincc rel_entr stdtr xlog1py xlogy", "x, p"),
    *each("special", "log_softmax logsumexp softmax", "m, axis=1"),
    "special.logsumexp(x, b=p - 0.5, return_sign=True), special.logsumexp(m * 1j + m), special.betainc(x, y, p)",
    *each("fft", "fft ifft rfft irfft hfft ihfft dct idst", "m, n=20, norm='ortho'"),
    *each("fft", "fft2 fftn fftshift ifft2 ifftn ifftshift irfft2 irfftn rfft2 rfftn dctn", "m"),
    "fft.fht(x, 0.1, 0.5), fft.ifht(x, 0.1, 0.5)",
    "fft.fftfreq(6, xp=xp), fft.rfftfreq(7, 0.5, xp=xp)",
    *each("signal", "convolve correlate fftconvolve oaconvolve", "x, y[:5], 'same'"),
    *each("signal", "convolve2d correlate2d fftconvolve", "m, m[:2, :3]"),
    *each("signal", "detrend envelope hilbert hilbert2 medfilt2d wiener", "m"),
    "signal.resample(x, 30), signal.resample_poly(x, 2, 3), signal.upfirdn(p[:4], x, 2, 3), signal.medfilt(x)",
    "signal.lfilter(p[:3], y[:1], x), signal.filtfilt(p[:3], y[:1], x), signal.savgol_filter(x, 7, 2)",
    "signal.sosfilt(signal.butter(4, p[0], output='sos'), x), signal.freqz(p[:5], worN=8)",
    "signal.firwin(9, p[:1]), signal.vectorstrength(x, 2.0), signal.deconvolve(x[:6], y[:2])",
    *each("signal.windows", "blackman bohman hann lanczos parzen taylor triang tukey", "9, xp=xp"),
    "signal.get_window(('kaiser', 4.0), 8, xp=xp), signal.windows.chebwin(9, 50, xp=xp)",
    "integrate.trapezoid(m), integrate.cumulative_trapezoid(x), integrate.cumulative_simpson(x, initial=0.0)",
]


def evaluated(call: str, xp: Any, arrays: dict[str, Any]) -> Any:
    modules = {"fft": fft, "integrate": integrate, "signal": signal, "special": special, "stats": stats}
    return eval(call, {**modules, **arrays, "xp": xp})


@pytest.mark.parametrize("call", CALLS)
def test_a_call(fast_device: iw.Device, call: str) -> None:
    with fast_device:
        got = evaluated(call, iw, {name: iw.asarray(host) for name, host in HOSTS.items()})
    assert_close_on(fast_device, got, evaluated(call, np, {name: host.copy() for name, host in HOSTS.items()}), 1e-8)
