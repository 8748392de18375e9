import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ironwarp as iw

skimage, ndimage = pytest.importorskip("skimage"), pytest.importorskip("scipy.ndimage")
Image = pytest.importorskip("PIL.Image")


@pytest.mark.parametrize("shape", [(13, 22), (8, 5, 3), (2, 3)])
def test_filters_are_scipys_and_scikit_images(device, shape):
    host = np.random.default_rng(1).random(shape)
    x, transform, channels = iw.asarray(host, device=device), skimage.transform, -1 if len(shape) == 3 else None
    pairs = [
        (
            iw.image.filter(x, [1, 2], [1, 0, -3]),
            ndimage.correlate1d(ndimage.correlate1d(host, [1, 2], 0), [1, 0, -3], 1),
        ),
        (iw.image.gaussian(x, 1.7), ndimage.gaussian_filter(host, 1.7, axes=(0, 1))),
        (iw.image.resize(x, (5, 31)), transform.resize(host, (5, 31), order=1)),
        (iw.image.pyramid_down(x), transform.pyramid_reduce(host, channel_axis=channels)),
        (iw.image.pyramid_up(x), transform.pyramid_expand(host, channel_axis=channels)),
        (iw.image.integral(x), host.cumsum(0).cumsum(1)),
        *zip(iw.image.pyramid(x), transform.pyramid_gaussian(host, channel_axis=channels), strict=True),
    ]
    for got, expected in pairs:
        assert_allclose(got, expected, atol=1e-13)


def test_the_astronaut_is_denoised_as_well_as_by_scikit_image(fast_device):
    clean = skimage.data.astronaut()
    noisy = clean + np.random.default_rng(0).normal(0, 25, clean.shape).astype(np.float32)
    x = iw.asarray(noisy, device=fast_device)

    def psnr(image):
        return 10 * np.log10(255**2 / np.mean((np.asarray(image) - clean) ** 2))

    theirs = psnr(skimage.restoration.denoise_nl_means(noisy, 5, 6, h=0.6 * 25, sigma=25, channel_axis=-1))
    assert abs(iw.image.noise_level(x) - 25) < 1
    assert min(psnr(iw.image.nl_means(x, 25)), psnr(iw.image.nl_means(x))) > theirs - 0.3
    assert psnr(iw.image.bilateral(x, 90, 2)) > psnr(noisy) + 6


@pytest.mark.parametrize(
    ("mode", "name"),
    [
        *((mode, "x.png") for mode in ["1", "L", "LA", "P", "RGB", "RGBA"]),
        *((mode, "x.jpg") for mode in ["L", "RGB", "CMYK"]),
    ],
)
def test_files_are_read_as_pillow_reads_them(tmp_path, mode, name):
    Image.fromarray(skimage.data.astronaut()[100:141, 200:253]).convert(mode).save(
        tmp_path / name, progressive=mode == "L"
    )
    with Image.open(tmp_path / name) as opened:
        expected = np.asarray(opened.convert({"1": "L", "P": "RGB", "CMYK": "RGB"}.get(mode, mode)))
    got = iw.image.load(tmp_path / name)
    assert_allclose(got.numpy().astype(int), expected, atol=4 if name == "x.jpg" else 0)
    iw.image.save(tmp_path / "again.png", got)
    with Image.open(tmp_path / "again.png") as again:
        assert_array_equal(again, got)


@pytest.mark.parametrize("name", ["clean.jpg", "clean.png"])
def test_a_denoised_photograph_keeps_its_orientation_and_profile(tmp_path, name):
    exif, orientation = Image.Exif(), 0x112
    exif[orientation] = 6
    Image.fromarray(skimage.data.astronaut()[:20, :30]).save(tmp_path / "x.jpg", exif=exif, icc_profile=b"profile")
    assert iw._native.main(["ironwarp", "denoise", str(tmp_path / "x.jpg"), "-o", str(tmp_path / name)]) == 0
    with Image.open(tmp_path / name) as clean:
        assert (clean.size, clean.getexif()[orientation], clean.info["icc_profile"]) == ((30, 20), 6, b"profile")


def hog_by_definition(image, bins, radius):
    image = np.atleast_3d(image).astype(float)
    padded = np.pad(image, [(1, 1), (1, 1), (0, 0)], "symmetric")
    down, right = (padded[2:, 1:-1] - padded[:-2, 1:-1]) / 2, (padded[1:-1, 2:] - padded[1:-1, :-2]) / 2
    votes = np.zeros((*image.shape[:2], bins))
    for pixel in np.ndindex(image.shape[:2]):
        gradients = right[pixel] + 1j * down[pixel]
        gradient = gradients[np.argmax(right[pixel] ** 2 + down[pixel] ** 2)]
        lower, share = divmod(np.angle(gradient) % np.pi / np.pi * bins, 1)
        votes[pixel][int(lower) % bins] += abs(gradient) * (1 - share)
        votes[pixel][int(lower + 1) % bins] += abs(gradient) * share
    pooled = ndimage.gaussian_filter(votes, radius / 2, radius=radius, axes=(0, 1))

    def normalised(histograms):
        return histograms / np.sqrt((histograms**2).sum(-1, keepdims=True) + 1e-4)

    return normalised(np.minimum(normalised(pooled), 0.2))


@pytest.mark.parametrize(("channels", "bins", "radius"), [(slice(3), 9, 3), (0, 2, 0), (slice(2), 12, 20)])
def test_hog_follows_its_definition(device, channels, bins, radius):
    photograph = skimage.data.astronaut()[100:114, 200:217, channels]
    expected = hog_by_definition(photograph, bins, radius)
    for dtype, tolerance in [(np.float64, 1e-12), (np.uint8, 2e-5)]:
        got = iw.image.hog(iw.asarray(photograph.astype(dtype), device=device), bins, radius)
        assert_allclose(got, expected, atol=tolerance, rtol=0)


def test_shifts_are_scipys(device):
    images, offsets = np.arange(1, 121, dtype=np.int32).reshape(2, 4, 5, 3), [[1, -2], [-3, 0]]
    expected = np.stack([ndimage.shift(x, (*offset, 0), order=0) for x, offset in zip(images, offsets, strict=True)])
    x = iw.asarray(images, device=device)
    assert_array_equal(iw.image.shift(x, offsets), expected)
    planes = x.transpose(0, 3, 1, 2)
    assert_array_equal(iw.image.shift(planes, offsets, channels_first=True), expected.transpose(0, 3, 1, 2))
    last = iw.image.random_shift(x, 2, iw.random.default_rng(1, device=device))
    first = iw.image.random_shift(planes, 2, iw.random.default_rng(1, device=device), channels_first=True)
    assert_array_equal(first, last.transpose(0, 3, 1, 2))
    assert not np.array_equal(last, images)


def test_a_volume_is_denoised_as_well_as_by_scikit_image(fast_device):
    z, y, x = np.indices((24, 32, 32))
    clean = 60 + 100.0 * ((z - 12) ** 2 + (y - 14) ** 2 + (x - 17) ** 2 < 90) + 2 * x
    noisy = clean + np.random.default_rng(0).normal(0, 25, clean.shape)

    def error(volume):
        return np.sqrt(np.mean((np.asarray(volume) - clean) ** 2))

    theirs = error(skimage.restoration.denoise_nl_means(noisy, 3, 3, h=0.75 * 25, sigma=25))
    volume = iw.asarray(noisy, device=fast_device)
    assert max(error(iw.image.nl_means_3d(volume, 25)), error(iw.image.nl_means_3d(volume))) < min(1.05 * theirs, 8)
