"""Whether a series was smoothed, from the spectrum of its increments.

The increments of a diffusion have a flat spectrum above its rate of relaxation, and a filter cuts that off.
The model is ``[(Ornstein-Uhlenbeck + white noise) |H(f)|^2 + white noise] 4 sin^2(pi f)``. It is fitted to
the logarithm of the binned periodogram, above a floor, so that the depths of the stop band do not count.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from driftmap.core.arrays import Doubles
from driftmap.series.lags import LagRegression, autocorrelation
from driftmap.series.observation import Filter

MOST_VALUES, FEWEST_VALUES = 2**17, 200
FEWEST_IN_BIN, BIN_GROWTH, POINTS_IN_BIN = 8, 1.05, 4
HANN_VARIANCE = 1.94  # of a mean of many tapered ordinates, over that of independent ones
TOLERANCE = 0.03  # in the logarithm: what a model of the right kind may miss
FLOOR = 0.01  # of the peak
SHALLOWEST_DIP, DEEP_DIP, STOP_BAND = 0.35, 0.02, 1e-3
SMOOTH, LONGEST_FILLED = 0.3, 3  # the correlation of successive increments; steps
RIVAL_ORDER = 4
WIDEST = 1000  # steps
CLEAR_GAIN, TIE = 15.0, 2.0  # in chi-square

Response = Callable[[Doubles, Doubles], Doubles]


class Smoothing(NamedTuple):
    """A filter, and the standard deviation of the noise that was added after it."""

    filter: Filter
    noise: float = 0.0
    strength: float | None = None
    """``b^2`` times the step, where the filter's shape is known well enough to tell it."""


class SpectralFit(NamedTuple):
    misfit: float
    terms: Doubles
    """``log b^2 h``, the log rate a step, the two noises' variances over ``b^2 h``, then the filter's own."""


def find_smoothing(values: Doubles, width: int | None = None) -> Smoothing | None:
    """The running mean or low-pass filter that explains a fall in the spectrum better than memory does.

    A given ``width`` is that of a running mean.
    """
    values = values[np.argmax(~np.isnan(values)) :][:MOST_VALUES]
    if np.sum(~np.isnan(np.diff(values))) < FEWEST_VALUES:
        return Smoothing(Filter("running mean", np.full(width, 1 / width))) if width else None
    values = _bridged(values)
    spectrum = Spectrum(values)
    if width:
        spectrum.scan_widths(values)
        return spectrum.running_mean(width)[1]
    dip, adequate = spectrum.dip() if spectrum.level.min() > 0 else 1, 2 * spectrum.power.size
    if dip > SHALLOWEST_DIP:
        return None
    rival = spectrum.misfit_of_memory(values)
    if rival < adequate and dip > DEEP_DIP:
        return None
    width = spectrum.scan_widths(values)
    smooth = min(spectrum.low_passes(width), key=lambda each: each[0])
    misfit, found = spectrum.running_mean(width, leeway=0.2)
    if smooth[0] + CLEAR_GAIN < misfit:
        misfit, found = smooth
    is_plain = dip < STOP_BAND or (dip < DEEP_DIP and misfit < rival / 2)
    return found if misfit + CLEAR_GAIN < rival and (misfit < adequate or is_plain) else None


def _bridged(values: Doubles) -> Doubles:
    """Short gaps in a smooth series filled by straight lines. Left open, they would raise its stop band."""
    missing = np.isnan(values)
    if not missing.any() or not autocorrelation(np.diff(values), 1)[1] > SMOOTH:
        return values
    known, places = np.flatnonzero(~missing), np.arange(values.size)
    lengths = np.append(np.diff(known), values.size)[known.searchsorted(places, "right") - 1] - 1
    return np.where(lengths <= LONGEST_FILLED, np.interp(places, known, values[known]), values)


