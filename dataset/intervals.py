"""How sure a share that was counted on a sample is."""

import math

_Z = 1.959964


def wilson(count: int, total: int) -> tuple[float, float]:
    """Wilson's 95% interval for the share `count` / `total`. It holds up at 0 and on small samples."""
    if not total:
        return 0.0, 1.0
    centre = count + _Z**2 / 2
    reach = _Z * math.sqrt(count * (total - count) / total + _Z**2 / 4)
    return max(0.0, (centre - reach) / (total + _Z**2)), min(1.0, (centre + reach) / (total + _Z**2))
