import copy
from typing import TypeVar

import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

Network = TypeVar("Network", bound=nn.Module)


def folded(network: Network, device: torch.device) -> Network:
    """A copy for inference, in which a convolution has absorbed the batch norm that follows."""
    network = copy.deepcopy(network).eval()
    for layers in [each for each in network.modules() if type(each) is nn.Sequential]:
        match list(layers):
            case [nn.Conv2d() as convolution, nn.BatchNorm2d() as norm, *_]:
                layers[0] = fuse_conv_bn_eval(convolution, norm)
                del layers[1]
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network
