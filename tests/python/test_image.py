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
