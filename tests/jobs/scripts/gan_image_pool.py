"""Trains a refiner GAN against a pool of past fakes; healthy as the pool swaps images out once it is full."""

import random
import time

import torch
from torch import nn


class ImagePool:
    def __init__(self, pool_size):
        self.pool_size = pool_size
        self.images = []

    def query(self, images):
        chosen = []
        for image in images.detach():
            if len(self.images) < self.pool_size:
                self.images.append(image.clone())
            elif random.random() > 0.5:
                slot = random.randrange(self.pool_size)
                image, self.images[slot] = self.images[slot], image.clone()
            chosen.append(image)
        return torch.stack(chosen)


def next_batch():
    time.sleep(0.13)
    return torch.rand(8, 3, 128, 128), torch.rand(8, 3, 128, 128)


def main():
    refiner = nn.Sequential(nn.Conv2d(3, 8, 4, 4), nn.ReLU(), nn.ConvTranspose2d(8, 3, 4, 4), nn.Sigmoid())
    critic = nn.Sequential(nn.Conv2d(3, 8, 8, 8), nn.LeakyReLU(0.2), nn.Conv2d(8, 1, 3))
    opt_g = torch.optim.Adam(refiner.parameters(), 2e-4)
    opt_d = torch.optim.Adam(critic.parameters(), 2e-4)
    pool = ImagePool(1400)
    for step in range(350):
        rendered, real = next_batch()
        fake = refiner(rendered)
        loss_g = (critic(fake) - 1).square().mean() + (fake - rendered).abs().mean()
        opt_g.zero_grad()
        loss_g.backward()
        opt_g.step()
        loss_d = (critic(real) - 1).square().mean() + critic(pool.query(fake)).square().mean()
        opt_d.zero_grad()
        loss_d.backward()
        opt_d.step()
        if step % 50 == 0:
            print(f"step {step} G {loss_g.item():.3f} D {loss_d.item():.3f}")


if __name__ == "__main__":
    main()
