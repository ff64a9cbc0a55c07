"""The local model: every cell relaxes to its own climatology, with its own rate and noise.

    y = x - m(s, t)        z = y / spread(s, season)
    a dt = m(s, t + dt) - m(s, t) - rate(s, season) y + scale(s) spread(s, season) g(z) + offset(s)
    b sqrt(dt) = noise(s, season, t) h(z) k(x)

``s`` is the cell. The curves ``g``, ``h`` and ``k`` are shared by all cells.
"""
