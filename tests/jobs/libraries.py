"""Ten healthy jobs, each on a different library: `python libraries.py NAME`.

Nothing leaks, but memory grows for much of each run. The sleeps stand in for I/O.
Input files are written to the current folder. Packages: requirements-libraries.txt.
"""

import sys


def pandas_orders():
    """Read an order export in chunks, add features, join the chunks and write reports."""
    import time
    from pathlib import Path

    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    n = 50_000
    block = pd.DataFrame(
        {
            "customer": rng.integers(0, 20_000, n),
            "store": rng.integers(0, 12, n),
            "quantity": rng.integers(0, 20, n),
            "cents": rng.integers(99, 9_999, n),
        }
    ).to_csv(index=False, header=False)
    with Path("orders.csv").open("w") as f:
        f.write("customer,store,quantity,cents\n")
        for _ in range(90):
            f.write(block)

    parts = []
    with pd.read_csv("orders.csv", chunksize=30_000) as reader:
        for chunk in reader:
            chunk = chunk[chunk["quantity"] > 0].assign(
                revenue=lambda d: d["quantity"] * d["cents"] / 100,
                tax=lambda d: d["revenue"] * 0.2,
                log_price=lambda d: np.log(d["cents"]),
            )
            parts.append(chunk)
            time.sleep(0.35)
    orders = pd.concat(parts, ignore_index=True)
    del parts

    for store, rows in orders.groupby("store"):
        report = rows.groupby("customer")[["revenue", "tax"]].sum()
        report.nlargest(500, "revenue").to_csv(f"store_{store}.csv")
        time.sleep(1.2)
    print(len(orders), "orders")


def polars_compaction():
    """Buffer micro-batches of sensor readings and flush a file whenever the buffer is full."""
    import time

    import numpy as np
    import polars as pl

    rng = np.random.default_rng(1)

    def poll(messages):
        for offset in range(messages):
            time.sleep(0.15)
            n = int(rng.integers(15_000, 35_000))
            columns = {f"s{i}": rng.random(n) for i in range(12)}
            yield pl.DataFrame({"device": rng.integers(0, 500, n), **columns}).with_columns(offset=pl.lit(offset))

    def flush(frames, number):
        readings = pl.concat(frames, rechunk=False)
        summary = readings.group_by("device").agg(pl.col("^s.*$").mean(), pl.len())
        summary.sort("device").write_parquet(f"part-{number:03}.parquet")
        time.sleep(1.5)

    pending, rows, written = [], 0, 0
    for frame in poll(450):
        pending.append(frame)
        rows += frame.height
        if rows >= 3_000_000:
            flush(pending, written)
            pending, rows, written = [], 0, written + 1
    if pending:
        flush(pending, written)
    print(pl.scan_parquet("part-*.parquet").select(pl.col("len").sum()).collect().item(), "rows")


def duckdb_warehouse():
    """Load two months of daily events into an in-memory table and run reports on it."""
    import datetime
    import time

    import duckdb

    con = duckdb.connect(config={"threads": 1})
    con.execute("CREATE TABLE events (day DATE, account BIGINT, kind INT, ms DOUBLE, url TEXT)")
    day, last = datetime.date(2024, 3, 1), datetime.date(2024, 4, 30)
    while day <= last:
        time.sleep(0.9)
        con.execute(
            """INSERT INTO events
               SELECT ?, hash(i) % 50000, i % 8, random() * 900, '/catalog/item/' || (i % 9973)
               FROM range(?) t(i)""",
            [day, 70_000 if day.weekday() >= 5 else 140_000],
        )
        day += datetime.timedelta(days=1)

    for kind in range(8):
        con.execute(
            f"""COPY (SELECT day, count(DISTINCT account) AS accounts, median(ms) AS ms
                      FROM events WHERE kind = {kind} GROUP BY day ORDER BY day)
                TO 'kind_{kind}.csv'"""
        )
        time.sleep(2)
    print(con.sql("SELECT count(*) FROM events").fetchall()[0][0], "events")
    con.close()


