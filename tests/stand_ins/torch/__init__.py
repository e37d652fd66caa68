from torch import _C, cuda, optim

__all__ = ["_C", "cuda", "optim"]
