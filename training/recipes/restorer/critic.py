"""A second network, which learns to tell the restorer's texture from real texture (a conditional PatchGAN).

A spectrum says only how strong texture should be. The critic also judges its shape.
"""

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional

_LEAK = 0.2
_COARSEST_DETAIL = 5  # pixels
_FAINT = 2  # levels
_OWN_WEIGHT = 0.1
"""The optimiser ignores a gradient's size, but the critic's must not make it clip the restorer's."""


class Critic(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        hidden = nn.Conv2d(3, 32, 4, 2), nn.Conv2d(32, 64, 4, 2), nn.Conv2d(64, 64, 3), nn.Conv2d(64, 64, 3)
        steps = (step for layer in hidden for step in (layer, nn.LeakyReLU(_LEAK)))
        self.layers = nn.Sequential(*steps, nn.Conv2d(64, 1, 3))

    def forward(self, results: Tensor, truths: Tensor, sources: Tensor) -> tuple[Tensor, Tensor]:
        """For pairs of frames: how false each pair of results looks, and the critic's own loss.

        The first teaches only what made the results, and the second only the critic.
        """
        false, true = (_seen(each, sources) for each in (results, truths))
        fixed = {name: each.detach() for name, each in self.layers.named_parameters()}
        falseness = functional.softplus(-functional_call(self.layers, fixed, false).float()).mean((1, 2, 3))
        on_false, on_true = self.layers(torch.cat([false.detach(), true])).float().chunk(2)
        return falseness, _OWN_WEIGHT * (functional.softplus(on_false) + functional.softplus(-on_true)).mean()


class Critics(nn.Module):
    """One for scale 1, and one for enlargements, which it sees at x2. Anything finer would be a stipple."""

    def __init__(self) -> None:
        super().__init__()
        self.by1, self.by2 = Critic(), Critic()

    def forward(self, scale: int, *pictures: Tensor) -> tuple[Tensor, Tensor]:
        if scale == 1:
            return self.by1.forward(*pictures)
        return self.by2.forward(*(functional.avg_pool2d(each, scale // 2) for each in pictures))


def _seen(pairs: Tensor, sources: Tensor) -> Tensor:
    """The detail of a frame, of its change and of its source, compressed so that skin counts beside edges."""
    planes = torch.cat([pairs[::2], pairs[1::2] - pairs[::2], sources[::2]], 1)
    planes = planes.contiguous(memory_format=torch.channels_last)
    inside = functional.pad(planes, [-(_COARSEST_DETAIL // 2)] * 4)
    return ((inside - functional.avg_pool2d(planes, _COARSEST_DETAIL, 1)) / _FAINT).asinh()
