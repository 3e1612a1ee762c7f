import subprocess
import sys

import numpy as np
import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck

import wavefit as wf
from wavefit.nn import DWT, IDWT, transforms


@pytest.fixture(params=["kernels", "tensors"])
def engine(request, monkeypatch):
    """Run a test on the Numba kernels, and again on the path that other devices take."""
    if request.param == "tensors":
        monkeypatch.setattr(transforms, "_KERNEL_DEVICES", ())


def noise(*shape, dtype=torch.float64):
    return torch.randn(*shape, dtype=dtype, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("boundary", ["interval", "periodic"])
@pytest.mark.parametrize("wavelet", ["haar", "db4", "cdf97"])
@pytest.mark.parametrize(
    ("shape", "ndim"),
    [((1,), 1), ((3, 1001), 1), ((512,), 1), ((2, 3, 301, 45), 2), ((2, 9, 270, 24), 3), ((0, 40), 1)],
)
def test_equal_to_the_numpy_transform(engine, shape, ndim, wavelet, boundary):
    x = noise(*shape)
    for level in 2, None:
        expected = wf.dwt(x.numpy(), wavelet, level=level, axes=range(-ndim, 0), boundary=boundary).array
        c = DWT(wavelet, level, ndim, boundary)(x)
        np.testing.assert_allclose(c, expected, rtol=0, atol=1e-12, strict=True)
        np.testing.assert_allclose(IDWT(wavelet, level, ndim, boundary)(c), x, rtol=0, atol=1e-12)


@pytest.mark.parametrize("kind", [DWT, IDWT])
@pytest.mark.parametrize(
    ("wavelet", "shape"), [("db2", (2, 11, 13)), ("cdf97", (1, 7, 12)), ("cdf53", (1, 301))]
)
def test_derivatives_match_finite_differences(engine, kind, wavelet, shape):
    module, x = kind(wavelet, ndim=len(shape) - 1), noise(*shape).requires_grad_()
    assert gradcheck(module, x, fast_mode=True, check_forward_ad=True, check_batched_grad=True)
    assert gradgradcheck(lambda x: module(x) ** 2, x, fast_mode=True)


def test_function_transforms():
    matrix = torch.tensor(wf.dwt(np.eye(30), "cdf97", axes=0).array)
    for jacobian in torch.func.jacrev, torch.func.jacfwd:
        torch.testing.assert_close(jacobian(DWT("cdf97"))(noise(30)), matrix)
    torch.testing.assert_close(torch.vmap(DWT("cdf97"), 1, 1)(torch.eye(30).double()), matrix)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_the_dtype_is_kept_and_autocast_costs_no_digits(engine, dtype):
    x = noise(2, 40, 300, dtype=dtype).requires_grad_()
    with torch.autocast("cpu"):
        c = DWT(ndim=2)(x)
    c.sum().backward()
    torch.testing.assert_close(c, DWT(ndim=2)(x.double()).to(dtype))
    assert x.grad.dtype == dtype


def test_compiles_as_one_graph_for_any_size():
    def loss(x, dwt=DWT("cdf97", 2, 2), idwt=IDWT("db2", 2, 2)):  # noqa: B008
        return idwt(dwt(x.mT).tanh()).square().sum()

    compiled = torch.compile(loss, fullgraph=True, dynamic=True, backend="aot_eager")
    for shape in (2, 20, 31), (3, 41, 17):
        x = noise(*shape).requires_grad_()
        torch.testing.assert_close(torch.autograd.grad(compiled(x), x), torch.autograd.grad(loss(x), x))


def test_kinds_of_input(engine):
    x = torch.arange(600).reshape(20, 30)
    expected = DWT(ndim=2)(x.float())
    torch.testing.assert_close(DWT(ndim=2)(x), expected)
    torch.testing.assert_close(DWT(ndim=2)(x.float().T), expected.T, atol=1e-2, rtol=0)
    assert DWT(ndim=2)(x.to("meta")).device.type == "meta"
    assert DWT(ndim=2).bands(x.shape) == wf.dwt(x.numpy()).bands


def test_bad_input():
    with pytest.raises(ValueError, match="Unknown wavelet"):
        DWT("db")
    with pytest.raises(ValueError, match="Unknown boundary"):
        IDWT(boundary="zero")
    with pytest.raises(ValueError, match="at least ndim=2 axes"):
        DWT(ndim=2)(torch.ones(5))
    with pytest.raises(TypeError, match="real numbers"):
        DWT()(torch.ones(5, dtype=torch.complex64))


def test_without_pytorch_the_error_gives_the_install_command():
    code = "import sys; sys.modules['torch'] = None; import wavefit.nn"
    assert (
        "pip install 'wavefit[torch]'"
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )
