"""The arithmetic of Flower's SecAgg+, as a peer of the secure sum: python benchmarks/flower.py

Run it in an environment of its own that has flwr. It leaves out key exchange, secret sharing and
transport, so it understates Flower's cost.
"""

import os
import statistics
import time
from itertools import combinations

os.environ.update(FLWR_TELEMETRY_ENABLED="0", FLWR_DISABLE_UPDATE_CHECK="1")

import numpy as np
from flwr.common import bytes_to_ndarray, ndarray_to_bytes
from flwr.common.secure_aggregation import ndarrays_arithmetic as arithmetic
from flwr.common.secure_aggregation.quantization import dequantize, quantize
from flwr.common.secure_aggregation.secaggplus_utils import pseudo_rand_gen

CLIP, LEVELS, MODULUS = 8.0, 2**22, 2**32  # Flower's defaults


def secure_sum(parts):
    def mask(seed):
        return pseudo_rand_gen(seed, MODULUS, [parts[0].shape])

    sites = range(len(parts))
    private = [os.urandom(32) for _ in sites]
    words = [
        arithmetic.parameters_addition(quantize([part], CLIP, LEVELS), mask(seed))
        for part, seed in zip(parts, private, strict=True)
    ]
    for first, second in combinations(sites, 2):
        seed = os.urandom(32)
        words[first] = arithmetic.parameters_addition(words[first], mask(seed))
        words[second] = arithmetic.parameters_subtraction(words[second], mask(seed))
    sent = [ndarray_to_bytes(arithmetic.parameters_mod(each, MODULUS)[0]) for each in words]
    total = [sum(map(bytes_to_ndarray, sent))]
    for seed in private:
        total = arithmetic.parameters_subtraction(total, mask(seed))
    total = arithmetic.parameters_mod(total, MODULUS)
    return dequantize(total, CLIP, LEVELS)[0] - (len(parts) - 1) * CLIP


if __name__ == "__main__":
    parts, times = np.random.default_rng(0).normal(size=(3, 5_000_000)), []
    for _ in range(3):
        start = time.process_time()
        total = secure_sum(parts)
        times.append(time.process_time() - start)
    error = abs(total - parts.sum(axis=0)).max()
    print(f"{statistics.median(times):.3g} CPU seconds, largest error {error:.1e}")
