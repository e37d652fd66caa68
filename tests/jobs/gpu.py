"""Holds memory on fake GPUs, and may leak it, until time is up or its standard input ends."""

import argparse
import os
import select
import sys
import time

from fake_gpu import GIB, Scenario

parser = argparse.ArgumentParser()
parser.add_argument("--seconds", type=float)
parser.add_argument("--gib", type=float, default=2)
parser.add_argument("--gib-per-second", type=float, default=0)
parser.add_argument("--on", nargs="+", default=["0"])
parser.add_argument("--lists", nargs="+", default=["compute"])
parser.add_argument("--listed-as", type=int, default=os.getpid())
args = parser.parse_args()

start = time.monotonic()
while (elapsed := time.monotonic() - start) < (args.seconds or float("inf")):
    for place in args.on:
        for kind in args.lists:
            Scenario().hold(args.listed_as, int((args.gib + args.gib_per_second * elapsed) * GIB), place, kind)
    if select.select([] if args.seconds else [sys.stdin], [], [], 0.02)[0]:
        break
