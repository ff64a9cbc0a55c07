"""Synthetic grids whose truth is known, in plain NumPy."""

import numpy as np
import xarray as xr
from scipy.ndimage import gaussian_filter


def daily(steps, calendar=None, start="2000-01-01"):
    return xr.date_range(start, periods=steps, calendar=calendar or "standard", use_cftime=bool(calendar))


def as_grid(values, time=None):
    coords = {"time": daily(len(values)) if time is None else time}
    coords |= {
        name: np.arange(float(size)) for name, size in zip(("lat", "lon"), values.shape[1:], strict=False)
    }
    attrs = {"units": "W m-2", "synthetic": "true"}
    return xr.DataArray(values.astype(np.float32), coords, list(coords), "flux", attrs)


def relaxing(steps, tau, memory=0.0, seed=0, smoothing=0):
    """``x[n+1] = exp(-1 / tau) x[n] + u[n]``, with ``u`` of variance 1 and lag-1 correlation ``memory``."""
    rng = np.random.default_rng(seed)
    phi, burn = np.exp(-1 / np.asarray(tau)), 200
    noise = rng.standard_normal((steps + burn, *phi.shape))
    if smoothing:
        noise = gaussian_filter(noise, (0, smoothing, smoothing), mode="wrap")
        noise /= noise.std()
    values, push = np.zeros_like(noise), noise[0]
    for n in range(1, len(noise)):
        push = memory * push + np.sqrt(1 - memory**2) * noise[n]
        values[n] = phi * values[n - 1] + push
    return values[burn:]


def seasons(steps, shape, year=365.25):
    """A large cycle with two harmonics, which differs from cell to cell."""
    phase = np.linspace(0, 3, int(np.prod(shape))).reshape(shape)
    angle = 2 * np.pi * np.arange(steps).reshape(-1, *[1] * len(shape)) / year
    return 100 + 10 * phase + 8 * np.cos(angle + phase) + 3 * np.sin(2 * angle)


def ramp(low, high, shape, axis=0):
    line = np.linspace(low, high, shape[axis])
    return np.broadcast_to(line[:, None] if axis == 0 else line, shape)


def relative_rmse(found, truth):
    return float(np.sqrt(np.mean((np.asarray(found) / truth - 1) ** 2)))


# One step of each process, from the values and a random generator.
STEPS = {
    "linear": lambda x, rng: 0.8 * x + rng.standard_normal(x.shape),
    "heavy tails": lambda x, rng: 0.85 * x + rng.standard_t(3, x.shape),
    "skewed": lambda x, rng: 0.7 * x + rng.exponential(size=x.shape) - 1,
    "double well": lambda x, rng: x + 0.1 * (x - x**3) + 0.2 * rng.standard_normal(x.shape),
    "state-dependent": lambda x, rng: (
        0.85 * x + (0.3 + np.logaddexp(0, x) / 2) * rng.standard_normal(x.shape)
    ),
    "all three": lambda x, rng: (
        x - 0.1 * x - 0.5 * np.tanh(x) + 0.4 * np.sqrt(1 + 0.4 * x**2) * rng.standard_t(5, x.shape)
    ),
}


def iterate(step, steps, shape, seed=0):
    rng = np.random.default_rng(seed)
    values = np.zeros((steps + 300, *shape))
    for n in range(1, len(values)):
        values[n] = step(values[n - 1], rng)
    return values[300:]


def true_ensemble(step, start, leads, members, seed=1):
    """``(lead, *start.shape, member)``, from the process itself."""
    rng = np.random.default_rng(seed)
    runs = [np.repeat(np.asarray(start, float)[..., None], members, axis=-1)]
    for _ in range(leads):
        runs.append(step(runs[-1], rng))
    return np.array(runs[1:])


def ensemble_crps(members, observed):
    """The unbiased estimate from an ensemble on the last axis."""
    count = members.shape[-1]
    spread = np.sort(members) @ (2 * np.arange(count) - count + 1) / (count * (count - 1))
    return np.abs(members - observed[..., None]).mean(axis=-1) - spread


def monthly(steps):
    return xr.date_range("1900-01-01", periods=steps, freq="MS")


def fine_steps(steps, rate, parts, seed=0):
    """An Ornstein-Uhlenbeck process with ``b`` = 1, as ``(step, part of it, *cells)``.

    ``rate`` is per step, with a first axis that repeats, such as the months of a year.
    """
    rng, burn = np.random.default_rng(seed), 10 * len(rate) + 60 // len(rate) * len(rate)
    phi = np.exp(-rate / parts)
    size = np.sqrt((1 - phi**2) / (2 * rate))
    values = rng.standard_normal(((steps + burn) * parts, *rate.shape[1:]))
    for n in range(1, len(values)):
        at = n // parts % len(rate)
        values[n] = phi[at] * values[n - 1] + size[at] * values[n]
    return values.reshape(-1, parts, *rate.shape[1:])[burn:]


def averaged(steps, tau, seed=0):
    """Means over each step of an Ornstein-Uhlenbeck process with ``b`` = 1."""
    return fine_steps(steps, 1 / np.asarray(tau, float)[None], 20, seed).mean(axis=1)
