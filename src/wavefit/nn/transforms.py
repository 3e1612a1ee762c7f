"""`DWT` and `IDWT`: one linear operator, whose derivative is the same operator's adjoint."""

import inspect
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from ..checks import as_count
from ..transform._plan import plan
from ..transform.layout import Band, Layout, find_layout
from ..transform.steps import Boundary
from . import _tensors

Settings = tuple[Any, ...]  # the arguments of `_compute` after the tensor

_KERNEL_DEVICES = ("cpu",)
_SCHEMA = "(Tensor x, str wavelet, str boundary, int ndim, int? level, bool inverse, bool adjoint) -> Tensor"


def _layout(shape: tuple[int, ...], wavelet: str, boundary: Boundary, ndim: int, level: int | None) -> Layout:
    return find_layout(shape, wavelet, boundary, tuple(range(len(shape) - ndim, len(shape))), level)


def _compute(
    x: Tensor, wavelet: str, boundary: Boundary, ndim: int, level: int | None, inverse: bool, adjoint: bool
) -> Tensor:
    layout = _layout(tuple(x.shape), wavelet, boundary, ndim, level)
    wide = x if x.element_size() >= 4 else x.float()  # half precision would round at every level
    if x.device.type in _KERNEL_DEVICES:
        array = wide.contiguous().numpy(force=True)
        transform = plan(layout, array.dtype, inverse, adjoint)
        result = torch.from_numpy(transform(array, torch.get_num_threads())[0])
    else:
        with torch.autocast(x.device.type, enabled=False):
            result = _tensors.transform(wide, layout, inverse, adjoint)
    return result if wide is x else result.to(x.dtype)


def _apply(x: Tensor, settings: Settings) -> Tensor:
    """The compiler takes an operator as it is, but `torch.func` works only with a `Function`."""
    if torch.compiler.is_compiling():
        return torch.ops.wavefit.transform(x, *settings)
    return _Linear.apply(x, settings)


def _adjoint(gradient: Tensor, settings: Settings) -> Tensor:
    return _apply(gradient, (*settings[:-1], not settings[-1]))


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(*inputs: Any) -> Tensor:  # PyTorch binds named arguments anew at every call
        return torch.ops.wavefit.bare_transform.default(inputs[0], *inputs[1])

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, Settings], output: Tensor) -> None:
        ctx.settings = inputs[1]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _adjoint(gradient, ctx.settings), None

    @staticmethod
    def jvp(ctx: Any, tangent: Tensor, _: None) -> Tensor:
        return _apply(tangent, ctx.settings)

    @staticmethod
    def vmap(info: Any, dims: tuple[int, ...], x: Tensor, settings: Settings) -> tuple[Tensor, int]:
        return _apply(x.movedim(dims[0], 0), settings), 0


# PyTorch asks for this at every call, and working it out takes longer than a small transform.
vars(_Linear.forward)["__signature__"] = inspect.signature(_Linear.forward)

for _name in "wavefit::transform", "wavefit::bare_transform":
    torch.library.define(_name, _SCHEMA)
    torch.library.impl(_name, "default", _compute)
    torch.library.register_fake(_name, lambda x, *settings: x.new_empty(x.shape))
torch.library.register_autograd(
    "wavefit::transform",
    lambda ctx, gradient: (_adjoint(gradient, ctx.settings), *[None] * len(ctx.settings)),
    setup_context=lambda ctx, inputs, output: setattr(ctx, "settings", inputs[1:]),
)


class _Transform(nn.Module):
    inverse: ClassVar[bool]

    def __init__(
        self, wavelet: str = "sym4", level: int | None = None, ndim: int = 1, boundary: Boundary = "interval"
    ) -> None:
        super().__init__()
        self.wavelet, self.boundary, self.ndim = wavelet, boundary, as_count(ndim, "ndim")
        self.level = None if level is None else as_count(level, "level", 0)
        self.layout((1,) * self.ndim)  # a wrong name is refused now, not at the first batch

    def forward(self, x: Tensor) -> Tensor:
        if not isinstance(x, Tensor) or x.is_complex():
            raise TypeError(f"x must be a tensor of real numbers; got {getattr(x, 'dtype', type(x))}.")
        if x.ndim < self.ndim:
            raise ValueError(f"x must have at least ndim={self.ndim} axes; its shape is {tuple(x.shape)}.")
        x = x if x.is_floating_point() else x.to(torch.get_default_dtype())
        return _apply(x, (self.wavelet, self.boundary, self.ndim, self.level, self.inverse, False))

    def layout(self, shape: tuple[int, ...]) -> Layout:
        """The levels, coarse blocks and bands for tensors of this shape."""
        return _layout(tuple(shape), self.wavelet, self.boundary, self.ndim, self.level)

    def bands(self, shape: tuple[int, ...]) -> tuple[Band, ...]:
        """The detail bands for tensors of this shape, coarsest first. ``c[band.index]`` is a view of one."""
        return self.layout(shape).bands

    def extra_repr(self) -> str:
        return f"{self.wavelet!r}, level={self.level}, ndim={self.ndim}, boundary={self.boundary!r}"


class DWT(_Transform):
    """`wavefit.dwt` over the last ``ndim`` axes of a tensor, giving one tensor of the same shape.

    The result has the device and dtype of the input, also under autocast. NaN is not looked for, since that
    would make a GPU wait; it spreads, as through any layer.

    Parameters
    ----------
    wavelet, level, boundary
        As in `wavefit.dwt`.
    ndim : int
        How many axes to transform. All earlier ones are batch and channel axes.

    Examples
    --------
    >>> x = torch.rand(8, 3, 45, 70)
    >>> c = DWT("db4", level=3, ndim=2)(x)
    >>> torch.allclose(IDWT("db4", level=3, ndim=2)(c), x, atol=1e-5)
    True
    """

    inverse = False


class IDWT(_Transform):
    """The inverse of the `DWT` with the same parameters."""

    inverse = True
