"""Trains a JAX tagger on length-bucketed batches; healthy because jit compiles once for each of a few buckets."""

import time

import jax
import jax.numpy as jnp
import numpy as np

VOCAB, DIM, TAGS, BATCH, STEPS = 50_000, 64, 17, 8, 330
BUCKETS = np.array([16, 32, 48, 64, 96, 128, 192, 256])


def init_params(rng):
    shapes = {"embed": (VOCAB, DIM), "qkv": (DIM, 3 * DIM), "up": (DIM, 2 * DIM), "out": (2 * DIM, TAGS)}
    return {name: jnp.asarray(0.05 * rng.standard_normal(shape, dtype=np.float32)) for name, shape in shapes.items()}


def loss_fn(params, tokens, tags):
    mask = tokens > 0
    x = params["embed"][tokens]
    q, k, v = jnp.split(x @ params["qkv"], 3, axis=-1)
    scores = jnp.where(mask[:, None, :], q @ k.swapaxes(1, 2) / DIM**0.5, -1e9)
    x = x + jax.nn.softmax(scores) @ v
    log_probs = jax.nn.log_softmax(jax.nn.gelu(x @ params["up"]) @ params["out"])
    return -(jnp.take_along_axis(log_probs, tags[..., None], axis=-1)[..., 0] * mask).sum() / mask.sum()


@jax.jit
def train_step(params, velocity, tokens, tags):
    loss, grads = jax.value_and_grad(loss_fn)(params, tokens, tags)
    velocity = jax.tree.map(lambda v, g: 0.9 * v + g, velocity, grads)
    return jax.tree.map(lambda p, v: p - 0.1 * v, params, velocity), velocity, loss


def next_batch(rng, corpus):
    time.sleep(0.12)  # input pipeline
    length = int(np.clip(rng.lognormal(4.0, 0.7), 4, BUCKETS[-1]))
    tokens = np.zeros((BATCH, BUCKETS[np.searchsorted(BUCKETS, length)]), np.int32)
    for row, start in enumerate(rng.integers(len(corpus) - length, size=BATCH)):
        tokens[row, :length] = corpus[start : start + length]
    return tokens, tokens % TAGS


def main():
    rng = np.random.default_rng(0)
    corpus = rng.integers(1, VOCAB, 25_000_000, dtype=np.int32)
    params = init_params(rng)
    velocity = jax.tree.map(jnp.zeros_like, params)
    for step in range(1, STEPS + 1):
        params, velocity, loss = train_step(params, velocity, *next_batch(rng, corpus))
        if step % 55 == 0:
            print(f"step {step} loss {float(loss):.3f}", flush=True)
            np.savez("tagger.npz", **jax.device_get(params))


if __name__ == "__main__":
    main()
