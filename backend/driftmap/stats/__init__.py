"""The statistics that several analyses share: climatology and trend, autoregression, mixtures, splines."""