class Spectrum:
    """The periodogram of the increments, with a Hann taper, in bins that widen with frequency."""

    def __init__(self, values: Doubles) -> None:
        from scipy.fft import prev_fast_len, rfft
        from scipy.ndimage import median_filter

        moves = np.diff(values)
        moves = moves[: prev_fast_len(moves.size, real=True)]
        taper = np.where(np.isnan(moves), 0, np.hanning(moves.size))
        ordinates = np.abs(rfft(taper * np.nan_to_num(moves - np.nanmean(moves)))) ** 2 / (taper @ taper)
        edges = [2]
        while (edge := max(edges[-1] + FEWEST_IN_BIN, int(edges[-1] * BIN_GROWTH))) < ordinates.size:
            edges.append(edge)
        counts = np.diff(edges)
        variance = HANN_VARIANCE / counts
        self.power = np.add.reduceat(ordinates[: edges[-1]], edges[:-1]) / counts * np.exp(variance / 2)
        self.error = np.sqrt(variance + TOLERANCE**2)
        within = (np.arange(POINTS_IN_BIN)[:, None] + 0.5) / POINTS_IN_BIN
        self.frequency = (np.array(edges[:-1]) - 0.5 + within * counts) / moves.size
        self.difference = 4 * np.sin(np.pi * self.frequency) ** 2
        self.level = median_filter(self.power, min(9, self.power.size // 4) | 1, mode="nearest")  # no lines
        self.peak = float(self.level.max())
        self.guess = np.array([0.0, np.log(0.1)])

    def dip(self) -> float:
        """The deepest fall of the spectrum from a broad plateau at lower frequencies, as a cautious ratio."""
        highest = np.maximum.accumulate(self.level * np.exp(-self.error))
        ratios = self.level * np.exp(self.error) / highest
        at = int(ratios.argmin())
        plateau = self.frequency[0, : at + 1][self.level[: at + 1] > highest[at] / 3]
        return float(ratios[at]) if plateau[0] < plateau[-1] / 2 else 1.0

    def misfit_of_memory(self, values: Doubles) -> float:
        """The chi-square of a short autoregression, which coloured noise is."""
        y = values - np.nanmean(values)
        regression = LagRegression(y[1:], y, RIVAL_ORDER - 1)
        weights = regression.coefficients()
        variance = max(regression.total - float(weights @ regression.cross), 0) / max(regression.rows, 1)
        response = np.polyval([*-weights[::-1], 1], np.exp(2j * np.pi * self.frequency))
        return float(np.sum(self._residuals(variance * self.difference / np.abs(response) ** 2) ** 2))

    def scan_widths(self, values: Doubles) -> int:
        """The width of the running mean that fits best, roughly. It sets the first guess of the process.

        If a width is right, the autocorrelation at once and twice that lag is the process's own.
        """
        widths = np.unique(np.geomspace(2, np.clip(values.size / 25, 8, WIDEST), 150).astype(int))
        correlation = np.nan_to_num(autocorrelation(values, 2 * widths[-1])).clip(0.01)
        rates = (np.log(correlation[widths] / correlation[2 * widths]) / widths).clip(1e-6, 1)
        strengths = 2 * rates * np.nanvar(values) * correlation[widths] * np.exp(rates * widths)
        responses, candidates = _running_mean(self.frequency, widths[None, :, None, None]), []
        # Those correlations are noisy for a wide filter on a short record, so a rate of 1 / width is tried.
        tallest = (self._relaxation(1 / widths[:, None, None]) * responses * self.difference).max(axis=(1, 2))
        guesses = [(strengths, rates, before, 0.0) for before in (0, 1, 5, 25)]
        guesses += [(strengths, rates, 0, self.level[-1] / 4), (self.peak / tallest, 1 / widths, 0, 0.0)]
        for strength, rate, before, after in guesses:
            process = strength[:, None, None] * (self._relaxation(rate[:, None, None]) + before)
            misfits = np.sum(self._residuals((process * responses + after) * self.difference) ** 2, axis=1)
            best = misfits.argmin()
            candidates.append((misfits[best], int(widths[best]), strength[best] / self.peak, rate[best]))
        _, width, *guess = min(candidates)
        self.guess = np.log(guess)
        return width

    def running_mean(self, width: int, leeway: float = 1e-6) -> tuple[float, Smoothing]:
        """The width may change by the share ``leeway``."""
        fit = self._fit(_running_mean, [width], [width * (1 - leeway)], [width * (1 + leeway)])
        width = round(fit.terms[4])
        return fit.misfit, _smoothing(fit, Filter("running mean", np.full(width, 1 / width)))

    def low_passes(self, width: int) -> Iterator[tuple[float, Smoothing]]:
        """The best of each family, from about this width."""
        start = np.log(width)
        shortest, longest = max(start - 1.5, 0.1), start + 1.5
        yield self._low_pass(_bell, [start, 6.0], [shortest, 0.0], [longest, 40.0])
        yield self._low_pass(_butterworth, [start - 0.3, 4.0, 1.5], [shortest, 1, 1], [longest, 15, 2])
        yield self._low_pass(_savitzky_golay, [start - 0.3], [shortest], [longest])

    def _low_pass(
        self, response: Response, start: list[float], low: list[float], high: list[float]
    ) -> tuple[float, Smoothing]:
        """The filter with that response and no shift of phase."""
        fit = self._fit(response, start, low, high)
        gains = np.sqrt(response(np.linspace(0, 0.5, 1 + int(16 * np.exp(fit.terms[4]))), fit.terms[4:]))
        return fit.misfit, _smoothing(fit, Filter("low-pass", np.fft.fftshift(np.fft.irfft(gains))))

    def _fit(
        self, response: Response, start: list[float], low: list[float], high: list[float]
    ) -> SpectralFit:
        """Least squares. Each of the two noises is kept only if it gains clearly."""
        from scipy.optimize import least_squares

        def residuals(varied: Doubles, free: Doubles, depth: float = FLOOR) -> Doubles:
            terms = np.zeros(free.size)
            terms[free > 0] = varied
            process = (self._relaxation(np.exp(terms[1])) + terms[2]) * response(self.frequency, terms[4:])
            return self._residuals(
                self.peak * np.exp(terms[0]) * (process + terms[3]) * self.difference, depth
            )

        first = np.array([*self.guess, 0.1, 0.01, *start])
        limits = np.array([[-12, -16, 0, 0, *low], [6, 0.5, 1e4, 1e4, *high]])
        fits = []
        for noises in ([0, 0], [0, 1], [1, 0]):
            free = np.array([1, 1, *noises, *np.ones(len(start))])
            found = least_squares(
                residuals,
                first.clip(*limits)[free > 0],
                bounds=limits[:, free > 0],
                ftol=1e-3,
                x_scale="jac",
                args=(free,),
            )
            terms = np.zeros(free.size)
            terms[free > 0] = found.x
            terms[0] += np.log(self.peak)
            # Noise can also mend a wrong shape, so it must gain in proportion to the misfit.
            misfit = 2 * found.cost * (1 + sum(noises) / 2) + CLEAR_GAIN * sum(noises)
            deep = np.sum(residuals(found.x, free, FLOOR**2) ** 2)  # it only parts shapes that tie
            fits.append(SpectralFit(misfit + TIE * np.log1p(deep), terms))
        return min(fits, key=lambda fit: fit.misfit)

    def _relaxation(self, rate: Doubles) -> Doubles:
        """The spectrum of an AR(1) process with innovations of unit variance."""
        return 1 / (np.expm1(-rate) ** 2 + np.exp(-rate) * self.difference)

    def _residuals(self, model: Doubles, depth: float = FLOOR) -> Doubles:
        floor = depth * self.peak
        return np.log((self.power + floor) / (model.mean(axis=-2) + floor)) / self.error


def _smoothing(fit: SpectralFit, found: Filter) -> Smoothing:
    before, after = np.sqrt(np.exp(fit.terms[0]) * fit.terms[2:4]).tolist()
    strength = float(np.exp(fit.terms[0] + np.exp(fit.terms[1]))) if found.shape == "running mean" else None
    return Smoothing(Filter(found.shape, found.weights, before), after, strength)


def _running_mean(frequency: Doubles, terms: Doubles) -> Doubles:
    return (np.sinc(frequency * terms[0]) / np.sinc(frequency)) ** 2


def _bell(frequency: Doubles, terms: Doubles) -> Doubles:
    """``|H|^2`` of Kaiser's window, which passes from a box through Hann's window to Gauss's."""
    log_width, shape = terms
    root = np.sqrt((frequency * np.exp(log_width)) ** 2 * (1 + shape / 2) - (shape / np.pi) ** 2 + 0j)
    return (np.sinc(root).real / np.sinc(1j * shape / np.pi).real) ** 2


def _butterworth(frequency: Doubles, terms: Doubles) -> Doubles:
    """``|H|^2`` of Butterworth's filter, run once or twice. It stands for all that cut sharply."""
    log_width, order, passes = terms
    ratio = np.tan(np.pi * frequency.clip(0, 0.4999)) / np.tan(np.pi / 2 / np.exp(log_width))
    return (1 + ratio.clip(0, 1e4) ** (2 * order)) ** -passes


def _savitzky_golay(frequency: Doubles, terms: Doubles) -> Doubles:
    """``|H|^2`` of a running quadratic or cubic fit, whose window is 9/4 of its width."""
    angle = np.maximum(2.25 * np.pi * frequency * np.exp(terms[0]), 1e-3)
    return (1.5 * ((5 - angle**2) * np.sin(angle) - 5 * angle * np.cos(angle)) / angle**3) ** 2