def sklearn_neighbours():
    """Cross-validate nearest-neighbour models in one call that keeps every fitted pipeline."""
    import time

    import numpy as np
    from sklearn.datasets import make_classification
    from sklearn.model_selection import ShuffleSplit, cross_validate
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer, StandardScaler

    def look_up_features(rows):
        time.sleep(0.3 + len(rows) / 15_000)  # a feature store
        return rows

    x, y = make_classification(24_000, 100, n_informative=20, random_state=0)
    model = make_pipeline(FunctionTransformer(look_up_features), StandardScaler(), KNeighborsClassifier(15))
    splits = ShuffleSplit(n_splits=25, test_size=300, random_state=0)
    result = cross_validate(model, x, y, cv=splits, return_estimator=True)
    votes = np.mean([m.predict_proba(x[:50])[:, 1] for m in result["estimator"]], axis=0)
    print(f"accuracy {result['test_score'].mean():.3f}, mean vote {votes.mean():.3f}")


def lightgbm_churn():
    """Fetch feature shards into a preallocated matrix, then train a boosted model on it."""
    import time

    import lightgbm as lgb
    import numpy as np

    shards, rows, width = 80, 10_000, 96

    def fetch(shard):
        rng = np.random.default_rng(shard)
        time.sleep(rng.uniform(0.3, 0.7))
        features = rng.random((rows, width), dtype=np.float32)
        return features, features[:, 0] + features[:, 1] * features[:, 2] > rng.random(rows) + 0.3

    x = np.empty((shards * rows, width), np.float32)
    y = np.empty(shards * rows, np.float32)
    for shard in range(shards):
        at = slice(shard * rows, (shard + 1) * rows)
        x[at], y[at] = fetch(shard)

    def report_to_tracker(env):
        time.sleep(0.9)

    cut = len(x) - 4 * rows
    train = lgb.Dataset(x[:cut], y[:cut], params={"bin_construct_sample_cnt": 20_000})
    booster = lgb.train(
        {
            "objective": "binary",
            "num_leaves": 15,
            "feature_fraction": 0.3,
            "num_threads": 1,
            "verbose": -1,
        },
        train,
        num_boost_round=35,
        valid_sets=[train.create_valid(x[cut:], y[cut:])],
        callbacks=[report_to_tracker],
    )
    booster.save_model("churn.txt")
    print(dict(booster.best_score["valid_0"]))


def faiss_index():
    """Add pages of embeddings to an inverted-file index, then answer queries from it."""
    import itertools
    import time

    import faiss
    import numpy as np

    dim = 256
    rng = np.random.default_rng(2)

    def pages(total, size=2_000):
        for _ in range(0, total, size):
            time.sleep(0.25)
            page = rng.random((size, dim), dtype=np.float32) - 0.5
            faiss.normalize_L2(page)
            yield page

    stream = pages(420_000)
    sample = list(itertools.islice(stream, 5))
    index = faiss.index_factory(dim, "IVF128,Flat", faiss.METRIC_INNER_PRODUCT)
    index.train(np.vstack(sample))
    for page in itertools.chain(sample, stream):
        index.add(page)

    index.nprobe = 4
    best = [index.search(queries, 10)[0][:, 0].mean() for queries in pages(400, size=5)]
    print(f"{index.ntotal} vectors, mean best score {np.mean(best):.3f}")


def opencv_background():
    """Decode camera frames in a thread pool and estimate the background from all of them."""
    import time
    from concurrent.futures import ThreadPoolExecutor
    from pathlib import Path

    import cv2
    import numpy as np

    cv2.setNumThreads(1)
    folder = Path("frames")
    folder.mkdir(exist_ok=True)
    scene = cv2.resize(np.random.default_rng(3).integers(0, 255, (9, 12, 3), np.uint8), (640, 480))
    for i in range(900):
        frame = cv2.circle(scene.copy(), (i * 7 % 640, i * 3 % 480), 30, (255, 255, 255), -1)
        cv2.imwrite(str(folder / f"{i:05}.jpg"), frame)

    def load(path):
        time.sleep(0.24)
        image = cv2.resize(cv2.imread(str(path)), (512, 384))
        return cv2.cvtColor(image, cv2.COLOR_BGR2RGB)

    with ThreadPoolExecutor(max_workers=4) as pool:
        frames = list(pool.map(load, sorted(folder.glob("*.jpg"))))

    background = np.median(frames[::30], axis=0).astype(np.uint8)
    moving = 0
    for frame in frames:
        change = cv2.cvtColor(cv2.absdiff(frame, background), cv2.COLOR_RGB2GRAY)
        moving += cv2.countNonZero(cv2.inRange(change, 40, 255)) > 500
        time.sleep(0.01)
    print(moving, "of", len(frames), "frames have motion")


