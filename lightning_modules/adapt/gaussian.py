"""A Gaussian process that learns how far it may trust the mirror image of its data."""

import torch
from torch import nn


class GaussianProcess(nn.Module):
    """One process for each output: a rough function of the command, plus a smooth one of all the inputs.

    The command is the first three inputs. A mirror multiplies inputs by `input_signs` and outputs by `output_signs`.
    """

    def __init__(self, input_signs: torch.Tensor, output_signs: torch.Tensor, lengths: torch.Tensor) -> None:
        super().__init__()
        self.input_signs, self.output_signs, self.typical_lengths = input_signs, output_signs[:, None, None], lengths
        outputs = len(output_signs)
        # Logarithms of ratios to typical values, so that a standard normal is their prior.
        self.lengths = nn.Parameter(torch.zeros(outputs, 1, len(lengths)))
        self.scales = nn.Parameter(torch.zeros(5, outputs, 1, 1))

    def condition(self, inputs: torch.Tensor, outputs: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
        """Take in the data, and return the negative log posterior of the process's own parameters.

        The variance of an output's noise is inversely proportional to its weight.
        """
        noise = (0.05 * self.scales[0].exp()).square()[..., 0] / weights.T + 1e-4
        self.inputs = inputs
        self.root = torch.linalg.cholesky(self._kernel(inputs, inputs) + noise.diag_embed())
        self.whitened = torch.linalg.solve_triangular(self.root, outputs.T[..., None], upper=False)
        prior = self.lengths.square().sum() + self.scales.square().sum()
        return (self.whitened.square().sum() + prior) / 2 + self.root.diagonal(dim1=1, dim2=2).log().sum()

    def forward(self, inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The mean and the variance, each (points, outputs)."""
        cross = torch.linalg.solve_triangular(self.root, self._kernel(self.inputs, inputs), upper=False)
        prior = self._kernel(inputs, inputs).diagonal(dim1=1, dim2=2)
        return (cross * self.whitened).sum(1).T, (prior - cross.square().sum(1)).clamp(min=1e-6).T

    def _kernel(self, left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
        _, rough, smooth, roughness, trust = self.scales
        lengths = self.typical_lengths * self.lengths.exp()
        short = 0.3 * roughness.exp()
        both = torch.cat([right, right * self.input_signs])
        kernel = (0.05 * rough.exp()).square() * _bell(left[:, :3] / short, both[:, :3] / short)
        kernel = kernel + (0.2 * smooth.exp()).square() * _bell(left / lengths, both / lengths)
        plain, mirrored = kernel.chunk(2, -1)
        return plain + self.output_signs * torch.sigmoid(4 + trust) * mirrored


def _bell(left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
    norms = left.square().sum(-1, keepdim=True) + right.square().sum(-1)[:, None]
    return torch.baddbmm(norms, left, right.mT, beta=-0.5).clamp(min=-18).exp()