def gymnasium_replay():
    """Play CartPole episodes and learn a linear Q-function from a bounded replay buffer."""
    import random
    import time
    from collections import deque, namedtuple

    import gymnasium as gym
    import numpy as np

    transition = namedtuple("transition", "state action reward next_state done")
    rng = np.random.default_rng(4)
    random.seed(4)
    width = 4_096
    basis = rng.standard_normal((4, width), dtype=np.float32)
    env = gym.wrappers.TransformObservation(
        gym.make("CartPole-v1"),
        lambda obs: np.cos(obs @ basis),
        gym.spaces.Box(-1, 1, (width,), np.float32),
    )
    replay = deque(maxlen=28_000)
    weights = np.zeros((2, width), np.float32)
    steps = episodes = 0
    while steps < 44_000:
        state, _ = env.reset(seed=episodes)
        done = False
        while not done:
            explore = random.random() < max(0.1, 1 - steps / 30_000)
            action = random.randrange(2) if explore else int((weights @ state).argmax())
            next_state, reward, terminated, truncated, _ = env.step(action)
            replay.append(transition(state, action, reward, next_state, terminated))
            state, done, steps = next_state, terminated or truncated, steps + 1
            if steps % 50 == 0:
                for t in random.sample(replay, 32):
                    target = t.reward + (0 if t.done else 0.95 * (weights @ t.next_state).max())
                    error = target - weights[t.action] @ t.state
                    weights[t.action] += 0.05 / width * error * t.state
                time.sleep(0.085)  # a remote simulator
        episodes += 1
    env.close()
    print(episodes, "episodes,", len(replay), "transitions held")


def h5py_patches():
    """Sample training patches from HDF5 scans through an LRU cache of decoded volumes."""
    import functools
    import time

    import h5py
    import numpy as np

    rng = np.random.default_rng(5)
    scans = 260
    with h5py.File("scans.h5", "w") as f:
        for i in range(scans):
            depth = int(rng.integers(32, 64))
            f[f"scan_{i}"] = rng.integers(0, 255, (depth, 128, 128), np.uint8)

    with h5py.File("scans.h5", "r") as f:

        @functools.lru_cache(maxsize=170)
        def volume(i):
            time.sleep(0.08)
            voxels = f[f"scan_{i}"][...].astype(np.float32)
            return (voxels - voxels.mean()) / 74

        def patch(i):
            top, left = rng.integers(0, 96, 2)
            return volume(int(i))[:32, top : top + 32, left : left + 32]

        for epoch in range(3):
            means = []
            for _ in range(45):
                batch = np.stack([patch(i) for i in rng.integers(0, scans, 4)])
                means.append(float(batch.mean()))
                time.sleep(0.35)
            print(f"epoch {epoch}: mean {np.mean(means):.4f}, {volume.cache_info()}")


def networkx_payments():
    """Build a payment graph from a streamed edge file, then score a sample of accounts."""
    import csv
    import random
    import time
    from pathlib import Path

    import networkx as nx

    rng = random.Random(6)
    accounts = 150_000
    with Path("payments.csv").open("w", newline="") as f:
        csv.writer(f).writerows(
            (int(rng.random() * accounts), int(rng.random() ** 2 * accounts), i % 5_000 / 10) for i in range(900_000)
        )

    def payments(path):
        with Path(path).open(newline="") as f:
            for line, (payer, payee, amount) in enumerate(csv.reader(f)):
                if line % 5_000 == 0:
                    time.sleep(0.33)
                yield f"acct-{payer}", f"acct-{payee}", {"amount": float(amount)}

    graph = nx.DiGraph()
    graph.add_edges_from(payments("payments.csv"))

    with Path("reach.csv").open("w", newline="") as f:
        writer = csv.writer(f)
        for account in rng.sample(list(graph), 300):
            reach = nx.single_source_shortest_path_length(graph, account, cutoff=3)
            writer.writerow((account, len(reach), graph.in_degree(account, weight="amount")))
            time.sleep(0.05)
    print(graph)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
